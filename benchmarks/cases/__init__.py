"""What the two tables across the product measure. Each module here lists its `SPEED` and `LEVELS` cases."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

TITLES = {
    "networks": "communities",
    "geometry": "geometry and the published procedures",
    "links": "forecasting links",
    "curves": "curves",
    "series": "time series and diffusions",
    "goodness": "checking a chain",
    "pairs": "pairs, spectra and chain theory",
    "selective": "selective inference",
    "files": "files",
}


@dataclass(frozen=True)
class Speed:
    """An estimator, test or command at a small and a large size, or on one real input.

    ``prepare(size, seed, folder)`` makes the input, untimed; `folder` is a scratch directory. `run` and
    `peer` take that input and are timed. A peer in another language returns ``Seconds(...)`` as it measured
    them itself, and a missing one raises ImportError or FileNotFoundError. For a command, `prepare` returns
    its arguments and `run` is None: it is timed in a process of its own.
    """

    name: str
    sizes: tuple[int, ...]
    prepare: Callable
    run: Callable | None = None
    peer_name: str = ""
    peer: Callable | None = None
    unit: str = "rows"


class Seconds(float):
    """A time that a peer measured itself."""


@dataclass(frozen=True)
class Level:
    """A p-value under a true null, or an interval around a known truth.

    ``trial(seed)`` simulates one data set and returns whether the test rejected at `nominal`, or whether the
    interval covered: a bool, an array of them, or None where there was no verdict.
    """

    name: str
    setting: str
    nominal: float
    n_trials: int
    trial: Callable


def cases(field, kind):
    """A field's `SPEED` or `LEVELS`."""
    return getattr(import_module(f"benchmarks.cases.{field}"), kind)


def fields(kind):
    """The fields that have such cases. Reading a file has no level."""
    return [field for field in TITLES if (field, kind) != ("files", "LEVELS")]
