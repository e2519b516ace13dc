"""Candidate generation: the few pairs that are worth scoring when all would be too many."""

from functools import cached_property

import numpy as np

from ergode.core.columns.factorize import is_new
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.forecast.history.features import Features
from ergode.networks.forecast.history.state import N_PARTNERS
from ergode.networks.forecast.history.timeline import pair_ends, pair_key
from ergode.networks.summary import largest

# Up to these many targets of one source, and pairs in all, every one is scored.
_ALL_TARGETS, _ALL_PAIRS = 1_000, 400_000
_SOURCES_AT_ONCE = 1_000


class Candidates:
    """At the end of a timeline. Pairs are `pair_key`, sorted, without loops."""

    def __init__(self, features: Features) -> None:
        self._features = features

    @cached_property
    def known(self) -> Ints:
        """The directed pairs that have a record."""
        return self._features.timeline.pair_keys(both_ways=True)

    @cached_property
    def loops(self) -> bool:
        """Whether any node has linked to itself."""
        return bool(np.equal(*self._features.timeline.ends).any())

    @cached_property
    def _ranked(self) -> list[Ints]:
        """The sources and the targets from the most promising down."""
        pools = [self._features.pool(side) for side in (0, 1)]
        return [
            pool[np.argsort(-self._features.promise(side), kind="stable")] for side, pool in enumerate(pools)
        ]

    def n_possible(self, new_only: bool) -> int:
        """How many pairs could link, among the nodes that have a record."""
        timeline = self._features.timeline
        n_nodes = int(timeline.ends.max()) + 1
        count = n_nodes * (n_nodes - 1)
        if timeline.bipartite:
            count = len(self._features.pool(0)) * len(self._features.pool(1))
        return (count - len(self.known) if new_only else count) // (2 - timeline.directed)

    def partners(self, node: int, count: int, side: int) -> Ints:
        """Nodes of one side: the node's earlier partners, those near it, and the most popular ones."""
        popular, width = self._ranked[side], 200 + 3 * count
        if len(popular) <= max(_ALL_TARGETS, 3 * width):
            return np.sort(popular[popular != node])
        low, high = np.searchsorted(self.known, [node << 32, node + 1 << 32])
        old = np.append(self.known[low:high][:_ALL_TARGETS], self._near(np.array([node]), np.array([width])))
        found = np.unique(np.append(pair_ends(old)[1], popular[: width + min(high - low, width)]))
        return found[found != node]

    def pairs(self, count: int, new_only: bool) -> Ints:
        """The pairs that have met, either way, and for the most promising sources their likely strangers."""
        sources, targets = self._ranked
        budget = max(_ALL_PAIRS, 50 * count)
        if len(sources) * len(targets) <= budget:
            parts = [pair_key(sources[:, None], targets).ravel()]
        else:
            # The r-th source gets a number of strangers that falls as 1 / √r.
            sources = sources[: budget // 50]
            shares = 1 / np.sqrt(np.arange(len(sources)) + 5)
            widths = (budget / 2 * shares / shares.sum()).astype(int).clip(1, len(targets))
            popular = targets[np.arange(widths.sum()) - (widths.cumsum() - widths).repeat(widths)]
            parts = [pair_key(sources.repeat(widths), popular), self._recent(budget // 4)]
            for low in range(0, len(sources), _SOURCES_AT_ONCE):
                parts.append(self._near(*(each[low : low + _SOURCES_AT_ONCE] for each in (sources, widths))))
        source, target = pair_ends(np.concatenate(parts))
        if not self._features.timeline.directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        keys = np.sort(pair_key(source, target)[source != target])
        keys = keys[is_new(keys)]
        return keys[~is_among(keys, self.known)] if new_only else keys

    def _recent(self, count: int) -> Ints:
        """The pairs with the highest decayed counts, in both directions."""
        features = self._features
        links = features.history.links[1 : features.history.totals[0]["n_pairs"] + 1]
        ages = (features.timeline.time[-1] - links["last"]) / features.scales[-2]
        best = largest((links["decayed"][..., -2] / (1 + ages)).sum(1), count)
        ends = links["source"][best]
        source, target = ends.ravel(), ends[:, ::-1].ravel()
        if features.timeline.bipartite:
            return pair_key(source, target)[links["total"][best].ravel() > 0]
        return pair_key(source, target)

    def _near(self, sources: Ints, widths: Ints) -> Ints:
        """Each source's latest partners, and the `widths` nodes to which most paths lead from those."""
        first, weights = self._step(pair_key(np.arange(len(sources)), sources), np.ones(len(sources)))
        keys, weights = self._step(first, weights)
        if self._features.timeline.bipartite:
            keys, weights = self._step(*_best(keys, weights, np.full(len(sources), N_PARTNERS)))
        owner, target = pair_ends(np.append(first, _best(keys, weights, widths + N_PARTNERS)[0]))
        return pair_key(sources[owner], target)

    def _step(self, keys: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """Move each (owner, node) on to the node's latest partners, and add up the paths that meet."""
        history, (owner, node) = self._features.history, pair_ends(keys)
        row, rank = np.nonzero(np.arange(N_PARTNERS) < history.nodes["n_partners"][node, None])
        keys, place = np.unique(pair_key(owner[row], history.partners[node[row], rank]), return_inverse=True)
        return keys, np.bincount(place, weights[row] / np.sqrt(rank + 4), len(keys)).astype(np.float64)


def _best(keys: Ints, weights: Floats, counts: Ints) -> tuple[Ints, Floats]:
    """The heaviest ``counts[owner]`` of each owner's sorted keys."""
    owner = keys >> 32
    order = np.argsort(owner + 1 / (1 + weights), kind="stable")
    kept = order[np.arange(len(keys)) - np.searchsorted(owner, np.arange(len(counts)))[owner] < counts[owner]]
    return keys[kept], weights[kept]


def is_among(keys: Ints, ordered: Ints) -> Bools:
    """``np.isin`` where the second array is sorted, without sorting it again."""
    return np.searchsorted(ordered, keys, "right") > np.searchsorted(ordered, keys)
