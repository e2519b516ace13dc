"""A partition with its sufficient statistics, and its integrated likelihood.

The weight between blocks r and s is Poisson with mean ω[r, s] times what the degrees alone expect. The rates
within blocks share one gamma prior, and those between blocks another. Where both priors are points, this is
the degree-corrected planted partition model (Zhang and Peixoto, 2020).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, logsumexp

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints
from ergode.networks.sbm.partition.links import LEAST_DISPERSION, Links, Slots

# Tables of blocks are dense, so this bounds the memory of each at 32 MB a channel.
MOST_BLOCKS = 2_048
# The shapes of the gamma priors, over which the evidence is averaged. The last is as good as a point.
_SHAPES = np.array([0.25, 1, 4, 16, 1e6])
# The concentrations of an attribute's law in a block around its law overall. The last ignores the blocks.
_CONCENTRATIONS = np.array([0.25, 1, 4, 16, 64, 256, 1e7])


class Prior(NamedTuple):
    """The gamma priors of the rates, each of shape (n_channels, 2): within blocks, then between them."""

    shape: Floats
    mean: Floats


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
        present = np.bincount(labels) > 0
        labels, k = (present.cumsum(dtype=np.int32) - np.int32(1))[labels], int(present.sum())
        edges, eras = np.zeros((len(links.mirror), k, k)), links.affinity.shape[1]
        count_slots(links.slots, labels, edges)
        cells = labels.astype(np.intp) * eras + links.era
        totals = np.array([np.bincount(cells, column, k * eras) for column in links.strength.T], np.float64)
        return cls(links, labels, edges, totals.reshape(-1, k, eras), planted)

    def joined(self, into: Ints) -> Self:
        """The partition in which block r has become part of block ``into[r]``."""
        k = int(into.max()) + 1
        # On a few blocks, making a sparse matrix takes longer than the products.
        joining = np.eye(k)[:, into] if self.k <= 100 else csr_array((np.ones(self.k), (into, range(self.k))))
        edges = np.array([(joining @ (joining @ part).T).T for part in self.edges], order="C")
        totals = np.array([joining @ part for part in self.totals], order="C")
        return replace(self, labels=into.astype(np.int32)[self.labels], edges=edges, totals=totals)

    def with_union(self, first: int, second: int) -> Self:
        """The partition in which these two blocks are one."""
        into = np.arange(self.k)
        into[second] = first
        return self.joined(np.unique(into, return_inverse=True)[1])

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
    def field(self) -> Floats:
        """For each channel, block and era, what a node of that era and of strength 1 expects of the block."""
        return self.totals[self.links.mirror] @ self.links.affinity.swapaxes(1, 2)

    @cached_property
    def observed(self) -> Floats:
        """`edges` in independent links."""
        return self._in_links(self.edges.copy())

    @cached_property
    def expected(self) -> Floats:
        """What the degrees and ages alone expect of `observed`."""
        return self._in_links(self.totals @ self.field.swapaxes(1, 2))

    def _in_links(self, weights: Floats) -> Floats:
        """An undirected link within a block has both its slots in one cell."""
        weights *= self.links.worth
        np.einsum("ckk->ck", weights)[...] *= np.where(self.undirected, 0.5, 1)[:, None]
        return weights

    @property
    def undirected(self) -> Ints:
        return self.links.mirror == np.arange(len(self.links.mirror))

    @cached_property
    def _integrated(self) -> tuple[Prior, float]:
        shapes, channels = _SHAPES[-1:] if self.planted else _SHAPES, len(self.edges)
        prior, evidence = Prior(np.empty((channels, 2)), np.empty((channels, 2))), 0.0
        for c, other in enumerate(self.links.mirror.tolist()):
            if c <= other:
                logs, means = np.zeros((2, len(shapes))), np.empty(2)
                _marginals(self.observed[c], self.expected[c], c == other, shapes, means, logs)
                prior.shape[[c, other]], prior.mean[[c, other]] = shapes[logs.argmax(1)], means
                evidence += np.logaddexp.reduce(logs, 1).sum() - 2 * np.log(len(shapes))
        return prior, float(evidence)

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
        return self.link_evidence + labels + self.class_prior[1]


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
        for e in range(indptr[i], indptr[i + 1]):
            edges[channels[e], labels[i], labels[others[e]]] += weights[e]


@njit(cache=True, nogil=True, error_model="numpy")
def _marginal(links: float, expected: float, shape: float, mean: float) -> float:
    """The log-likelihood of a block with its rate integrated out, less that at a rate of 1."""
    if shape > 1e5:
        return links * math.log(mean) + (1 - mean) * expected
    value = expected - (shape + links) * math.log1p(expected * mean / shape)
    if links > 1e-9:
        value += math.lgamma(shape + links) - math.lgamma(shape) + links * math.log(mean / shape)
    return value


@njit(cache=True, nogil=True, error_model="numpy")
def _marginals(
    observed: Floats, expected: Floats, symmetric: bool, shapes: Floats, means: Floats, logs: Floats
) -> None:
    """Fill in the two priors' means, and their log marginal likelihoods at each shape.

    A mean has an exponential prior around 1 between blocks, and around their number within them, which is
    the most that equal blocks can reach. It is integrated out by Laplace's method.
    """
    k, links, chance = len(observed), np.zeros(2), np.zeros(2)
    for r in range(k):
        for s in range(r if symmetric else 0, k):
            links[int(r != s)] += observed[r, s]
            chance[int(r != s)] += expected[r, s]
    for kind in range(2):
        scale = k if kind == 0 else 1
        means[kind] = (links[kind] + 1) / (chance[kind] + 1 / scale)
        occam = _marginal(links[kind], chance[kind], 1.0, scale)
        occam -= _marginal(links[kind], chance[kind], 1e6, means[kind])
        for h in range(len(shapes)):
            logs[kind, h] = occam
    for r in range(k):
        for s in range(r if symmetric else 0, k):
            kind = int(r != s)
            for h in range(len(shapes)):
                logs[kind, h] += _marginal(observed[r, s], expected[r, s], shapes[h], means[kind])


@njit(cache=True, nogil=True, error_model="numpy")
def link_gains(
    observed: Floats, expected: Floats, mirror: Ints, prior: Prior, first: Ints, second: Ints, gains: Floats
) -> None:
    """Add what joining each pair of blocks would add to the links' evidence, if the priors stayed."""
    for c in range(len(mirror)):
        seen, due, symmetric = observed[c], expected[c], mirror[c] == c
        shape, mean = prior.shape[c, 1], prior.mean[c, 1]
        inner_shape, inner_mean = prior.shape[c, 0], prior.mean[c, 0]
        for p in range(len(first)):
            r, s, gain = first[p], second[p], 0.0
            # A directed layer's columns are the rows of its mirror, which also has the cell (s, r).
            for t in range(len(seen) if shape < 1e5 else 0):
                if t != r and t != s:
                    gain += _marginal(seen[r, t] + seen[s, t], due[r, t] + due[s, t], shape, mean)
                    gain -= _marginal(seen[r, t], due[r, t], shape, mean)
                    gain -= _marginal(seen[s, t], due[s, t], shape, mean)
            links, chance = seen[r, r] + seen[s, s] + seen[r, s], due[r, r] + due[s, s] + due[r, s]
            if not symmetric:
                links, chance = links + seen[s, r], chance + due[s, r]
            inner = _marginal(links, chance, inner_shape, inner_mean)
            inner -= _marginal(seen[r, r], due[r, r], inner_shape, inner_mean)
            inner -= _marginal(seen[s, s], due[s, s], inner_shape, inner_mean)
            gains[p] += (
                gain + inner * (1 if symmetric else 0.5) - _marginal(seen[r, s], due[r, s], shape, mean)
            )
