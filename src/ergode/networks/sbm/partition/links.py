"""The records of a graph as layers of weighted links, for a degree-corrected Poisson quasi-likelihood.

Positive and negative links are separate layers. An undirected layer is one channel, and a directed layer is
two, outgoing and incoming, each the mirror of the other. A bipartite graph is a directed one with two sides.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from ergode.core.types import Floats, Ints
from ergode.networks.graph.events import Events
from ergode.networks.graph.growing import GrowingGraph

# What a fit uses beside the bare links, unless it is told to ignore it.
FEATURES = ("direction", "repeats", "weights", "signs", "sides", "age")
# What holds for all but this share of the pairs tells nothing: a few stray repeats, or links back in time.
_STRAY = 0.01
# The Poisson law lets pairs repeat and nodes link to themselves. Trusting a nearly complete graph for more
# than five times its weights would turn that misfit into communities.
LEAST_DISPERSION = 0.2


class Slots(NamedTuple):
    """Compressed rows of weighted links. Each link has a slot at both its ends, in mirrored channels."""

    indptr: Ints
    others: Ints
    channels: Ints
    weights: Floats


@dataclass(frozen=True)
class Links:
    """All that the search knows of the nodes that have links.

    Without communities, node i expects of j the weight
    ``strength[i, c] * affinity[c, era[i], era[j]] * strength[j, mirror[c]]`` in channel c.

    Attributes
    ----------
    adjacency : csr_array
        The simple graph of the positive links, over all the nodes of the graph.
    nodes : int array of shape (n,)
        The places in the graph of the nodes that have links. All arrays below follow them.
    mirror, signs : arrays of shape (n_channels,)
    strength : array of shape (n, n_channels)
    sides : int array of shape (n,)
        0 or 1 in a bipartite graph, and otherwise 0.
    traits : int array of shape (n, n_attributes)
        The class of each node by each attribute, numbered on from one attribute to the next; -1 if unknown.
    known : int array of shape (n,)
        The label that the user gave, or -1.
    worth : float
        How many independent links a unit of weight is worth.
    used : tuple of str
        Which of `FEATURES` the data have and the fit uses.
    """

    adjacency: csr_array
    nodes: Ints
    slots: Slots
    mirror: Ints
    signs: Floats
    strength: Floats
    sides: Ints
    era: Ints
    affinity: Floats
    traits: Ints
    known: Ints
    worth: float
    used: tuple[str, ...]

    @classmethod
    def of(cls, graph: GrowingGraph, ignore: Collection[str] = ()) -> Self:
        if not graph.has_details:
            return cls.simple(graph.adjacency)
        events, n = graph.events, graph.n_nodes
        values = _values(events, ignore)
        kept = (events.source_index != events.target_index) & (values != 0)
        source, target, values = events.source_index[kept], events.target_index[kept], values[kept]
        sided = events.directed and "sides" not in ignore and events.bipartite
        directed = events.directed and "direction" not in ignore and not events.bipartite
        # Links that all point back in the order, or all forwards, only repeat what the order says.
        directed = directed and len(source) > 0 and _STRAY < (source > target).mean() < 1 - _STRAY
        if not (directed or sided):
            source, target = np.minimum(source, target), np.maximum(source, target)
        totals = csr_array((values, (source, target)), (n, n))
        if "repeats" in ignore:
            totals.data /= csr_array((np.ones(len(values)), (source, target)), (n, n)).data
        totals.eliminate_zeros()
        weighted = events.weight is not None and "weights" not in ignore
        found = {"direction": directed, "signs": bool((totals.data < 0).any()), "sides": sided}
        found["weights" if weighted else "repeats"] = _compress(totals.data)
        used = tuple(name for name in FEATURES if found.get(name))
        if not used and totals.nnz == graph.n_edges:
            return cls.simple(graph.adjacency)
        layers = (
            [(1.0, totals.maximum(0)), (-1.0, (-totals).maximum(0))] if found["signs"] else [(1.0, totals)]
        )
        return cls._layered([(sign, layer) for sign, layer in layers if layer.nnz], n, used)

    @classmethod
    def simple(cls, adjacency: csr_array) -> Self:
        """The links of an undirected graph without weights."""
        size, degrees = adjacency.nnz, np.diff(adjacency.indptr).astype(np.float64)
        slots = Slots(
            adjacency.indptr, adjacency.indices, np.zeros(size, np.uint8), np.ones(size, np.float32)
        )
        dispersion = _dispersion(adjacency, degrees)
        return cls._linked(adjacency, slots, np.array([0]), np.ones(1), degrees[:, None], dispersion, ())

    @classmethod
    def _layered(cls, layers: list[tuple[float, csr_array]], n: int, used: tuple[str, ...]) -> Self:
        paired = "direction" in used or "sides" in used
        both = [layer + layer.T for _, layer in layers]
        channels = [part for _, layer in layers for part in (layer, layer.T.tocsr())] if paired else both
        if not channels:
            return cls.simple(csr_array((n, n)))
        joined, index = hstack(channels, format="csr"), np.arange(len(channels))
        slots = Slots(
            joined.indptr.astype(np.int32),
            (joined.indices % n).astype(np.int32),
            (joined.indices // n).astype(np.uint8),
            joined.data.astype(np.float32),
        )
        positive = both[0] if layers[0][0] > 0 else csr_array((n, n))
        positive.sort_indices()
        pattern = positive.indices.astype(np.int32), positive.indptr.astype(np.int32)
        strength = np.column_stack([channel.sum(1) for channel in channels])
        # Over pairs, since a link and its answer are seldom independent. With two signs, a pair that is sure
        # to be linked is still unsure of its layer.
        pairs = sum(both[1:], both[0])
        dispersion = _dispersion(pairs, strength.sum(1) * (len(layers) == 1))
        linked, sources = (int(np.count_nonzero(part.sum(1))) for part in (strength, strength[:, ::2]))
        possible = 2 * sources * (linked - sources) if "sides" in used else linked * (linked - 1)
        dispersion = max(dispersion, _dispersion_of_gaps(pairs, possible))
        if "direction" in used and len(layers) == 1:
            # Likewise of its direction, as where every team plays every other.
            dispersion = max(dispersion, _dispersion_of_direction(layers[0][1]))
        return cls._linked(
            csr_array((np.ones(positive.nnz), *pattern), (n, n)),
            slots,
            index ^ 1 if paired else index,
            np.repeat([sign for sign, _ in layers], 1 + paired),
            strength,
            dispersion,
            used,
        )

    @classmethod
    def _linked(
        cls,
        adjacency: csr_array,
        slots: Slots,
        mirror: Ints,
        signs: Floats,
        strength: Floats,
        dispersion: float,
        used: tuple[str, ...],
    ) -> Self:
        """Leave out the nodes without links."""
        linked = np.diff(slots.indptr) > 0
        nodes = np.flatnonzero(linked)
        if not linked.all():
            places = linked.cumsum(dtype=np.int32) - np.int32(1)
            indptr = np.append(slots.indptr[nodes], slots.indptr[-1])
            slots, strength = slots._replace(indptr=indptr, others=places[slots.others]), strength[nodes]
        zeros = np.zeros(len(nodes), np.int32)
        sides = (strength[:, 1::2].sum(1) > 0).astype(np.int32) if "sides" in used else zeros
        affinity = 1 / strength.sum(0).clip(1e-300)[:, None, None]
        details = np.empty((len(nodes), 0), np.int32), zeros - 1, 1 / dispersion, used
        return cls(adjacency, nodes, slots, mirror, signs, strength, sides, zeros, affinity, *details)

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @cached_property
    def mass(self) -> Floats:
        """The weight of each node's label in the prior on partitions.

        A node whose links are worth less than one says little of its label, which then integrates out.
        """
        return np.minimum(self.worth * self.strength.sum(1), 1)

    @cached_property
    def trait_ranges(self) -> list[slice]:
        return trait_ranges(self.traits)

    def with_nodes(self, traits: Ints, known: Ints) -> Self:
        """With attributes and known labels, both given for all the nodes of the graph."""
        return replace(self, traits=np.ascontiguousarray(traits[self.nodes]), known=known[self.nodes])


def trait_ranges(traits: Ints) -> list[slice]:
    """The classes of each attribute."""
    ends = np.maximum.accumulate(traits.max(0, initial=-1) + 1).tolist()
    return [slice(*pair) for pair in zip([0, *ends], ends, strict=False) if pair[0] < pair[1]]


def _values(events: Events, ignore: Collection[str]) -> Floats:
    """The weight of each record. One without a weight counts as a typical one."""
    if events.weight is None or not (given := np.isfinite(events.weight)).any():
        return np.ones(len(events))
    values = events.weight.astype(np.float64)
    if not given.all():
        values[~given] = np.median(np.abs(values[given]))
    if "weights" in ignore:
        values = np.sign(values)
    values /= np.abs(values).max() or 1
    return np.abs(values) if "signs" in ignore else values


def _compress(totals: Floats) -> bool:
    """Replace each total by log₂(1 + total / unit), with its sign, and say whether their sizes differ.

    Raw totals would let the few closest pairs decide. The unit is the lower quartile, which is 1 for most
    counts and makes the result the same in any units.
    """
    sizes = np.abs(totals)
    unit = np.quantile(sizes, 0.25, method="lower") if len(sizes) else 1.0
    varied = bool(np.count_nonzero(np.abs(sizes - unit) > 1e-9 * unit) > _STRAY * len(sizes))
    totals[:] = np.sign(totals) * (np.log2(1 + sizes / unit).clip(1e-12, 1e3) if varied else 1)
    return varied


def _dispersion(pairs: csr_array, strength: Floats) -> float:
    """The variance of a pair's weight over its mean, without communities: 1 for Poisson counts."""
    if pairs.nnz == 0:
        return 1.0
    total, squares = pairs.data.sum(), pairs.data @ pairs.data
    return float(max(squares - strength @ (pairs @ strength) / total, LEAST_DISPERSION * squares) / total)


def _dispersion_of_direction(links: csr_array) -> float:
    """The same for a link's weight less that of its answer: 1 if a fair coin directs each single link."""
    net, total = links - links.T, links.data.sum()
    return float((net.data @ net.data / 2 - links.sum(1) @ (net @ links.sum(0)) / total) / total)


def _dispersion_of_gaps(pairs: csr_array, possible: int) -> float:
    """The dispersion, up to 1, at which a pair without a link is as surprising as its share makes it.

    The variance of a dense graph is small, but trusting it would make communities of a few missing links.
    """
    if pairs.nnz == possible:
        return 0.0
    return float(min(pairs.data.sum() / possible / -np.log1p(-pairs.nnz / possible), 1))
