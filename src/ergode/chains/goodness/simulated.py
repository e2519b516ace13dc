"""``method="projection"``: the projection test of the user's chains, on the user's simulator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ergode.chains.diagnostics.mixing import slowest_time
from ergode.chains.diagnostics.series import as_draws
from ergode.chains.goodness.bands import CELLS
from ergode.chains.goodness.departure import locate
from ergode.chains.goodness.projection import Space, as_spaces, calibrate, squared_norms
from ergode.chains.goodness.result import Component, GoodnessOfFit
from ergode.chains.laws.law import Law, quantiles
from ergode.chains.laws.transform import Rounding, find_rounding, uniform_values
from ergode.core.errors import InputError, check_count
from ergode.core.types import Floats

_SPACES = {"histogram": (2, 4, 8, 16, 32), "fourier": (1, 2, 4, 8)}
_MOST_SIMULATED = 10**10


def projection_test(
    chains: list[Floats],
    law: Law,
    step: float | None,
    result: GoodnessOfFit,
    rng: np.random.Generator,
    *,
    simulator: Any,
    spaces: Mapping[str, Iterable[int]] | None,
    transform: bool,
    n_resamples: int,
    n_jobs: int | None,
) -> GoodnessOfFit:
    """Run the projection test, and return `result` with its verdict filled in."""
    independent = isinstance(simulator, str) and simulator == "independent"
    if not (independent or callable(simulator)):
        raise InputError(
            "method='projection' needs simulator=, a function (rng, n) that returns a chain under the null, "
            "or 'independent' if the draws really are."
        )
    x, lengths = np.concatenate(chains), [len(x) for x in chains]
    check_count(n_resamples, "n_resamples", min(1_000_000, _MOST_SIMULATED // (2 * len(x))))
    listed = as_spaces(
        spaces if spaces is not None else _SPACES if transform else {"histogram": range(1, 11)}
    )
    if len(x) < 2:
        return replace(result, reason="one draw is too short a chain; run it longer.")
    rounding = Rounding() if law.pmf else find_rounding(x) if step is None else Rounding(step)
    u = uniform_values(x, law, rounding, rng)
    if not transform:
        _check_raw(law, listed)
    statistics = partial(_statistics, listed, None if transform else law)
    simulate = partial(_simulate, simulator, lengths, law, transform, rounding)
    batch = int(np.clip(200_000 // len(x), 1, 250))
    calibration = calibrate(statistics, simulate, n_resamples, rng, n_jobs, batch)
    observed = statistics((u if transform else x)[None])
    tails = calibration.tails(observed)[0]
    rows = zip(listed, observed[0], tails, calibration.adjusted(tails), strict=True)
    components = tuple(Component(f"{kind} {size}", *map(float, rest)) for (kind, size), *rest in rows)
    time = slowest_time(chains) if len(x) >= 8 else np.nan
    notes = ["The p-value holds only if the simulator has the chain's dependence and its start."]
    if independent and time > 1.5 + 10 / np.sqrt(len(x)):
        notes = [
            f"The draws are not independent (autocorrelation time {time:.2g}), so the p-value is too small."
        ]
    edges = np.r_[-np.inf, quantiles(law, np.arange(1, CELLS) / CELLS, x), np.inf]
    size = listed[int(tails.argmin())][1]
    return replace(
        result,
        statistic=calibration.excess(observed[0], result.alpha),
        pvalue=float(calibration.pvalue(observed)[0]),
        autocorrelation_time=time,
        components=components,
        departure=replace(
            locate(u, law.turns(x)[1] if law.circular else x, min(size, 64) if transform else 16, edges, law),
            scale=components[int(tails.argmin())].name,
        ),
        notes=tuple(notes),
        threshold=calibration.threshold(result.alpha),
    )


def _check_raw(law: Law, spaces: Sequence[Space]) -> None:
    if law.density is None:
        raise InputError("transform=False needs a density; give a continuous SciPy law or log_density=.")
    if any(kind == "fourier" for kind, _ in spaces) and not 0 <= law.support[0] < law.support[1] <= 1:
        raise InputError(
            "With transform=False, Fourier spaces need a law on [0, 1]; leave out one of the two."
        )


def _statistics(spaces: Sequence[Space], law: Law | None, samples: Floats) -> Floats:
    """T for each row and space. Without a law, f₀ is uniform. With one, ‖f₀‖² is left out: it cancels."""
    if law is None or law.density is None:
        return squared_norms(np.minimum(samples, 1 - 1e-16), spaces) - 1
    return squared_norms(samples, spaces) - 2 * law.density(samples).mean(1, keepdims=True)


def _simulate(
    simulator: Any,
    lengths: Sequence[int],
    law: Law,
    transform: bool,
    rounding: Rounding,
    rng: np.random.Generator,
    size: int,
) -> Floats:
    if isinstance(simulator, str):
        u = rng.random((size, sum(lengths)))
        return u if transform or law.quantile is None else law.quantile(u)
    runs = []
    for n in list(lengths) * size:
        runs.append(as_draws(simulator(rng, n), "The simulator's chain"))
        if runs[-1].shape != (n,):
            raise InputError(
                f"simulator(rng, {n}) returned shape {runs[-1].shape}; it must return {n} draws."
            )
    x = np.concatenate(runs)
    if transform:
        # A simulator that does not round gives exact values, which need no spreading.
        x = uniform_values(
            x, law, rounding if rounding == Rounding() or find_rounding(x) != Rounding() else Rounding(), rng
        )
    return x.reshape(size, -1)
