"""What the two tables across the product measure. Each module here lists its `SPEED` and `LEVELS` cases."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

TITLES = {
    "networks": "networks",
    "geometry": "geometry and published procedures",
    "curves": "curves",
    "series": "forecasts and diffusions",
    "goodness": "checking a chain",
    "pairs": "pairs, spectra and chain theory",
    "selective": "selective inference",
    "files": "files",
}


@dataclass(frozen=True)
class Speed:
    """An estimator, test or command at a small and a large size.

    ``prepare(size, seed, folder)`` makes the input, untimed; `folder` is a scratch directory. `run` and
    `peer` take that input and are timed. A peer in another language returns ``Seconds(...)`` as it measured
    them itself, and a missing one raises ImportError or FileNotFoundError. For a command, `prepare` returns
    its arguments and `run` is None: it is timed in a process of its own.
    """

    name: str
    sizes: tuple[int, int]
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


def modules(fields=()):
    """The modules of cases with their titles; all by default."""
    for name in fields or TITLES:
        yield TITLES[name], import_module(f"benchmarks.cases.{name}")
