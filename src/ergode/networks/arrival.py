"""Arrival order from the time of each node's first edge, and the same order under reshuffled times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from ergode.core.types import Bools, Floats, Ints


@dataclass(frozen=True)
class EdgeTimes:
    """When each distinct pair of nodes was first seen. Loops count: they show that a node is there.

    Attributes
    ----------
    n_nodes : int
    source, target : int32 arrays of shape (n_pairs,)
        The two ends, as positions among the nodes.
    time : int32 array of shape (n_pairs,)
        The first time of the pair, as a rank from 0; equal times have equal ranks.
    repeats : int32 array of shape (n_pairs,)
        How many records the pair has.
    """

    n_nodes: int
    source: Ints
    target: Ints
    time: Ints
    repeats: Ints

    def order(self, rng: np.random.Generator) -> tuple[Ints, Bools]:
        """Sort the nodes by the time of their first edge, with ties broken at random.

        Returns
        -------
        order : array of shape (n_nodes,)
            The nodes from first to last. Those without an edge come first.
        breaks : bool array of shape (n_nodes,)
            True at a place in the order whose node says nothing about how arrivals follow each other: it
            entered together with the one before, brought in by their edges, or that one has no known time.
        """
        return self._order(self.time, rng)

    def reshuffled_order(self, rng: np.random.Generator) -> tuple[Ints, Bools]:
        """`order` after exchanging the times at random among pairs with equally many records.

        A pair with many records tends to be seen early, so only pairs that are alike in this are
        exchangeable when time has nothing to do with communities.
        """
        pairs, starts = self._strata
        return self._order(_exchange(self.time, pairs, starts, rng.random(len(pairs))), rng)

    @cached_property
    def _strata(self) -> tuple[Ints, Ints]:
        stratum = 2 * self.repeats.astype(np.int64) + (self.source == self.target)
        pairs = np.argsort(stratum, kind="stable").astype(np.int32)
        return pairs, np.flatnonzero(np.diff(stratum[pairs], prepend=-1, append=-1))

    def _order(self, time: Ints, rng: np.random.Generator) -> tuple[Ints, Bools]:
        first, party = _entries(self.n_nodes, self.source, self.target, time)
        order = np.argsort(first.astype(np.int64) * self.n_nodes + rng.permutation(self.n_nodes))
        breaks = np.ones(self.n_nodes, np.bool_)
        breaks[1:] = (party[order[1:]] == party[order[:-1]]) | (first[order[:-1]] < 0)
        return order, breaks


@njit(cache=True, nogil=True)
def _exchange(time: Ints, pairs: Ints, starts: Ints, uniform: Floats) -> Ints:
    """Fisher-Yates within each stratum ``pairs[starts[s]:starts[s + 1]]``."""
    drawn = np.empty_like(time)
    for stratum in range(len(starts) - 1):
        low = starts[stratum]
        for i in range(low, starts[stratum + 1]):
            j = low + int(uniform[i] * (i - low + 1))
            drawn[i] = drawn[j]
            drawn[j] = time[pairs[i]]
    exchanged = np.empty_like(time)
    for i in range(len(pairs)):
        exchanged[pairs[i]] = drawn[i]
    return exchanged


@njit(cache=True, nogil=True)
def _entries(n_nodes: int, source: Ints, target: Ints, time: Ints) -> tuple[Ints, Ints]:
    """Each node's first time (-1 without an edge) and a representative of the party that it entered with.

    An edge between two new nodes joins their parties, unless each also met an older node at that time
    and would have appeared without the other.
    """
    never = np.iinfo(np.int32).max
    first = np.empty(n_nodes, np.int32)
    party = np.empty(n_nodes, np.int32)
    met_older = np.empty(n_nodes, np.bool_)
    for i in range(n_nodes):
        first[i], party[i], met_older[i] = never, i, False
    for e in range(len(time)):
        first[source[e]] = min(first[source[e]], time[e])
        first[target[e]] = min(first[target[e]], time[e])
    between_new = np.empty(len(time), np.int32)
    count = 0
    for e in range(len(time)):
        new_source, new_target = first[source[e]] == time[e], first[target[e]] == time[e]
        if new_source and new_target:
            between_new[count] = e
            count += 1
        elif new_source or new_target:
            met_older[source[e] if new_source else target[e]] = True
    for e in between_new[:count]:
        u, v = source[e], target[e]
        if not (met_older[u] and met_older[v]):
            # Union-find by splicing (Rem): a parent never has a higher number than its child.
            while party[u] != party[v]:
                if party[u] < party[v]:
                    u, v = v, u
                parent = party[u]
                party[u] = party[v]
                u = parent
    for i in range(n_nodes):
        party[i] = party[party[i]]
        if first[i] == never:
            first[i] = -1
    return first, party
