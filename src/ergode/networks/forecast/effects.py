"""Why links form: a relational event model with named effects and fitted half-lives.

The source of a record chooses among the nodes seen so far with probability proportional to exp(β · x), where
x holds the statistics of the pair just before (Butts, 2008; Perry and Wolfe, 2013). A memory is
log(1 + a count that halves with each half-life), and the half-lives are estimated with β by maximum partial
likelihood on sampled alternatives.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, stdtr, stdtrit

from ergode.core.columns.factorize import is_new
from ergode.core.runtime.cache import njit
from ergode.core.summary import Summarised, Summary, printable
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.forecast.history.candidates import is_among
from ergode.networks.forecast.history.features import Features, joined
from ergode.networks.forecast.history.state import COLUMNS
from ergode.networks.forecast.history.timeline import UNKNOWN, Timeline, pair_key

_MOST_CASES, _N_ALTERNATIVES = 12_000, 15
# A normal prior with a standard deviation of 30 only keeps an effect that never occurs from running away.
_PRECISION = 30.0**-2
# An effect that fewer records show, or lack, has no normal interval.
_FEWEST = 10
# A half-life of more than this many spans of the data cannot be told from no fading at all.
_LONGEST = 2.0


@dataclass(frozen=True)
class Effect:
    """One effect on the log-odds that a source chooses a target. What the data cannot give is NaN.

    Attributes
    ----------
    estimate, standard_error, pvalue : float
    low, high : float
        The 95% interval.
    half_life, half_life_low, half_life_high : float
        Of a memory, with its 95% interval, in the units of the times or for dates in days. It is infinite if
        no fading shows.
    reason : str
        Why the estimate is withheld, if it is.
    """

    estimate: float = np.nan
    standard_error: float = np.nan
    pvalue: float = np.nan
    low: float = np.nan
    high: float = np.nan
    half_life: float = np.nan
    half_life_low: float = np.nan
    half_life_high: float = np.nan
    reason: str = ""


@dataclass(frozen=True, repr=False)
class Effects(Summarised, Mapping[str, Effect]):
    """The named effects of a relational event model: a mapping from each name to its `Effect`.

    The names are "repetition", "reciprocity", "popularity", "shared partners", "same community" and "same"
    with each categorical column of the node table, as far as the kind of graph has them.
    """

    effects: dict[str, Effect]
    n_records: int
    half_lives_in_words: dict[str, str]

    def __getitem__(self, name: str) -> Effect:
        return self.effects[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.effects)

    def __len__(self) -> int:
        return len(self.effects)

    def summary(self) -> Summary:
        facts = []
        for name, effect in self.items():
            text = (
                effect.reason
                or f"{effect.estimate:+.2f} (95% interval {effect.low:.2f} to {effect.high:.2f})"
            )
            fading = f"; {self.half_lives_in_words[name]}" if name in self.half_lives_in_words else ""
            facts.append((printable(name[0].upper() + name[1:], 30), text + fading))
        clear = sorted(
            (name for name in self if self[name].low > 0),
            key=lambda name: -self[name].estimate / self[name].standard_error,
        )
        verdict = (
            f"Links follow {', '.join(map(printable, clear))}." if clear else "No effect clearly draws links."
        )
        note = (
            "Effects are on the log-odds of choosing a target, each given the others, from "
            f"{self.n_records:,} records."
        )
        return Summary("Why links form", verdict, tuple(facts), (note,))


def fit_effects(
    timeline: Timeline,
    scales: Floats,
    start: int,
    groups: Mapping[str, Ints],
    unit: float,
    in_words: Callable[[float], str],
    rng: np.random.Generator,
) -> Effects:
    """Fit the records from position `start`. `groups` hold codes for the nodes that were known by then."""
    source, candidates, time, offsets, shared = _choices(timeline, scales, start, rng)
    sources, times = np.broadcast_arrays(source[:, None], time[:, None], candidates)[:2]
    pairs = pair_key(*timeline.ends)
    memories = {"repetition": _Memory(pairs, timeline.time, pair_key(sources, candidates), times)}
    if timeline.directed and not timeline.bipartite:
        memories["reciprocity"] = _Memory(pairs, timeline.time, pair_key(candidates, sources), times)
    memories["popularity"] = _Memory(timeline.ends[1], timeline.time, candidates, times)
    fixed = {} if timeline.bipartite else {"shared partners": np.log1p(shared)}
    fixed |= {
        f"same {name}": (codes[sources] == codes[candidates]) & (codes[sources] >= 0)
        for name, codes in groups.items()
    }
    shown = {name: memory.seen for name, memory in memories.items()} | {
        name: x > 0 for name, x in fixed.items()
    }
    withheld = {name: reason for name in shown if (reason := _too_rare(shown[name], name in memories))}
    for name in withheld:
        if not shown[name][:, 0].any():
            # The estimate is minus infinity: such targets are not on offer.
            offsets = np.where(shown[name], -np.inf, offsets)
        memories.pop(name, None)
        fixed.pop(name, None)
    effects = {name: Effect(reason=withheld.get(name, "")) for name in shown}
    words = {}
    if names := [*memories, *fixed]:
        point, scores, information = _maximise([*memories.values()], [*fixed.values()], offsets, scales)
        errors, freedom = _jackknife(scores, information, source)
        margins = stdtrit(freedom, 0.975) * errors
        for j, name in enumerate(names):
            estimate, error = float(point[j]), float(errors[j])
            # The prior, and not the records, would set this interval.
            if error**2 * _PRECISION > 0.1:
                effects[name] = Effect(reason="not estimated, since the records do not set it apart")
                continue
            pvalue, margin = float(2 * stdtr(freedom[j], -abs(estimate) / error)), float(margins[j])
            lives = np.full(3, np.nan)
            # The half-life of an effect that may be 0 means nothing.
            if name in memories and abs(estimate) > 3 * error:
                # Wald's interval for the rate of fading, in which the likelihood stays regular down to 0.
                rates = np.exp(-point[len(names) + j]) * (1 + margins[len(names) + j] * np.array([0, 1, -1]))
                lives = np.where(rates > 1 / _LONGEST, 1 / rates.clip(1e-9), np.inf)
                words[name] = _fading_in_words(lives, in_words)
            effects[name] = Effect(
                estimate, error, pvalue, estimate - margin, estimate + margin, *(lives / unit).tolist()
            )
    return Effects(effects, len(source), words)


def _choices(
    timeline: Timeline, scales: Floats, start: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """Sources, candidates with the chosen one first, times, offsets and numbers of shared partners."""
    cases = np.arange(start, len(timeline))
    source, target = timeline.ends[:, cases]
    # One of the two ways in which a record without direction stands, by a coin that both see alike.
    coin = (source < target) ^ rng.integers(2, size=len(timeline) + 1, dtype=bool)[
        np.searchsorted(timeline.time, timeline.time[cases])
    ]
    cases = cases[(source != target) & (timeline.directed | coin)]
    cases = np.sort(rng.permutation(cases)[:_MOST_CASES])
    (source, target), time = timeline.ends[:, cases], timeline.time[cases]
    shape, column = (len(cases), _N_ALTERNATIVES + 1), COLUMNS.index("shared partners")
    if not len(cases):
        return source, np.zeros(shape, np.int32), time, np.zeros(shape), np.zeros(shape)
    batches = Features(timeline, scales).rows(
        source, time, 1, target, rng.random((len(cases), _N_ALTERNATIVES))
    )
    rows = joined(batch._replace(values=batch.values[:, column].copy()) for batch in batches)
    candidates, density, shared = (part.reshape(shape) for part in rows[1:])
    on_offer = (candidates != UNKNOWN) & (candidates != source[:, None])
    offsets, kept = np.where(on_offer, -np.log(density), -np.inf), on_offer[:, 0]
    return (
        source[kept],
        np.where(on_offer, candidates, candidates[:, :1])[kept],
        time[kept],
        offsets[kept],
        shared[kept],
    )


def _too_rare(shown: Bools, graded: bool) -> str:
    """`shown` says which candidates have a statistic above 0, which may be `graded` or just 0 and 1."""
    if (count := int(shown[:, 0].sum())) < _FEWEST:
        return f"not estimated, since {count or 'none'} of the records had it"
    if not graded and shown.all():
        return "not estimated, since every candidate had it"
    return ""


def _fading_in_words(lives: Floats, in_words: Callable[[float], str]) -> str:
    if np.isinf(lives[0]):
        return "no fading shows"
    high = "for ever" if np.isinf(lives[2]) else in_words(lives[2])
    return f"half-life {in_words(lives[0])} ({in_words(lives[1])} to {high})"


class _Memory:
    """The decayed count of the records with each query's key, strictly before the query's time."""

    def __init__(self, keys: Ints, time: Floats, asked: Ints, when: Floats) -> None:
        distinct, place = np.unique(asked, return_inverse=True)
        wanted = is_among(keys, distinct)
        # Keys and times become ranks, which fit in one integer.
        moments = time[wanted]
        ranks = np.searchsorted(distinct, keys[wanted]) << 32 | np.arange(len(moments))
        ranks.sort()
        last = np.searchsorted(ranks, place.reshape(asked.shape) << 32 | np.searchsorted(moments, when)) - 1
        owners, times = np.append(ranks >> 32, -1), np.append(moments[ranks & 0xFFFFFFFF], 0)
        self.seen: Bools = owners[last] == place.reshape(asked.shape)
        self._last, self._ages = last[self.seen], (when - times[last])[self.seen]
        self._gaps = np.where(is_new(owners), -1, np.diff(times, prepend=0))

    def __call__(self, half_life: float) -> tuple[Floats, Floats]:
        """log(1 + count), and its derivative in the logarithm of the half-life."""
        rate = np.log(2) / half_life
        counts, slopes = (part[self._last] for part in _decayed(self._gaps * rate))
        fading = np.exp(-(self._ages * rate).clip(max=60))
        value, slope = np.zeros((2, *self.seen.shape))
        value[self.seen] = np.log1p(counts * fading)
        slope[self.seen] = (slopes + counts * self._ages * rate) * fading / (1 + counts * fading)
        return value, slope


@njit(cache=True, nogil=True)
def _decayed(gaps: Floats) -> tuple[Floats, Floats]:
    """Σ exp(-a) and Σ a exp(-a) over the ages a of a key's records so far. A negative gap starts a key."""
    counts, slopes = np.ones(len(gaps)), np.zeros(len(gaps))
    for i in range(1, len(gaps)):
        if 0 <= gaps[i] < 60:
            fading = np.exp(-gaps[i])
            counts[i] += counts[i - 1] * fading
            slopes[i] = (slopes[i - 1] + counts[i - 1] * gaps[i]) * fading
    return counts, slopes


def _maximise(
    memories: list[_Memory], fixed: list[Floats], offsets: Floats, scales: Floats
) -> tuple[Floats, Floats, Floats]:
    """The coefficients and then the log half-lives, with each record's score and information there."""
    n_memories, n_effects = len(memories), len(memories) + len(fixed)
    jacobian = np.empty((n_effects + n_memories, *offsets.shape))
    for j, statistic in enumerate(fixed, n_memories):
        jacobian[j] = statistic

    def terms(point: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each candidate's probability, and each record's score."""
        for j, memory in enumerate(memories):
            jacobian[j], slope = memory(np.exp(point[n_effects + j]))
            jacobian[n_effects + j] = point[j] * slope
        logs = log_softmax(np.tensordot(point[:n_effects], jacobian[:n_effects], 1) + offsets, axis=1)
        chances = np.exp(logs)
        return logs[:, 0].sum(), chances, jacobian[:, :, 0] - np.einsum("pij,ij->pi", jacobian, chances)

    point = np.append(np.full(n_effects, 0.5), np.full(n_memories, np.log(scales[-2])))
    prior = np.append(np.full(n_effects, _PRECISION), np.zeros(n_memories))
    # In units of about one standard error, the problem is well conditioned.
    units = 1 / np.sqrt((terms(point)[2] ** 2).sum(1) + 1)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        point = scaled * units
        value, _, scores = terms(point)
        return prior @ point**2 / 2 - value, (prior * point - scores.sum(1)) * units

    ends = np.log([scales[0] / 100, 5 * _LONGEST])
    bounds = [(None, None)] * n_effects + [tuple(ends / unit) for unit in units[n_effects:]]
    options = {"ftol": 1e-10, "gtol": 1e-2, "maxiter": 100}
    point = (
        minimize(loss, point / units, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x * units
    )
    _, chances, scores = terms(point)
    centred = (jacobian - jacobian[:, :, :1] + scores[:, :, None]).transpose(1, 0, 2)
    return point, scores.T, (centred * chances[:, None]) @ centred.mT


def _jackknife(scores: Floats, information: Floats, source: Ints) -> tuple[Floats, Floats]:
    """Standard errors from leaving out one source at a time, and their degrees of freedom.

    Sources have habits that the model lacks, so their records are not independent. Each fit without a source
    is one Newton step. The degrees of freedom come from the effective number of sources (Carter, Schnepel
    and Steigerwald, 2017), which is small where a few of them hold most of the information on an effect. No
    error is less than the model's own.
    """
    order = np.argsort(source, kind="stable")
    starts = np.flatnonzero(is_new(source[order]))
    scores, information = (np.add.reduceat(each[order], starts) for each in (scores, information))
    total = information.sum(0) + _PRECISION * np.eye(scores.shape[1])
    covariance = np.linalg.inv(total)
    steps = np.linalg.solve(total - information, scores[:, :, None])[:, :, 0]
    variances = np.maximum((steps**2).sum(0) * (1 - 1 / len(starts)), covariance.diagonal())
    shares = np.einsum("ja,gab,jb->gj", covariance, information, covariance, optimize=True) + 1e-100
    return np.sqrt(variances), (shares.sum(0) ** 2 / (shares**2).sum(0) - 1).clip(1)
