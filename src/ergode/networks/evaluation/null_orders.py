"""The permutation null of no dynamics, and the max-T statistic, for the test of any model.

An order that was given is shuffled as it is. One that comes from first appearance is drawn again from
exchanged edge times, since two nodes that enter on one edge are both neighbours in the order and likely to be
alike, and well-connected nodes show up early. Steps into a break count in no order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.runtime.parallel import replicate
from ergode.core.runtime.threads import checkpoint
from ergode.core.summary import ALPHA, pvalue_in_words
from ergode.core.types import Bools, Floats
from ergode.networks.evaluation.permutation import Exchange, cheapest_share, permuted, with_ties
from ergode.networks.graph.growing import GrowingGraph

MOST_RESAMPLES = 1_000_000
_BATCHES = 50


def measure_orders(
    graph: GrowingGraph,
    values: NDArray[Any],
    measure: Callable[[NDArray[Any], Bools], Floats],
    n_resamples: int | None,
    rng: np.random.Generator,
    workers: int,
    untied: bool = False,
) -> Floats:
    """``measure(values in order, breaks)`` for the graph's own order, and below it for shuffled ones.

    With `untied`, the steps between nodes that first appear at one time are breaks too.
    """
    times, n = graph.edge_times, graph.n_nodes
    if n_resamples is None:
        work = n + (len(times.time) if times else 0)
        n_resamples = 999 if work < 200_000 else 199 if work < 3_000_000 else 99
    chained = np.flatnonzero(~(graph.breaks & np.append(graph.breaks[1:], True)))
    gaps = graph.breaks[chained]
    exchange = times and Exchange(times, cheapest_share(np.diff(graph.adjacency.indptr)))

    def shuffled(generator: np.random.Generator) -> Floats:
        checkpoint()
        order, breaks = (
            exchange.order(generator, untied) if exchange else (permuted(chained, generator), gaps)
        )
        return measure(values.take(order, 0), breaks)

    def batch(generator: np.random.Generator, size: int) -> Floats:
        return np.array([shuffled(generator) for _ in range(size)])

    drawn = replicate(batch, n_resamples, rng, workers if n > 5_000 else 1, -(-n_resamples // _BATCHES))
    own = with_ties(graph.breaks, times.first_times()) if untied and times else graph.breaks
    return np.concatenate([[measure(values, own)], *drawn])


def largest_scores(measures: Floats) -> Floats:
    """Each order's largest standardised measure.

    The first order is standardised along with the others, which keeps them all exchangeable.
    """
    scores = (measures - measures.mean(0)).reshape(len(measures), -1)
    return (scores / (scores.std(0) + 1e-9)).max(1)


def largest_score(measures: Floats) -> tuple[float, float]:
    """The first order's largest standardised measure, and the share of all orders that reach it."""
    scores = largest_scores(measures)
    return float(scores[0]), float((scores >= scores[0] - 1e-9).mean())


def null_in_words(graph: GrowingGraph, hidden: str) -> str:
    subject = "the times of the edges have" if graph.edge_times else "the order of arrival has"
    return f"{subject} nothing to do with the {hidden}"


def why_untestable(graph: GrowingGraph) -> str | None:
    if not graph.breaks.all() and _distinct_times(graph) > 1:
        return None
    return f"{why_no_steps(graph)}, so dynamics cannot be tested."


def why_no_steps(graph: GrowingGraph) -> str:
    """For a graph in which no step shows how one arrival follows another, why, as the start of a sentence."""
    if graph.order is None:
        return "No arrival order was given"
    if (count := _distinct_times(graph)) < 2:
        return "All nodes entered together"
    return (
        f"The nodes first appear at {count:,} distinct {'times' if graph.order == 'time' else 'rows'}, but "
        "each one enters with the node before it or by linking to the same nodes, as the recipients of one "
        "message do"
    )


def _distinct_times(graph: GrowingGraph) -> int:
    if graph.edge_times is not None:
        first = graph.edge_times.first_times()
        times = first[first >= 0]
    elif graph.times is not None:
        times = graph.times[~np.isnan(graph.times)]
    else:
        return graph.n_nodes
    return int(np.count_nonzero(times[1:] != times[:-1])) + 1


def strength(effect_size: float) -> str:
    return ("slight", "moderate", "strong")[int(np.searchsorted([0.1, 0.3], effect_size))]


def verdict(hidden: str, pvalue: float, effect_size: float) -> str:
    if pvalue > ALPHA:
        return f"Nothing shows that one arrival's {hidden} tells of the next ({pvalue_in_words(pvalue)})."
    size = strength(effect_size)
    return f"One arrival's {hidden} tells of the next: a {size} effect ({pvalue_in_words(pvalue)})."
