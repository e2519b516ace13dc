"""A partition with its sufficient statistics, and its integrated likelihood.

The weight between blocks r and s is Poisson with mean ω[r, s] times what the degrees alone expect. The rates
within blocks share one gamma prior, and those between blocks another. Where both priors are points, this is
the degree-corrected planted partition model (Zhang and Peixoto, 2020).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln, logsumexp

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints
from ergode.networks.sbm.partition.links import LEAST_DISPERSION, Links, Slots
from ergode.networks.sbm.partition.rates import SHAPES, Prior, integrate

# Tables of blocks are dense, so this bounds the memory of each at 32 MB a channel.
MOST_BLOCKS = 2_048
# The concentrations of an attribute's law in a block around its law overall. The last ignores the blocks.
_CONCENTRATIONS = np.array([0.25, 1, 4, 16, 64, 256, 1e7])


@dataclass(frozen=True)
class Table:
    """Blocks numbered from 0, none of them empty.

    Attributes
    ----------
    labels : int32 array of shape (n,)
    edges : array of shape (n_channels, k, k)
        The weight of the slots from each block to each.
    totals : array of shape (n_channels, k, n_eras)
        The strength of each block's nodes of each era.
    planted : bool
        Whether all blocks have one rate within and one between.
    """

    links: Links
    labels: Ints
    edges: Floats
    totals: Floats
    planted: bool

    @classmethod
    def of(cls, links: Links, labels: Ints, planted: bool = False) -> Self:
        """Count a partition, whose labels keep their order but lose their gaps."""
        labels = without_gaps(labels)
        k = int(labels.max()) + 1
        edges, eras = np.zeros((len(links.mirror), k, k)), links.affinity.shape[1]
        count_slots(links.slots, labels, edges)
        cells = labels.astype(np.intp) * eras + links.era
        totals = np.array([np.bincount(cells, column, k * eras) for column in links.strength.T], np.float64)
        return cls(links, labels, edges, totals.reshape(-1, k, eras), planted)

    def joined(self, into: Ints) -> Self:
        """The partition in which block r has become part of block ``into[r]``."""
        into, k = into.astype(np.int32), int(into.max()) + 1
        edges, totals = (
            np.zeros((len(self.edges), k, k)),
            np.zeros((len(self.edges), k, self.totals.shape[2])),
        )
        _join(self.edges, self.totals, into, edges, totals)
        return type(self)(self.links, into.take(self.labels), edges, totals, self.planted)

    def with_union(self, first: int, second: int) -> Self:
        """The partition in which these two blocks are one."""
        into = np.arange(self.k)
        into[second] = first
        return self.joined(without_gaps(into))

    @property
    def k(self) -> int:
        return self.edges.shape[1]

    @cached_property
    def sizes(self) -> Floats:
        return np.bincount(self.labels, minlength=self.k).astype(np.float64)

    @cached_property
    def masses(self) -> Floats:
        return np.bincount(self.labels, self.links.mass, self.k) * 1.0

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        links, (n_channels, k, n_eras) = self.links, self.totals.shape
        moments = np.zeros((n_channels, n_eras, k)), np.empty(self.edges.shape), np.zeros(self.edges.shape)
        _fill_moments(self.edges, self.totals, links.mirror, links.affinity, links.worth, *moments)
        return moments

    @property
    def field(self) -> Floats:
        """For each channel, era and block, what a node of that era and of strength 1 expects of the block."""
        return self._moments[0]

    @property
    def observed(self) -> Floats:
        """`edges` in independent links."""
        return self._moments[1]

    @property
    def expected(self) -> Floats:
        """What the degrees and ages alone expect of `observed`."""
        return self._moments[2]

    @cached_property
    def _integrated(self) -> tuple[Prior, float]:
        prior = Prior(np.ones((len(self.edges), 2)), np.empty((len(self.edges), 2)))
        shapes = SHAPES[-1:] if self.planted else SHAPES
        return prior, integrate(self.observed, self.expected, self.links.mirror, shapes, prior)

    @property
    def prior(self) -> Prior:
        return self._integrated[0]

    @property
    def link_evidence(self) -> float:
        """The log Bayes factor of the links, if the labels were given."""
        return self._integrated[1]

    @property
    def variance_left(self) -> float:
        """The variance of the weights given the blocks, over that without them."""
        links, slots = self.links, self.links.slots
        rows = np.repeat(np.arange(links.n_nodes), np.diff(slots.indptr))[
            :: (step := len(slots.others) // 50_000 + 1)
        ]
        others, channels, weights = slots.others[::step], slots.channels[::step], slots.weights[::step]
        alone = links.strength[rows, channels] * links.strength[others, links.mirror[channels]]
        alone *= links.affinity[channels, links.era[rows], links.era[others]]
        rates = (self.observed / self.expected.clip(1e-300))[channels, self.labels[rows], self.labels[others]]
        least = LEAST_DISPERSION * float(weights @ weights)
        given, without = (max(float(weights @ (weights - means)), least) for means in (alone * rates, alone))
        return min(given / without, 1.0)

    @cached_property
    def classes(self) -> Floats:
        """The number of nodes of each attribute's classes in each block."""
        traits = self.links.traits
        cells = (traits.astype(np.intp) * self.k + self.labels[:, None])[traits >= 0]
        return np.bincount(cells, minlength=(traits.max(initial=-1) + 1) * self.k).reshape(-1, self.k) * 1.0

    @cached_property
    def class_prior(self) -> tuple[Floats, float]:
        return class_prior(self.classes, self.links.trait_ranges)

    @cached_property
    def evidence(self) -> float:
        """The log Bayes factor of the partition against a single block, or against the two sides."""
        labels = log_partition_prior(self.masses)
        if "sides" in self.links.used:
            labels -= log_partition_prior(np.bincount(self.links.sides, self.links.mass) * 1.0)
        return self.link_evidence + labels + (self.class_prior[1] if self.links.traits.size else 0)


def without_gaps(labels: Ints) -> Ints:
    """Labels renumbered from 0 in their order, as int32. Counting is quicker than sorting."""
    return ((np.bincount(labels) > 0).cumsum(dtype=np.int32) - np.int32(1)).take(labels)


def log_partition_prior(sizes: Floats) -> float:
    """Labels drawn from uniform proportions, in any of their k! numberings, with P(k) ∝ 1 / k!."""
    return float(gammaln(len(sizes)) + gammaln(sizes + 1).sum() - gammaln(sizes.sum() + len(sizes)))


def class_prior(classes: Floats, ranges: list[slice]) -> tuple[Floats, float]:
    """Dirichlet weights for the classes within a block, and the log Bayes factor of the attributes.

    An attribute that has nothing to do with the blocks gets so heavy a prior that it moves no node.
    """
    weights, evidence = np.ones(len(classes)), 0.0
    for part in ranges:
        counts = classes[part]
        priors = (
            _CONCENTRATIONS[:, None, None] * (counts.sum(1, keepdims=True) + 1e-9) / (counts.sum() + 1e-9)
        )
        logs = log_polya(counts, priors).sum(1)
        weights[part] = priors[logs.argmax(), :, 0]
        evidence += logsumexp(logs - logs[-1]) - np.log(len(logs))
    return weights, float(evidence)


def log_polya(counts: Floats, prior: Floats) -> Floats:
    """The Dirichlet-multinomial log-probability of a sequence with each column of counts."""
    total = prior.sum(-2)
    return (
        (gammaln(prior + counts) - gammaln(prior)).sum(-2) - gammaln(total + counts.sum(0)) + gammaln(total)
    )


@njit(cache=True, nogil=True)
def count_slots(slots: Slots, labels: Ints, edges: Floats) -> None:
    """Add each slot's weight to the cell of its channel and of the labels at its two ends."""
    indptr, others, channels, weights = slots
    for i in range(len(labels)):
        own = np.uint32(labels[i])
        for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            edges[channels[e], own, np.uint32(labels[np.uint32(others[e])])] += weights[e]


@njit(cache=True, nogil=True)
def _join(edges: Floats, totals: Floats, into: Ints, new_edges: Floats, new_totals: Floats) -> None:
    for c in range(len(edges)):
        for r in range(len(into)):
            for s in range(len(into)):
                new_edges[c, np.uint32(into[r]), np.uint32(into[s])] += edges[c, r, s]
            for era in range(totals.shape[2]):
                new_totals[c, into[r], era] += totals[c, r, era]


@njit(cache=True, nogil=True)
def _fill_moments(
    edges: Floats,
    totals: Floats,
    mirror: Ints,
    affinity: Floats,
    worth: float,
    field: Floats,
    observed: Floats,
    expected: Floats,
) -> None:
    n_channels, k, n_eras = totals.shape
    for c in range(n_channels):
        for era in range(n_eras):
            for other in range(n_eras):
                for r in range(k):
                    field[c, era, r] += totals[mirror[c], r, other] * affinity[c, era, other]
        for r in range(k):
            for s in range(k):
                observed[c, r, s] = worth * edges[c, r, s]
            for era in range(n_eras):
                strength = worth * totals[c, r, era]
                for s in range(k):
                    expected[c, r, s] += strength * field[c, era, s]
            # An undirected link within a block has both its slots in one cell.
            if mirror[c] == c:
                observed[c, r, r] /= 2
                expected[c, r, r] /= 2
