"""The default fit to one input: Bayesian model averaging over free-knot and smooth curves."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ergode.core.runtime.threads import single_threaded_blas
from ergode.core.types import Floats
from ergode.curves.average.chain import run, search
from ergode.curves.average.correlated import Series
from ergode.curves.average.evidence import ACTIVE, COUNT, MOST_TERMS, TermProblem, new_state
from ergode.curves.average.layout import Layout
from ergode.curves.average.sampler import Draws, new_draws, sum_terms
from ergode.curves.average.terms import FAMILY, N_FIELDS, SINE
from ergode.curves.average.waves import fine_layout, missed_wave
from ergode.curves.average.weighting import Weighted, weigh, weigh_exactly, weigh_roughly
from ergode.curves.curve import Curve
from ergode.curves.data.rows import Rows
from ergode.curves.noise import NO_NOISE
from ergode.curves.serial import ROUGHNESS_COST, Dependence, Order, infer, is_suspect

# Band widening, fitted in simulation: benchmarks/calibration/widening.py. A curve's complexity is its df over
# n to this power, which is about how fast the df of a curve with a bounded slope grows.
COMPLEXITY_POWER = 0.3
# A complex curve likely has more features than the data show, and posterior draws leave those out. At each
# complexity, a simultaneous band must be this many times wider than the draws' envelope to cover.
WIDENING_KNOTS = (0.4, 0.8, 2.6, 4.5)
WIDENING_FACTORS = (1.0, 1.47, 1.47, 4.39)


class Start(NamedTuple):
    terms: Floats
    background: Floats
    smooth: bool
    """Whether the search may use the background. The chain always may."""
    score: float = 0.0
    df: float = 0.0
    """That of the background."""


@dataclass(frozen=True, eq=False)
class Average:
    mean: Curve
    log_variance: Curve
    df: float
    """The effective number of parameters."""
    dependence: Dependence | None = None


def fit_average(
    rows: Rows, seed: int, *, known: bool = False, order: Order | None = None, coarser: float = 1.0
) -> Average:
    """If `known`, the weights are precisions. With an `order`, errors may be correlated along x.

    `coarser` is how many times wider than usual the narrowest term must be.
    """
    rng = np.random.default_rng(seed)
    centre = rows.weight @ rows.y / rows.weight.sum()
    if not np.ptp(rows.y) and not rows.scatter.any():
        ends = rows.x[[0, -1]]
        return Average(Curve(ends, rows.y[:2]), Curve(ends, np.full(2, np.log(NO_NOISE))), 1.0)
    unit = float(np.sqrt(np.mean((rows.y - centre) ** 2 + rows.scatter / rows.weight / rows.size)))
    origin = rows.x[0]
    rows = rows._replace(x=rows.x - origin, y=(rows.y - centre) / unit, scatter=rows.scatter / unit**2)
    if known:
        rows = rows._replace(weight=rows.weight * unit**2)
    n, layout, dependence = rows.size.sum(), fine_layout(rows), None
    layout = replace(layout, design=layout.design._replace(spacing=layout.design.spacing * coarser))
    effort = _effort(rows, layout)
    with single_threaded_blas():
        weighted = (weigh_exactly if known else weigh_roughly)(rows, layout)
        starts = [
            _search(weighted.problem, _empty(smooth), rng, (6 if smooth else 12) * effort)
            for smooth in (False, True, False)
        ]
        if not known:
            weighted, starts = _reweigh(rows, layout, weighted, starts, rng, effort)
        mean, df = _mean(layout, weighted, starts, rng, 240 * effort)
        # Exact data have no errors, only the curve's own misfit.
        exact = np.mean((rows.y - np.interp(layout.t, layout.grid, mean)) ** 2) < min(1e-9 * n, 1e-6)
        if order and not exact and is_suspect(_standardised(rows, layout, weighted, mean), order, df):
            found = _correlate(Series(rows, layout, mean, order), starts, rng, effort)
            if found:
                dependence, weighted, starts = found
                mean, df = _mean(layout, weighted, starts, rng, 240 * effort)
                # The innovations have given the variance its shape, and the errors now give it its level.
                level = np.log(np.mean(_standardised(rows, layout, weighted, mean) ** 2))
                weighted = replace(weighted, log_variance=weighted.log_variance + level)
    grid, values = layout.extend(mean[None])
    sample = partial(_deviations, layout, weighted, starts, int(rng.integers(2**63)), values, unit)
    x = layout.sums(rows.x) / np.diff(layout.starts, append=len(rows.x))
    variance = np.interp(grid, x, weighted.log_variance[layout.starts]) + 2 * np.log(unit)
    mean_curve = Curve(grid, centre + unit * values[0], sample, _widening(df, n), origin)
    return Average(mean_curve, Curve(grid, variance, origin=origin), df, dependence)


def _effort(rows: Rows, layout: Layout) -> float:
    """How long to search and sample: longer if rows are few, or if their signal shows fine detail."""
    n, centred = rows.size.sum(), rows.weight * rows.y
    between = np.sum(layout.sums(centred) ** 2 / layout.sums(rows.weight))
    telling = n * between / (centred @ rows.y + rows.scatter.sum())
    return float(np.clip(max((telling / 1000) ** 0.2, (1000 / n) ** 0.3), 1, 2))


def _empty(smooth: bool) -> Start:
    return Start(np.zeros((0, N_FIELDS)), np.array([0, 0, 0, 0.85]), smooth)


def _reweigh(
    rows: Rows, layout: Layout, weighted: Weighted, starts: list[Start], rng: Generator, effort: float
) -> tuple[Weighted, list[Start]]:
    """Where the noise is slight, each better curve shows it to be smaller still."""
    for _ in range(8):
        before, best = weighted.log_variance.mean(), max(start.score for start in starts)
        pilot, df = _mean(layout, weighted, starts, rng, 24)
        weighted = weigh(rows, layout, pilot, df)
        wave = missed_wave(rows, layout, pilot, weighted.log_variance)
        again = wave is not None or weighted.log_variance.mean() < before - 0.4
        starts = [start for start in starts if start.score > best - 15 or (again and start.smooth)]
        if wave is not None:
            starts = [s._replace(terms=np.vstack((s.terms[: MOST_TERMS - 1], wave))) for s in starts]
        starts = [
            _search(weighted.problem, s, rng, (8 + 2 * len(s.terms)) * effort / (1 + s.smooth))
            for s in starts
        ]
        if not again or (wave is not None and not any(SINE in s.terms[:, FAMILY] for s in starts)):
            break
    return weighted, starts


def _standardised(rows: Rows, layout: Layout, weighted: Weighted, mean: Floats) -> Floats:
    residuals = rows.y - np.interp(layout.t, layout.grid, mean)
    return residuals * np.sqrt(rows.weight) * np.exp(-weighted.log_variance / 2)


def _correlate(
    series: Series, starts: list[Start], rng: Generator, effort: float
) -> tuple[Dependence, Weighted, list[Start]] | None:
    """Follow the best curve as the errors' correlation rises, and weigh each correlation by its score."""
    path: dict[float, Start] = {}

    def worth(start: Start) -> float:
        return start.score - ROUGHNESS_COST * start.df

    def log_evidence(correlation: float) -> float:
        weighted, shift = series.weigh(correlation)
        # A curve that has followed the errors does not shed its terms one by one.
        tried = [path[max(c for c in path if c < correlation)], _empty(False)] if correlation else starts
        path[correlation] = max((_search(weighted.problem, start, rng, 2) for start in tried), key=worth)
        return worth(path[correlation]) + shift

    if (dependence := infer(series.order, log_evidence)) is None:
        return None
    weighted, _ = series.weigh(dependence.cautious)
    nearest = path[min(path, key=lambda correlation: abs(correlation - dependence.cautious))]
    starts = [_search(weighted.problem, start, rng, 8 * effort) for start in (nearest, _empty(True))]
    return dependence, weighted, [start._replace(score=worth(start)) for start in starts]


def _widening(df: float, n: float) -> float:
    return float(np.interp(df / n**COMPLEXITY_POWER, WIDENING_KNOTS, WIDENING_FACTORS))


def _search(problem: TermProblem, start: Start, rng: Generator, effort: float) -> Start:
    state = new_state(problem, start.terms, start.background)
    score = search(problem, state, rng, round(effort), start.smooth)
    df = state.shrinkage[: state.sizes[ACTIVE]].sum()
    return Start(state.terms[: state.sizes[COUNT]].copy(), state.background, start.smooth, score, df)


def _shares(starts: list[Start], total: float) -> list[tuple[Start, int]]:
    """Chains seldom cross between a curve of terms and a smooth one, so the scores divide the draws."""
    scores = np.array([start.score for start in starts])
    odds = np.exp((scores - scores.max()) / 2)
    counts = np.rint(total * odds / odds.sum()).astype(int)
    return [(start, count) for start, count in zip(starts, counts, strict=True) if count]


def _mean(
    layout: Layout, weighted: Weighted, starts: list[Start], rng: Generator, n_draws: float
) -> tuple[Floats, float]:
    """The posterior mean on the grid, and its effective number of parameters."""
    chains = [_sample(weighted.problem, start, rng, count, 4) for start, count in _shares(starts, n_draws)]
    df = np.concatenate([draws.df for draws in chains])
    return np.sum([_on_grid(layout, weighted, draws, 0)[0] for draws in chains], axis=0) / len(df), float(
        df.mean()
    )


def _sample(problem: TermProblem, start: Start, rng: Generator, n_draws: int, visits: int) -> Draws:
    draws = new_draws(problem, n_draws)
    run(
        problem, new_state(problem, start.terms, start.background), rng, draws, visits + len(start.terms) // 3
    )
    return draws


def _on_grid(layout: Layout, weighted: Weighted, draws: Draws, kind: int) -> Floats:
    """The sum of the states' means as one row, or with `kind` 1 a row for each draw."""
    background = draws.background[1] if kind else draws.background[0].sum(0, keepdims=True)
    values = background @ weighted.background.on_grid
    sum_terms(draws, kind, weighted.problem.design, layout.grid_points(), values, np.empty(len(layout.grid)))
    return values


def _deviations(
    layout: Layout, weighted: Weighted, starts: list[Start], seed: int, mean: Floats, unit: float
) -> Floats:
    """Draws from several fresh chains, since tails need more of them than a mean does."""
    rng, parts = np.random.default_rng(seed), []
    with single_threaded_blas():
        for start, n_chains in _shares(starts, 8):
            for _ in range(n_chains):
                draws = _sample(weighted.problem, _search(weighted.problem, start, rng, 8), rng, 125, 12)
                parts.append(layout.extend(_on_grid(layout, weighted, draws, 1))[1])
    return (np.vstack(parts) - mean) * unit
