"""A permutation test of independence between the positions of consecutive arrivals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import dct

from ergode.core.summary import Summarised, Summary
from ergode.core.types import Bools, Floats
from ergode.networks.evaluation import null_orders
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.graph.subgraphs import pattern

_BINS = 32
# The departures that are looked for: the first this many cosines over the quantiles of random pairs.
_RESOLUTIONS = np.array([1, 2, 4, 8, 16])


@dataclass(frozen=True)
class JumpTest(Summarised):
    """A test for dynamics on the sphere. Its numbers are NaN, with a `reason`, when there is no order.

    Attributes
    ----------
    statistic : float
        The largest of Neyman's smooth statistics of 1 to 16 terms for the inner products of consecutive
        positions, each in standard deviations above its mean in shuffled orders.
    pvalue : float
        (1 + shuffled orders that score as high) / (1 + `n_resamples`).
    effect_size : float
        The total variation between the laws of those inner products and of any two nodes', less what shuffled
        orders show: from 0 to 1.
    mean_jump, mean_jump_by_chance : float
        The mean inner product of consecutive positions, as observed and in shuffled orders.
    n_resamples : int
    null : str
    reason : str or None
    """

    statistic: float
    pvalue: float
    effect_size: float
    mean_jump: float
    mean_jump_by_chance: float
    n_resamples: int
    null: str
    reason: str | None = None

    @property
    def verdict(self) -> str:
        """The outcome at the 5% level, in a sentence."""
        return self.reason or null_orders.verdict("position", self.pvalue, self.effect_size)

    def summary(self) -> Summary:
        facts = (
            ("Null hypothesis", self.null),
            ("Alternative", "the distances between consecutive arrivals differ from those between any nodes"),
            ("p-value", f"{self.pvalue:.3g} from {self.n_resamples} shuffles"),
            ("Effect size", f"{self.effect_size:.2f} (total variation: 0 is none, 1 is no overlap)"),
            ("Mean inner product", f"{self.mean_jump:.2f}, against {self.mean_jump_by_chance:.2f} by chance"),
        )
        return Summary("Test for dynamics", self.verdict, facts[:2] if self.reason else facts)


def jumps_of(positions: Floats, breaks: Bools) -> Floats:
    """The inner products of consecutive positions, without the steps into a break."""
    return np.einsum("ij,ij->i", positions[:-1], positions[1:])[~breaks[1:]].clip(-1, 1)


def links_among(graph: GrowingGraph, nodes: Bools) -> GrowingGraph:
    """The graph with all its nodes, and only the links of `nodes`, which are whole connected components."""
    whole, degrees = graph.adjacency, np.diff(graph.adjacency.indptr)
    if not degrees[~nodes].any():
        return graph
    starts = np.append(0, (degrees * nodes).cumsum()).astype(whole.indptr.dtype)
    return replace(graph, adjacency=pattern(whole.indices[np.repeat(nodes, degrees)], starts))


def linked_steps(graph: GrowingGraph) -> GrowingGraph:
    """The graph with breaks on both sides of each node without a link."""
    alone = np.diff(graph.adjacency.indptr) == 0
    return replace(graph, breaks=graph.breaks | alone | np.roll(alone, 1)) if alone.any() else graph


def jump_test(
    graph: GrowingGraph, positions: Floats, n_resamples: int | None, rng: np.random.Generator, workers: int
) -> JumpTest:
    """Compare the jumps with those of shuffled orders. `positions` must not have seen the order."""
    null, nan = null_orders.null_in_words(graph, "positions"), float("nan")
    if reason := null_orders.why_untestable(graph):
        return JumpTest(nan, nan, nan, nan, nan, 0, null, reason)
    linked = np.flatnonzero(np.diff(graph.adjacency.indptr))
    drawn = positions[linked[rng.integers(len(linked), size=50_000)]]
    bounds = np.quantile(jumps_of(drawn, np.zeros(len(drawn), np.bool_)), np.arange(1, _BINS) / _BINS)

    def measure(sequence: Floats, breaks: Bools) -> Floats:
        jumps = jumps_of(sequence, breaks)
        # A shuffle can move a node without a position away from the breaks around it.
        jumps = jumps[~np.isnan(jumps)]
        count = max(len(jumps), 1)
        excess = np.bincount(np.searchsorted(bounds, jumps), minlength=_BINS) - len(jumps) / _BINS
        smooth = np.cumsum(dct(excess)[1:] ** 2)[_RESOLUTIONS - 1] / count
        return np.append(smooth, [np.abs(excess).sum() / 2 / count, jumps.sum() / count])

    measures = null_orders.measure_orders(graph, positions, measure, n_resamples, rng, workers)
    (distance, mean), (chance_distance, chance_mean) = (
        measures[0, -2:].tolist(),
        measures[1:, -2:].mean(0).tolist(),
    )
    effect = max(distance - chance_distance, 0) / (1 - chance_distance)
    return JumpTest(
        *null_orders.largest_score(measures[:, :-2]), effect, mean, chance_mean, len(measures) - 1, null
    )
