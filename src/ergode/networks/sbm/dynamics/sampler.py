"""The posterior of the transition matrix given each node's evidence, by Markov chain Monte Carlo.

In stretch t, community b follows a with probability A[a, b] w[t, b] / Z[t, a]. The affinities A hold the
succession, and the weights w give the chain the shares of that stretch. The sampler draws in turn the labels
(Gibbs), the order within each batch of ties (Metropolis, by exchanging two adjacent segments, which keeps
runs whole), and A (Gibbs, with a gamma variable for each normaliser Z).

Off the diagonal A is exponential with mean 1. On it, the communities share a mean that is learnt.

Ties make these steps slow in two ways. They never reverse a cycle among the communities, so a further move
proposes to reverse time. And a long sequence affords too few of them to forget the start. So long runs on
the first arrivals supply the starts of several short runs on all, whose spread shrinks only as far as they
converge.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.runtime.threads import checkpoint
from ergode.core.types import Bools, Floats, Ints

# Orders within ties change slowly, so they get several sweeps for each draw of the matrix.
_SWEEPS_WITH_TIES = 4
# The number of draws lies in this range, as a budget of operations allows.
_FEWEST_DRAWS, _MOST_DRAWS, _BUDGET = 80, 500, 2e8
# Among three or more communities a run can settle on the wrong cycle, so several are pooled.
_STARTS_FOR_CYCLES = 4
# A reversal is proposed after so many draws, and judged on so many orders of each batch.
_BETWEEN_REVERSALS, _ORDERS = 100, 16
# A long run takes this many arrivals, or this many for each community.
_PILOT, _PILOT_A_COMMUNITY = 2_000, 100
# The number of short runs, and the draws that each discards and then keeps.
_RUNS, _RUN_DRAWS = 8, 12
# Rounds of sweeps in which the orders adapt to a matrix that they were not drawn with.
_ADAPTATION = 4
_SURE = 1 - 1e-4


class Arrivals(NamedTuple):
    """What the sampler conditions on.

    Attributes
    ----------
    evidence : float32 array of shape (n, k)
        The likelihood of each node's links in each community, with rows that sum to 1.
    stretch : array of shape (n,)
        Each place's row of the shares.
    breaks : bool array of shape (n,)
        Where a label is drawn from the shares. Within a batch, only its first place may be one.
    batches : array of shape (n_batches, 2)
        The first place and the end of each run of places whose order is unknown.
    """

    evidence: Floats
    stretch: Ints
    breaks: Bools
    batches: Ints

    def head(self, count: int) -> "Arrivals":
        """The first `count` arrivals, and the rest of the last one's batch."""
        batches = self.batches[self.batches[:, 0] < count]
        end = batches[:, 1].max(initial=count)
        return Arrivals(self.evidence[:end], self.stretch[:end], self.breaks[:end], batches)


class _Laws(NamedTuple):
    """A, w, 1 / Z and the law after a break."""

    affinity: Floats
    weights: Floats
    scale: Floats
    shares: Floats


class Posterior(NamedTuple):
    """The mean and standard deviation of the transition matrix at the overall shares, its mean at the last
    stretch's, and the standard deviation of the share of repeats."""

    transition: Floats
    transition_sd: Floats
    latest: Floats
    stay_sd: float


def sample_posterior(
    arrivals: Arrivals, shares: Floats, overall: Floats, rng: np.random.Generator
) -> Posterior:
    """`shares` has a row for each stretch. With one row, the chain's own law decides the shares."""
    n, k = arrivals.evidence.shape
    pilot, tied = max(_PILOT, _PILOT_A_COMMUNITY * k), len(arrivals.batches) > 0
    staged, cycles = tied and n > 2 * pilot, tied and k > 2
    head = arrivals.head(pilot) if staged else arrivals
    work = _Chain(head, shares, overall, rng).work
    n_draws = int(np.clip(_BUDGET / work, _FEWEST_DRAWS, _MOST_DRAWS))
    n_starts = _STARTS_FOR_CYCLES if cycles and n_draws >= _MOST_DRAWS / 2 else 1

    def long_runs() -> Iterator[_Chain]:
        for _ in range(n_starts):
            chain = _Chain(head, shares, overall, rng)
            for draw in range(-n_draws // (2 if n_starts > 1 else 4), n_draws):
                if cycles and draw % _BETWEEN_REVERSALS == 0:
                    chain.propose_reversal()
                chain.step()
                if draw >= 0:
                    yield chain

    def short_runs() -> Iterator[_Chain]:
        whole, spacing = _Chain(arrivals, shares, overall, rng), n_starts * n_draws // _RUNS
        for start in islice(long_runs(), spacing - 1, None, spacing):
            whole.adopt(start.affinity, start.weights)
            if cycles:
                whole.propose_reversal()
            for draw in range(-_RUN_DRAWS, _RUN_DRAWS):
                whole.step()
                if draw >= 0:
                    yield whole

    sums, stays = np.zeros((3, k, k)), []
    for state in short_runs() if staged else long_runs():
        latest, transition = state.transition(-2), state.transition(-1)
        sums += transition, transition**2, latest
        stays.append(overall @ transition.diagonal())
    mean, square, latest = sums / len(stays)
    return Posterior(mean, np.sqrt((square - mean**2).clip(0)), latest, float(np.std(stays)))


class _Chain:
    """The state of the sampler: A and w, and the node and the label at each place.

    The last row of `shares` and of `weights` is for the overall shares.
    """

    def __init__(self, arrivals: Arrivals, shares: Floats, overall: Floats, rng: np.random.Generator) -> None:
        (n, k), self.arrivals, self.rng = arrivals.evidence.shape, arrivals, rng
        self.shares, self.drifts = np.vstack([shares, overall]), len(shares) > 1
        self.affinity: Floats = np.ones((k, k))
        self.weights, self.rate = self.shares.copy(), 1.0
        self.nodes, self.labels = np.arange(n), (arrivals.evidence * overall.astype(np.float32)).argmax(1)
        self.doubtful = arrivals.evidence.max(1) < _SURE
        self.sweeps = _SWEEPS_WITH_TIES if len(arrivals.batches) else 1
        self.work = self.sweeps * (k * self.doubtful.sum() + 20 * n) + k * k * (20 + len(self.shares) / 10)

    def transition(self, stretch: int) -> Floats:
        return self.affinity * self.weights[stretch] / (self.affinity @ self.weights[stretch])[:, None]

    @property
    def laws(self) -> _Laws:
        return _Laws(self.affinity, self.weights, 1 / (self.weights @ self.affinity.T), self.shares)

    def sweep(self, arrivals: Arrivals, laws: _Laws) -> tuple[Floats, Floats]:
        """Redraw the labels and the orders; count the steps by their labels, and by stretch and origin."""
        checkpoint()
        counts = np.zeros(self.affinity.shape), np.zeros(self.shares.shape)
        _sweep(arrivals, laws, self.doubtful, self.sweeps, self.nodes, self.labels, self.rng, *counts)
        return counts

    def step(self) -> None:
        rng, k, laws = self.rng, len(self.affinity), self.laws
        moves, departures = self.sweep(self.arrivals, laws)
        rates = np.ones((k, k)) + (self.rate - 1) * np.eye(k)
        exposure = (rng.standard_gamma(departures) * laws.scale).T @ self.weights
        self.affinity = rng.standard_gamma(1 + moves) / (rates + exposure)
        # The data say nothing of a row's scale, which would otherwise wander slowly.
        self.affinity *= (rng.standard_gamma(k, k) / (self.affinity * rates).sum(1))[:, None]
        self.rate = rng.standard_gamma(1 + k) / (1 + self.affinity.trace())
        self.weights = stationary_weights(self.affinity, self.shares, self.weights, 10 * self.drifts)

    def adopt(self, affinity: Floats, weights: Floats) -> None:
        self.affinity, self.weights = affinity, weights
        laws = self.laws
        for _ in range(_ADAPTATION):
            self.sweep(self.arrivals, laws)

    def propose_reversal(self) -> None:
        """Take the chain or its time reversal, by the likelihood of each two neighbouring batches.

        A batch on its own is as likely under either, with its order reversed. So orders are drawn for the
        batches apart, and the odds are those of the steps from one's last label to the next one's first,
        against the steps the other way.
        """
        arrivals, laws, n = self.arrivals, self.laws, len(self.labels)
        low, high = arrivals.batches.T
        inside = np.bincount(low + 1, minlength=n + 1) - np.bincount(high, minlength=n + 1)
        starts = inside.cumsum()[:n] == 0
        first, apart = np.flatnonzero(starts), arrivals._replace(breaks=arrivals.breaks | starts)
        last, heads, tails = np.append(first[1:], n) - 1, [], []
        for _ in range(_ORDERS):
            self.sweep(apart, laws)
            heads.append(self.labels[first])
            tails.append(self.labels[last])
        later = np.flatnonzero(~arrivals.breaks[first[1:]]) + 1
        stretch, head = arrivals.stretch[first[later]], np.array(heads)

        def log_likelihood(leaving: Ints, entering: Ints) -> float:
            after = head[:, entering]
            gain = laws.weights[stretch, after] / laws.shares[stretch, after]
            steps = (
                (laws.affinity[tail[leaving], after] * gain).sum(0) * laws.scale[stretch, tail[leaving]]
                for tail in tails
            )
            return float(np.log(sum(steps)).sum())

        affinity, weights = self.affinity, self.weights
        if log_likelihood(later, later - 1) - log_likelihood(later - 1, later) > self.rng.logistic():
            mirror = (first + last).repeat(last - first + 1) - np.arange(n)
            self.nodes, self.labels = self.nodes[mirror], self.labels[mirror]
            affinity = (self.shares[-1, :, None] * self.transition(-1)).T / weights[-1]
            affinity = np.ascontiguousarray(affinity / affinity.mean(1, keepdims=True))
            weights = stationary_weights(affinity, self.shares, weights, 30 * self.drifts)
        self.adopt(affinity, weights)


def stationary_weights(affinity: Floats, shares: Floats, weights: Floats, steps: int) -> Floats:
    """Sinkhorn's steps from `weights` towards those that make each row of `shares` stationary."""
    for _ in range(steps):
        weights = shares / ((shares / (weights @ affinity.T)) @ affinity)
    return weights


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    arrivals: Arrivals,
    laws: _Laws,
    doubtful: Bools,
    sweeps: int,
    nodes: Ints,
    labels: Ints,
    rng: np.random.Generator,
    moves: Floats,
    departures: Floats,
) -> None:
    """Redraw the node and the label at each place, then count the steps by labels and by stretch."""
    evidence, stretch, breaks, batches = arrivals
    affinity, weights, scale, shares = laws
    n, k = evidence.shape

    def enters(place: int, a: int, b: int) -> float:
        """The probability of label b at `place` after label a."""
        if place == n:
            return 1.0
        t = stretch[place]
        return shares[t, b] if breaks[place] else affinity[a, b] * weights[t, b] * scale[t, a]

    cumulative, spare = np.empty(k), np.empty((2, n), np.int64)
    for _ in range(sweeps):
        for i in range(n):
            if doubtful[nodes[i]]:
                total, before, after = 0.0, labels[i - 1], labels[min(i + 1, n - 1)]
                for b in range(k):
                    total += evidence[nodes[i], b] * enters(i, before, b) * enters(i + 1, b, after)
                    cumulative[b] = total
                total, b = total * rng.random(), 0
                while b < k - 1 and cumulative[b] <= total:
                    b += 1
                labels[i] = b
        for batch in range(len(batches)):
            low, size = batches[batch, 0], batches[batch, 1] - batches[batch, 0]
            for _ in range(size):
                # The three cuts are the first digits of one uniform number, in base size + 1.
                uniform = rng.random() * (size + 1)
                x, y, z = int(uniform), int(uniform * (size + 1)), int(uniform * (size + 1) ** 2)
                y, z = y - x * (size + 1), z - y * (size + 1)
                start, stop = low + min(x, y, z), low + max(x, y, z)
                middle = 3 * low + x + y + z - start - stop
                if not start < middle < stop:
                    continue
                before, after = labels[start - 1], labels[min(stop, n - 1)]
                one, one_end, two, two_end = (
                    labels[start],
                    labels[middle - 1],
                    labels[middle],
                    labels[stop - 1],
                )
                old = enters(start, before, one) * enters(middle, one_end, two) * enters(stop, two_end, after)
                new = enters(start, before, two) * enters(middle, two_end, one) * enters(stop, one_end, after)
                if new >= old or rng.random() * old < new:
                    for i in range(start, stop):
                        to = i + stop - middle if i < middle else i + start - middle
                        spare[0, to], spare[1, to] = nodes[i], labels[i]
                    for i in range(start, stop):
                        nodes[i], labels[i] = spare[0, i], spare[1, i]
    for i in range(1, n):
        if not breaks[i]:
            moves[labels[i - 1], labels[i]] += 1
            departures[stretch[i], labels[i - 1]] += 1
