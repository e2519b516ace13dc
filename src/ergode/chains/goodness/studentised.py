"""The default test: a smooth test of fit, studentised by a long-run variance from the chain itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ergode.chains.diagnostics.mixing import midranks, move_together, scale_reduction, slowest_time, split
from ergode.chains.goodness import barriers
from ergode.chains.goodness.bands import CELLS, Bands, band_tests
from ergode.chains.goodness.departure import Departure, locate, profile, scale_name
from ergode.chains.goodness.result import Component, GoodnessOfFit, number_in_words
from ergode.chains.laws.density import centre_and_spread
from ergode.chains.laws.law import Law, quantiles
from ergode.chains.laws.transform import (
    FEWEST_VALUES,
    Rounding,
    find_rounding,
    impossible,
    most_extreme,
    uniform_values,
)
from ergode.core.options import spell_options
from ergode.core.summary import percent
from ergode.core.types import Floats

FEWEST_DRAWS = 32
FEWEST_EFFECTIVE = 20
_FEWEST_EFFECTIVE_EACH = 8
# The share of the level that is spent on the most extreme draw.
_EXTREME = 0.02
# A chain that cannot weigh the law's modes is still rejected on this much evidence from inside them.
_OVERWHELMING = 1e-3
# A chain that is slow in the tails misses or overstays them, and a true law then gets tiny p-values. So the
# test of the whole law counts only at this many times its p-value for each chain, since chains that miss the
# tails alike look sure of it (benchmarks/calibration/discounts.py).
SLOW_TAIL_DISCOUNT = 100


def studentised_test(
    chains: list[Floats], law: Law, step: float | None, result: GoodnessOfFit, rng: np.random.Generator
) -> GoodnessOfFit:
    """Return `result` with the test's verdict filled in. `step` is the draws' resolution, if it is known."""
    chains = [x[_approach(_placed(x, law)) :] for x in chains]
    x = np.concatenate(chains)
    rounding = Rounding() if law.pmf else find_rounding(x) if step is None else Rounding(step)
    if (outside := _outside(chains, law, rounding, result)) is not None:
        return outside
    time = slowest_time([_placed(x, law) for x in chains]) if len(x) >= FEWEST_DRAWS else np.nan
    if len(chains) > 1 and len(chains) ** 2 * time > len(x) / 4 > 2 * len(chains) * time:
        # The bias from a common start does not shrink with the number of chains, and the error does.
        chains = [x[min(int(2 * time), len(x) // 2) :] for x in chains]
        x, time = np.concatenate(chains), slowest_time([_placed(x, law) for x in chains])
    result = replace(result, n_dropped=result.n_draws - len(x), autocorrelation_time=time)
    if result.n_dropped:
        result = _noted(result, f"The first draws, {result.n_dropped:,} in all, were left out as burn-in.")
    if reason := _obstacle(chains, time) or (step is None and law.pmf is None and _too_coarse(x)):
        return replace(result, reason=reason)
    if rounding.digits or rounding.step > 1e-3 * centre_and_spread(x)[1]:
        result = _noted(result, f"The draws were taken to be rounded to the nearest, in {rounding.words()}.")
    u = uniform_values(x, law, rounding, rng)
    return _judge([_placed(x, law) for x in chains], u, law, rounding, result)


def _placed(x: Floats, law: Law) -> Floats:
    return law.turns(x)[1] if law.circular else x


def _noted(result: GoodnessOfFit, note: str) -> GoodnessOfFit:
    return replace(result, notes=(*result.notes, note))


def _approach(x: Floats) -> int:
    """If a chain starts beyond all of its second half, the steps until it first passes that half's median."""
    half = len(x) // 2
    if half < FEWEST_DRAWS // 2 or x[half:].min() <= x[0] <= x[half:].max():
        return 0
    side = np.sign(x[:half] - np.median(x[half:]))
    return int(np.argmax(side != side[0]))


def _outside(
    chains: list[Floats], law: Law, rounding: Rounding, result: GoodnessOfFit
) -> GoodnessOfFit | None:
    """A rejection, if a chain leaves the law's support or is still outside it halfway through."""
    x = np.concatenate(chains)
    wrong = impossible(x, law, rounding)
    if not any(bad[min(int(bad.argmin()), len(bad) // 2) :].any() for bad in split(wrong, chains)):
        return None
    example = np.quantile(x[wrong], 0.5, method="lower")
    ends = (-np.inf, law.support[0]) if example < law.support[0] else (law.support[1], np.inf)
    low, high = (example, example) if law.support[0] <= example <= law.support[1] else ends
    share = float(np.mean(wrong & (x >= low) & (x <= high)))
    departure = Departure("the support", float(low), float(high), share, 0.0, centre_and_spread(x)[1])
    result = replace(result, statistic=np.inf, pvalue=0.0, departure=departure)
    return _noted(result, f"{wrong.sum():,} of the draws, such as {example:.6g}, cannot occur under the law.")


def _obstacle(chains: Sequence[Floats], time: float) -> str | None:
    """Why the chains' variance cannot be learnt from them."""
    n = sum(map(len, chains))
    if n < FEWEST_DRAWS:
        return f"the chain is too short: {FEWEST_DRAWS} draws are needed and it has {n}; run it longer."
    if np.isnan(time):
        return "the chain never moves; check the sampler's acceptance rate."
    if move_together(chains):
        return (
            "the chains move together, so they are not independent runs; give each its own seed, test "
            "different quantities separately, and check which axis is time."
        )
    needed = max(FEWEST_EFFECTIVE, _FEWEST_EFFECTIVE_EACH * len(chains))
    if n / time >= needed:
        return None
    if len(chains) > 1 and min(map(len, chains)) > FEWEST_DRAWS:
        r_hat = scale_reduction(split(midranks(np.concatenate(chains)), chains))
        if r_hat > 1.1:
            return f"the chains disagree (R-hat {r_hat:.2f}), so they have not mixed; run them much longer."
    return (
        f"the run is too short: its {n:,} draws are worth about {n / time:.0f} independent ones, and "
        f"{needed:,} are needed; run it {max(2, np.ceil(2 * needed * time / n)):.0f} times as long or more."
    )


def _too_coarse(x: Floats) -> str | None:
    if (
        len(np.unique(x[:: len(x) // 1000 | 1])) >= FEWEST_VALUES
        or (count := len(np.unique(x))) >= FEWEST_VALUES
    ):
        return None
    return (
        f"the draws take only {count} values and the law is continuous; give a discrete law, or the step "
        f"that they were rounded to as {spell_options('resolution')}."
    )


def _judge(
    chains: list[Floats], u: Floats, law: Law, rounding: Rounding, result: GoodnessOfFit
) -> GoodnessOfFit:
    x, uniform, time = np.concatenate(chains), split(u, chains), result.autocorrelation_time
    inner = quantiles(law, np.arange(1, CELLS) / CELLS, x)
    edges = np.r_[law.support[0], inner, law.support[1]]
    if law.pmf is not None:
        edges = np.r_[-np.inf, inner, np.inf]
    bands = band_tests(uniform, time)
    worst = bands.worst(result.alpha)
    departure = locate(u, x, int(bands.last[worst]), edges, law)
    result = replace(result, departure=departure, profile=profile(uniform, time, edges))
    spread, pvalue = centre_and_spread(x)[1], float(bands.adjusted.min())

    # Only the second halves, since a chain may stray far before it settles.
    later = np.concatenate([x[len(x) // 2 :] for x in chains])
    furthest, chance = most_extreme(later, law, rounding)
    extreme = min(chance / _EXTREME, 1.0)

    if valleys := barriers.uncrossed_valleys(uniform, inner, result.effective_size):
        cuts = np.maximum.accumulate(law.cdf(np.array([valley.place for valley in valleys])))
        inside = _retest(barriers.within_regions(uniform, cuts, np.array([each.overlap for each in valleys])))
        pvalue = 1.0 if inside is None else max(pvalue, float(inside.adjusted.min()))
        if min(pvalue, extreme) > _OVERWHELMING:
            return replace(result, reason=_valley_in_words(valleys, spread))
    elif tail := barriers.slow_tail(uniform):
        words = (
            f"slows down in the tails, so it cannot weigh the outer {percent(min(2 * tail, 1))} of the law"
        )
        inside = _retest(barriers.between(uniform, tail)) if tail <= 0.25 else None
        # Repeats that lengthen outwards prove a narrow proposal, which can miss any share of the law.
        discounted = 1.0 if barriers.sticks(u, tail) else min(SLOW_TAIL_DISCOUNT * len(chains) * pvalue, 1.0)
        if inside is None and min(discounted, extreme) > _OVERWHELMING:
            return replace(result, reason=f"the chain {words}; widen the proposal, or run much longer.")
        pvalue = discounted if inside is None else min(discounted, float(inside.adjusted.min()))
        result = _noted(
            result, f"The chain {words}. Only a gross misfit would show there; widen the proposal."
        )

    if extreme < pvalue and pvalue > result.alpha:
        upper = furthest > float(np.median(later))
        share = float(np.mean(x >= furthest if upper else x <= furthest))
        ends = (furthest, np.inf) if upper else (-np.inf, furthest)
        result = replace(
            result, departure=Departure("the extremes", *ends, share, chance / (2 * len(later)), spread)
        )
    components = (*_components(bands), Component("the extremes", furthest, chance, extreme))
    combined = min(
        1 - (1 - pvalue) ** (1 / (1 - _EXTREME)) if pvalue > 1e-6 else pvalue / (1 - _EXTREME), extreme
    )
    return replace(result, statistic=float(bands.statistic[worst]), pvalue=combined, components=components)


def _retest(uniform: list[Floats]) -> Bands | None:
    n = sum(map(len, uniform))
    time = slowest_time(uniform) if n >= FEWEST_DRAWS else np.nan
    return band_tests(uniform, time) if n / time >= FEWEST_EFFECTIVE else None


def _components(bands: Bands) -> list[Component]:
    rows = zip(bands.last.tolist(), bands.statistic, bands.pvalue, bands.adjusted, strict=True)
    return [Component(scale_name(last), *map(float, numbers)) for last, *numbers in rows]


def _valley_in_words(valleys: list[barriers.Valley], spread: float) -> str:
    level, place, crossings, overlap = max(valleys, key=lambda valley: min(valley.level, 1 - valley.level))
    where = f"at about {number_in_words(place, 10 * spread)} with {percent(level)} of the mass below"
    crossed = {0: "never cross", 1: "cross only once"}.get(crossings, f"cross only {crossings} times")
    finding = (
        f"the draws all but miss one of the law's modes, which meet {where}"
        if overlap
        else f"the draws {crossed} between the law's modes, {where}, and {barriers.FEWEST_CROSSINGS} "
        "crossings are needed to weigh them"
    )
    return (
        f"{finding}. Either the sampler misses a mode or the run is too short; run longer, or use tempering."
    )
