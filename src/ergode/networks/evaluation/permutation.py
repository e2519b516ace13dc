"""A stratified permutation of the edges' times, and the order of first appearance that it gives.

Only each node's first edges matter. So the early times are dealt to a random set of edges, and late ones only
to the edges of the nodes that those leave unseen. The law is that of dealing out all the times.
"""

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.graph.arrival import EdgeTimes


class Exchange:
    """Exchanges times among pairs with equally many records, which form a stratum.

    A pair with many records tends to be seen early, so only pairs that are alike in this are exchangeable
    when time has nothing to do with communities. `share` of the times count as early; any value is exact.
    """

    def __init__(self, times: EdgeTimes, share: float) -> None:
        source, target, time = times.source, times.target, times.time
        stratum = 2 * times.repeats + (source == target)
        if stratum.min() < stratum.max():
            pairs = np.argsort(stratum, kind="stable")
            source, target, time, stratum = source[pairs], target[pairs], time[pairs], stratum[pairs]
        self._n_nodes, self._source, self._target = times.n_nodes, source, target
        self._starts = np.r_[0, np.flatnonzero(stratum[1:] != stratum[:-1]) + 1, len(time)]
        early = time <= np.quantile(time[:: len(time) // 100_000 + 1], share)
        self._early_times, self._late_times = time[early], time[~early]
        early_starts = np.searchsorted(np.flatnonzero(early), self._starts)
        self._n_early, self._late_starts = np.diff(early_starts), self._starts - early_starts

    def order(self, rng: np.random.Generator, untied: bool = False) -> tuple[Ints, Bools]:
        """`EdgeTimes.order` after one exchange. With `untied`, every step within a tie is a break too."""
        early = _subset(self._starts, self._n_early, rng.random(len(self._early_times)))
        source, target, seen = *np.empty((2, len(early) + 1), np.int32), np.zeros(self._n_nodes, np.bool_)
        ends = self._source, self._target, self._starts
        n_late = _gather(*ends, early, seen, source, target)
        late = _subset(self._late_starts, n_late, rng.random(n_late.sum()))
        time = np.concatenate([self._early_times, self._late_times[late]])
        _shuffle(time, np.concatenate([self._n_early, n_late]), rng.random(len(time)))
        dealt = EdgeTimes(self._n_nodes, source[: len(time)], target[: len(time)], time, np.ones_like(time))
        order, breaks = dealt.order(rng)
        return order, with_ties(breaks, dealt.first_times()[order]) if untied else breaks


def permuted(values: Ints, rng: np.random.Generator) -> Ints:
    """``rng.permutation(values)``, in a third of its time."""
    _shuffle(values := values.astype(np.int32), np.array([len(values)]), rng.random(len(values)))
    return values


def with_ties(breaks: Bools, first_times: Ints) -> Bools:
    """`breaks`, and the places whose node has the time of the one before."""
    return breaks | np.append(True, first_times[1:] == first_times[:-1])


def cheapest_share(degrees: Ints) -> float:
    """The share of early times with which the fewest edges need a time."""
    values, counts = np.unique(degrees[degrees > 0], return_counts=True)
    shares = np.linspace(0.02, 1, 50)
    unseen = (1 - shares[:, None]) ** (values - 1) @ (values * counts / degrees.sum())
    return float(shares[(shares + (1 - shares) * unseen * (2 - unseen)).argmin()])


@njit(cache=True, nogil=True)
def _subset(starts: Ints, counts: Ints, uniform: Floats) -> Bools:
    """Floyd's draw of ``counts[s]`` places from ``starts[s]`` up to ``starts[s + 1]``."""
    chosen, used = np.zeros(starts[-1], np.bool_), 0
    for stratum in range(len(counts)):
        low, high = starts[stratum], starts[stratum + 1]
        for last in range(high - counts[stratum], high):
            place = low + int(uniform[used] * (last - low + 1))
            chosen[last] = chosen[place]
            chosen[place] = True
            used += 1
    return chosen


@njit(cache=True, nogil=True)
def _gather(
    source: Ints, target: Ints, starts: Ints, early: Bools, seen: Bools, sources: Ints, targets: Ints
) -> Ints:
    """Copy the early edges, then those with an end that they leave unseen; count the latter by stratum."""
    count = 0
    for e in range(len(early)):
        sources[count], targets[count] = source[e], target[e]
        count += early[e]
    for e in range(count):
        seen[np.uint32(sources[e])] = seen[np.uint32(targets[e])] = True
    n_late = np.empty(len(starts) - 1, np.int64)
    for stratum in range(len(n_late)):
        before = count
        for e in range(np.uint64(starts[stratum]), np.uint64(starts[stratum + 1])):
            sources[count], targets[count] = source[e], target[e]
            count += not (seen[np.uint32(source[e])] & seen[np.uint32(target[e])])
        n_late[stratum] = count - before
    return n_late


@njit(cache=True, nogil=True)
def _shuffle(values: Ints, lengths: Ints, uniform: Floats) -> None:
    """Fisher-Yates within each run of `lengths`."""
    low = 0
    for length in lengths:
        for i in range(low, low + length):
            j = low + int(uniform[i] * (i - low + 1))
            values[i], values[j] = values[j], values[i]
        low += length
