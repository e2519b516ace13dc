"""Chains that were flattened step by step, as emcee flattens its walkers, and so pass for one fast chain."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from ergode.chains.diagnostics.mixing import midranks
from ergode.chains.diagnostics.series import FEWEST_DRAWS, MOST_CHAINS, as_chains, is_list_of_chains
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.stats.longrun import autocovariance
from ergode.core.types import Floats

_MOST_SERIES, _WINDOW = 4, 2**17
# Two walkers cannot be told from one antithetic chain.
_FEWEST_WALKERS = 3
# In standard errors. No lag of thousands passes this by chance.
_CLEAR = 6


def count_walkers(series: Iterable[Floats]) -> int:
    """How many chains take turns in the rows of these quantities; 1 if it is one chain.

    A walker's last value lies that many rows back. So the ranks' autocorrelation peaks there, over a level
    stretch of earlier lags. In one chain it peaks at lag 1, or swings smoothly if the chain is periodic.
    A seasonal pattern can make such a peak too, but one that goes when each season's mean is taken out.
    """
    tails = (x[-_WINDOW:] for x in series)
    usable = list(islice((x for x in tails if np.isfinite(x).all() and x.min() < x.max()), _MOST_SERIES))
    if not usable or (n := len(usable[0])) < _FEWEST_WALKERS * FEWEST_DRAWS:
        return 1
    ranks = np.array([midranks(x) - 0.5 for x in usable if len(x) == n])
    correlation = _correlation(ranks, min(n // FEWEST_DRAWS, MOST_CHAINS))
    # A multiple of the count can be a little higher by chance, so each record is tried.
    earlier = np.maximum.accumulate(correlation)[:-1]
    rise, swing = correlation[1:] - earlier, earlier - np.minimum.accumulate(correlation)[:-1]
    peaks = (rise > _CLEAR * (1 - earlier) / np.sqrt(n)) & (swing < 3 * rise)
    count = int(np.argmax(rise * peaks)) + 2
    if not peaks.any() or count < _FEWEST_WALKERS:
        return 1
    season = np.arange(n) % count
    means = np.array([np.bincount(season, x) for x in ranks]) / np.bincount(season)
    # Walkers that never move leave nothing, and are walkers all the same.
    residuals = (ranks - means[:, season])[means.var(1) < 0.999 * ranks.var(1)]
    if len(residuals) and _peak(_correlation(residuals, count)) < _peak(correlation[:count]) / 2:
        raise InputError(
            f"The rows repeat a pattern of {count:,} levels, as one seasonal series does and as {count:,} "
            f"walkers do that never mix. For a file, give {spell_options(walkers=1)} or "
            f"{spell_options(walkers=count)}; for an array, pass a list of the chains, such as [x] for one."
        )
    return count


def _correlation(rows: Floats, last: int) -> Floats:
    """The mean autocorrelation of centred series at lags 1 to `last`."""
    covariance = autocovariance(rows, last + 1)
    return (covariance / covariance[:, :1]).mean(0)[1:]


def _peak(correlation: Floats) -> float:
    """How far the last lag rises above the others, as a share of the room that they leave."""
    level = max(correlation[:-1].mean(), 0)
    return float((correlation[-1] - level) / (1 - level))


def deal(x: Floats, count: int) -> list[Floats]:
    return [np.ascontiguousarray(x[first::count]) for first in range(count)]


def as_walkers(x: Any, axis: int | None) -> list[Floats]:
    """`as_chains`, with a flat array dealt out to the walkers that it shows. A list of chains stays."""
    chains = as_chains(x, axis)
    return chains if len(chains) > 1 or is_list_of_chains(x) else deal(chains[0], count_walkers(chains))


def walkers_in_words(count: int) -> str:
    return (
        f"The rows take turns among {count:,} walkers, as in emcee's flat output; each was read as a chain."
    )
