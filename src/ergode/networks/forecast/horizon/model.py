"""The probability that a pair links within a horizon, by case-control logistic regression at earlier cuts.

The horizon is first turned into a number of records, so that the fit compares stretches with equally many
whether activity is growing or collapsing. At each of a few earlier cuts, the cases are the pairs that linked
in such a stretch and the controls are drawn by importance sampling, with offsets for both (Prentice and
Pyke, 1979). The level is then set so that the probabilities add up to what the latest stretches suggest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from ergode.core.columns.factorize import is_new
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.forecast.history.candidates import is_among
from ergode.networks.forecast.history.features import Features, Matrix, columns_with, joined, stratified_lots
from ergode.networks.forecast.history.state import COLUMNS
from ergode.networks.forecast.history.timeline import UNKNOWN, Timeline, pair_ends, pair_key
from ergode.networks.forecast.horizon import snapshot
from ergode.networks.forecast.horizon.snapshot import Snapshot
from ergode.networks.forecast.perceptron import Ensemble, Perceptron, logistic_loss

_MOST_CUTS, _ENOUGH_CASES, _MOST_CONTROLS, _N_DRAWS = 10, 30_000, 150_000, 16
# The controls of one source, and one pair at several cuts, are far from independent cases.
_WORTH = 0.25
# Beyond these log-odds, 99.3%, the cases are too few to tell pairs apart, and a shift must move them alike.
_SUREST = 5.0
_MET = COLUMNS.index("forward total")


@dataclass(frozen=True)
class Cut:
    """The past at one time. `features` must stand there while this is read."""

    features: Features
    snapshot: Snapshot
    now: float

    @classmethod
    def at(
        cls, features: Features, n_records: int, attributes: Sequence[Ints], rng: np.random.Generator
    ) -> Self:
        timeline = features.timeline.select(slice(n_records))
        now = np.nextafter(timeline.time[-1], np.inf)
        return cls(features.advance(n_records), Snapshot(timeline, attributes, rng), now)

    def design(self, keys: Ints) -> Iterator[tuple[Matrix, Bools]]:
        """For sorted pairs, batches of their inputs and of whether they have linked before."""
        source, target = pair_ends(keys)
        starts, done = np.flatnonzero(is_new(source)), 0
        for rows in self.features.rows(source[starts], self.now, np.diff(starts, append=len(keys)), target):
            part = slice(done, done := done + len(rows.values))
            yield self._inputs(rows.values, source[part], target[part]), rows.values[:, _MET] > 0

    def _inputs(self, values: Matrix, source: Ints, target: Ints) -> Matrix:
        return np.hstack([self.features.logarithms(values), self.snapshot.columns(source, target)])

    def sample(self, cases: Ints, n_controls: int, rng: np.random.Generator, share: float = 1.0) -> "Sample":
        """Draw controls among all pairs of the nodes so far, and describe them and a `share` of the cases."""
        features, timeline = self.features, self.features.timeline
        pool, chances = features.pool(0), np.zeros(len(timeline.ids))
        chances[pool] = 0.8 * features.promise(0) + 0.2 / len(pool)
        n_sources, n_old = n_controls * 3 // 4 // _N_DRAWS + 1, n_controls // 4
        drawn = pool[np.searchsorted(chances[pool].cumsum()[:-1], stratified_lots(1, n_sources, rng)[0])]
        # A quarter of the controls are earlier records, since a node's list holds only its latest partners.
        old = np.sort(pair_key(*timeline.ends[:, rng.integers(features.n_records, size=n_old)]))
        taken = cases[rng.random(len(cases)) < share]
        given, lots = pair_ends(np.append(taken, old)), stratified_lots(n_sources, _N_DRAWS, rng)
        starts = np.flatnonzero(is_new(given[0]))
        asked = features.rows(given[0][starts], self.now, np.diff(starts, append=len(given[0])), given[1])
        rows = joined(iter([*asked, *features.rows(drawn, self.now, 0, given[1], lots)]))
        source = np.append(given[0], drawn.repeat(np.diff(rows.starts)[len(starts) :]))
        linked = np.arange(len(source)) < len(taken)
        kept = (rows.candidate != UNKNOWN) & (linked | ~is_among(pair_key(source, rows.candidate), cases))
        values, source, target = rows.values[kept], source[kept], rows.candidate[kept]
        draws = n_sources * _N_DRAWS * chances[source] * rows.density[kept]
        draws += n_old * values[:, _MET] / features.n_records
        return Sample(
            self._inputs(values, source, target), linked[kept], draws, values[:, _MET] > 0, source == target
        )


@dataclass(frozen=True)
class Sample:
    """Cases and controls. `draws` is how often each pair would be expected among the controls."""

    inputs: Matrix
    linked: Bools
    draws: Floats
    met: Bools
    loop: Bools


@dataclass(frozen=True)
class Training:
    """The cases and controls of all cuts, and for each cut its counts of new and of repeated links."""

    inputs: Matrix
    linked: Bools
    offsets: Floats
    cuts: Ints
    rates: Floats
    """Of shape (n_cuts, 2): pairs that linked for each record of the stretch."""
    elasticity: Floats
    """Of shape (2,): the power of the number of records by which those pairs grow."""
    stretch: int

    @classmethod
    def of(
        cls, features: Features, stretch: int, attributes: Sequence[Ints], rng: np.random.Generator
    ) -> Self:
        """From the start of `features`, with stretches of about this many records."""
        timeline, windows = features.timeline, _windows(features.timeline, stretch)
        n_controls = int(np.clip(40 * stretch * len(windows), 20_000, _MOST_CONTROLS)) // len(windows)
        samples, offsets, counts = [], [], []
        for start, stop in windows:
            cut, known = (
                Cut.at(features, start, attributes, rng),
                timeline.pair_keys(slice(start), both_ways=True),
            )
            n_seen = timeline.ends[:, :start].max() + 1
            cases = _among_first(n_seen, np.unique(pair_key(*timeline.ends[:, start:stop])))
            # Every other moment of the stretch shows how the pairs grow with the records.
            records = start + np.flatnonzero(is_new(timeline.time[start:stop]).cumsum() % 2)
            fewer = _among_first(n_seen, np.unique(pair_key(*timeline.ends[:, records])))
            counts.append([[*_kinds(cases, known), stop - start], [*_kinds(fewer, known), len(records)]])
            share = min(1, _ENOUGH_CASES / len(windows) / max(len(cases), 1))
            sample = cut.sample(cases, n_controls, rng, share)
            samples.append(sample)
            offsets.append(np.log(share / sample.draws * (stop - start) / stretch))
        whole, part = np.array(counts).transpose(1, 0, 2)
        growth = np.log((whole.sum(0) + 0.5) / (part.sum(0) + 0.5)) + 1e-3
        elasticity = (growth[:2] / growth[2]).clip(0, 1)
        rates = whole[:, :2] / stretch * (stretch / whole[:, 2:]) ** elasticity
        inputs = np.concatenate([sample.inputs for sample in samples])
        linked = np.concatenate([sample.linked for sample in samples])
        cuts = np.arange(len(offsets)).repeat(list(map(len, offsets)))
        return cls(inputs, linked, np.concatenate(offsets), cuts, rates, elasticity, stretch)


@dataclass(frozen=True)
class HorizonModel:
    """The probabilities for one horizon.

    Attributes
    ----------
    nets : Ensemble
        Fitted to every other cut. Their log-odds are averaged.
    slopes : array of shape (2,)
        Platt's scaling of those log-odds, from how each net did on the other's cuts.
    shifts : array of shape (2,)
        Added to the log-odds of the pairs that have not linked before, and of those that have.
    expected : array of shape (2,)
        The sum of the probabilities over all pairs of each kind, without loops.
    elasticity : array of shape (2,)
        The power of the number of records by which each sum grows.
    scatter : array of shape (2,)
        The standard deviation of the logarithm of each count, given the number of records.
    learned : bool array of shape (2,)
        Whether any pair of each kind linked after a cut. If none did, nothing tells those pairs apart.
    """

    nets: Ensemble
    slopes: Floats
    shifts: Floats
    expected: Floats
    elasticity: Floats
    scatter: Floats
    learned: Bools

    @classmethod
    def fit(
        cls,
        training: Training,
        end: Cut,
        n_records: float,
        rng: np.random.Generator,
        unused: Sequence[str] = (),
    ) -> Self:
        """For the `n_records` that follow `end`. Inputs whose names hold a word of `unused` are left out."""
        used = np.ones(training.inputs.shape[1], np.bool_)
        used[: len(COLUMNS)] = ~columns_with(*unused)
        used[len(COLUMNS) :][snapshot.COMMUNITY_COLUMNS] = "community" not in unused
        nets, slopes = _cross_fit(training, used, rng)
        sample, stretch = end.sample(np.empty(0, np.int64), _MOST_CONTROLS // 2, rng), training.stretch
        logits = _log_odds(nets, slopes, sample.inputs, sample.met)
        both = 1 if end.features.timeline.directed else 2
        recency = 0.6 ** np.arange(len(training.rates))[::-1]
        # Jeffreys' half a link keeps a kind that has not been seen from being impossible.
        lately = (recency @ training.rates * stretch + 0.5) / recency.sum()
        shifts, expected = np.zeros(2), np.zeros(2)
        for met in (0, 1):
            if (own := (sample.met == met) & ~sample.loop).any():
                weights = 1 / sample.draws[own]
                total = lately[met] * (n_records / stretch) ** training.elasticity[met]
                expected[met] = min(total, 0.99 * weights.sum())
                shifts[met] = _level(logits[own], weights, expected[met])
        expected /= both
        changes = np.diff(np.log(training.rates * stretch + 0.5), axis=0)
        scatter = np.sqrt(((changes**2).sum(0) + 0.1) / (len(changes) + 1) + 1 / (expected + 1))
        return cls(nets, slopes, shifts, expected, training.elasticity, scatter, training.rates.sum(0) > 0)

    def probability(self, end: Cut, source: Ints, target: Ints) -> Floats:
        keys, place = np.unique(pair_key(source, target), return_inverse=True)
        logits = self._logits(end, keys)[place]
        if not end.features.timeline.directed:
            keys, place = np.unique(pair_key(target, source), return_inverse=True)
            logits = (logits + self._logits(end, keys)[place]) / 2
        return expit(logits)

    def _logits(self, end: Cut, keys: Ints) -> Floats:
        batches = (
            _log_odds(self.nets, self.slopes, inputs, met) + self.shifts[met.astype(int)]
            for inputs, met in end.design(keys)
        )
        return np.concatenate([np.empty(0), *batches])


def _log_odds(nets: Ensemble, slopes: Floats, inputs: Matrix, met: Bools) -> Floats:
    """Up to the shift of each kind of pair."""
    return nets(inputs).clip(max=_SUREST) * slopes[met.astype(int)]


def _cross_fit(training: Training, used: Bools, rng: np.random.Generator) -> tuple[Ensemble, Floats]:
    """A net learns the luck of its own cuts and overrates its favourites. The other cuts show how much."""
    linked, offsets, n_folds = training.linked, training.offsets, min(len(training.rates), 2)
    nets, held_out = [], np.empty(len(linked))
    for fold in range(n_folds):
        own = training.cuts % n_folds == fold
        level = _level(offsets[own], np.ones(own.sum()), max(linked[own].sum(), 0.5))
        loss = logistic_loss(offsets[own, None].astype(np.float32), linked[own, None].astype(np.float32))
        x, worth = training.inputs[own, None], len(linked) * _WORTH
        nets.append(Perceptron.fit(x, loss, worth, rng, width=48, most_steps=400, intercept=level, used=used))
        held_out[~own] = nets[-1](training.inputs[~own])
    if n_folds == 1:
        return Ensemble(nets), np.ones(2)
    met = training.inputs[:, _MET] > 0
    return Ensemble(nets), np.array(
        [_slope(*(x[met == kind] for x in (held_out, offsets, linked, training.cuts))) for kind in (0, 1)]
    )


def _slope(logits: Floats, offsets: Floats, linked: Bools, cuts: Ints) -> float:
    """The factor on the log-odds that fits best with a free level at each cut, under a prior of 1 ± 0.2."""
    n_cuts = cuts.max(initial=0) + 1

    def loss(point: Floats) -> tuple[float, Floats]:
        scores = offsets + logits + point[0] * centred + point[1:][cuts]
        errors = expit(scores) - linked
        value = np.logaddexp(0, scores).sum() - scores @ linked + prior @ point**2 / 2
        return value, np.append(errors @ centred, np.bincount(cuts, errors, n_cuts)) + prior * point

    centred, prior = (
        logits - logits[linked].sum() / max(linked.sum(), 1),
        np.append(0.2**-2, np.full(n_cuts, 0.1)),
    )
    return float(
        1 + minimize(loss, np.zeros(n_cuts + 1), jac=True, method="L-BFGS-B", tol=1e-7).x[0].clip(-0.7, 0.3)
    )


def stretch_for(timeline: Timeline, n_records: float) -> int:
    """The number of records on which to learn about `n_records`: enough to learn from, with a past."""
    return int(np.clip(n_records, min(len(timeline) / 10, max(len(timeline) / 200, 300)), len(timeline) / 3))


def _windows(timeline: Timeline, stretch: int) -> list[tuple[int, int]]:
    """The positions between which the records of each cut's stretch lie, from the earliest cut."""
    n, time = len(timeline), timeline.time
    count = int(np.clip(_ENOUGH_CASES // stretch, 2, _MOST_CUTS))
    wanted = np.linspace(max(n - count * stretch, (n - stretch) // 2), n - stretch, count).astype(int)
    # Records at one time stay together.
    starts = np.unique(np.searchsorted(time, time[wanted]).clip(timeline.count_until(time[0])))
    return [(start, timeline.count_until(time[min(start + stretch, n) - 1])) for start in starts.tolist()]


def _among_first(n_nodes: int, keys: Ints) -> Ints:
    return keys[np.maximum(*pair_ends(keys)) < n_nodes]


def _kinds(keys: Ints, known: Ints) -> list[int]:
    """The numbers of new and of repeated links."""
    keys = keys[np.not_equal(*pair_ends(keys))]
    repeated = int(is_among(keys, known).sum())
    return [len(keys) - repeated, repeated]


def _level(logits: Floats, weights: Floats, total: float) -> float:
    """The shift under which the weighted probabilities add up to `total`."""

    def excess(shift: float) -> float:
        return expit(logits + shift) @ weights - total

    low, high = -60 - logits.max(), 60 - logits.min()
    return float(
        low if excess(low) >= 0 else high if excess(high) <= 0 else brentq(excess, low, high, xtol=1e-9)
    )
