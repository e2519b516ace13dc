"""The last arrivals of a growing graph, played again with only the past in view."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from ergode.core.types import Bools, Ints
from ergode.networks.folding import symmetric_adjacency
from ergode.networks.graph import GrowingGraph


@dataclass(frozen=True)
class Stretch:
    """A run of arrivals after a known graph.

    A prediction for one of them may use `known`, and the rows of `entries` and `breaks` before its own.

    Attributes
    ----------
    known : GrowingGraph
        The earlier nodes, named by their positions, with the edges seen before the stretch.
    entries : csr_array of shape (n_arrivals, known.n_nodes)
        The links of each arrival to those nodes, as far as they were seen before the next arrival.
    breaks : bool array of shape (n_arrivals,)
    """

    known: GrowingGraph
    entries: csr_array
    breaks: Bools


def stretches(graph: GrowingGraph, cuts: Ints) -> Iterator[Stretch]:
    """One for the arrivals between each two cuts. An edge without a time comes with its later end."""
    n = graph.n_nodes
    if (times := graph.edge_times) is None:
        later, earlier = graph.adjacency.nonzero()
        later, earlier = later[later > earlier], earlier[later > earlier]
        seen_by = later
    else:
        arrival = np.full(n, np.iinfo(np.int32).max, np.int32)
        for end in (times.source, times.target):
            np.minimum.at(arrival, end, times.time)
        arrival[arrival == np.iinfo(np.int32).max] = -1
        link = times.source != times.target
        later, earlier = (side(times.source, times.target)[link] for side in (np.maximum, np.minimum))
        # An edge comes with the last node that arrived before it, or with its later end if they tie.
        time = times.time[link]
        first_at_or_after = np.searchsorted(arrival, time)
        tied = arrival[first_at_or_after.clip(max=n - 1)] == time
        seen_by = np.maximum(later, np.where(tied, first_at_or_after, first_at_or_after - 1))
    for start, stop in pairwise(cuts.tolist()):
        past = seen_by < start
        adjacency = symmetric_adjacency(start, later[past], earlier[past])
        known = GrowingGraph(np.arange(start), adjacency, graph.order, graph.breaks[:start], graph.folded)
        entry = (seen_by == later) & (start <= later) & (later < stop) & (earlier < start)
        entries = csr_array(
            (np.ones(entry.sum()), (later[entry] - start, earlier[entry])), (stop - start, start)
        )
        yield Stretch(known, entries, graph.breaks[start:stop])
