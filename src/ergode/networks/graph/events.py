"""Every record of a graph, with its direction, time and weight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu

from ergode.core.columns.factorize import is_new
from ergode.core.types import Floats, Ints
from ergode.networks.graph.records import Records
from ergode.networks.graph.simplify import Pairs

# The share of records that may break a convention of writing. It bounds what is lost if they had a meaning.
_MOST_SLIPS = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """The records of a graph in the order of the input, with their repeats and loops.

    Attributes
    ----------
    nodes : array of shape (n_nodes,)
        The graph's ids, in arrival order.
    source_index, target_index : int32 arrays of shape (n_records,)
        The two ends as positions in `nodes`. `source` and `target` give their ids.
    time : array of shape (n_records,) or None
        Numbers or datetime64.
    weight : array of shape (n_records,) or None
        NaN where a record has none.
    directed : bool
        Whether a record from a to b differs from one from b to a.
    """

    nodes: NDArray[Any]
    source_index: Ints
    target_index: Ints
    time: NDArray[Any] | None = None
    weight: Floats | None = None
    directed: bool = False

    @property
    def source(self) -> NDArray[Any]:
        return self.nodes[self.source_index]

    @property
    def target(self) -> NDArray[Any]:
        return self.nodes[self.target_index]

    @cached_property
    def bipartite(self) -> bool:
        """Whether no node is both a source and a target, as with users and items."""
        return _has_two_sides(len(self.nodes), self.source_index, self.target_index)

    def __len__(self) -> int:
        return len(self.source_index)

    def __repr__(self) -> str:
        timed, weighted = self.time is not None, self.weight is not None
        return f"Events(n_records={len(self)}, directed={self.directed}, {timed=}, {weighted=})"


def matrix_events(nodes: NDArray[Any], matrix: csr_array, directed: bool) -> Events:
    """A record for each entry of a matrix, or without direction for each in its upper triangle."""
    entries = matrix.tocoo() if directed else triu(matrix, format="coo")
    weight = None if np.all(entries.data == 1) else entries.data.astype(np.float64)
    return Events(nodes, entries.row.astype(np.int32), entries.col.astype(np.int32), None, weight, directed)


def shows_direction(records: Records, pairs: Pairs) -> bool:
    """Whether the order of a record's two ends means something, for canonical records that do not say.

    Programs write an undirected graph by one of two conventions: the lower id first, or each record once in
    each direction. A convention that accounts for nearly all records leaves the order nothing to tell, and
    the few others are slips of the recording. Otherwise a pair that occurs both ways shows a direction.
    Failing that, the names of the columns decide.
    """
    source, target, folded = records.source, records.target, pairs.folded
    if _has_two_sides(len(records.ids), source, target):
        return True
    slips = _MOST_SLIPS * (folded.records - folded.loops)
    if np.count_nonzero(source > target) <= slips:
        return False
    if not folded.reciprocal:
        return records.named_as_directed
    # Each pair that goes only one way has a record without a mirror image, which spares most graphs a sort.
    one_way = folded.records - folded.loops - folded.duplicates - 2 * folded.reciprocal
    return one_way > slips or _count_unmirrored(records) > slips


def _has_two_sides(n_nodes: int, source: Ints, target: Ints) -> bool:
    sends = np.zeros(n_nodes, np.bool_)
    # The first records settle most graphs of one side.
    for part in (slice(10_000), slice(None)):
        sends[source[part]] = True
        if sends[target[part]].any():
            return False
    return len(source) > 0


def _count_unmirrored(records: Records) -> int:
    """How many records lack a partner in the other direction with the same time and weight."""
    source, target = records.source, records.target
    keys: list[NDArray[Any]] = [np.minimum(source, target), np.maximum(source, target)]
    keys += [] if records.time is None else [records.time]
    keys += [] if records.weight is None else [np.nan_to_num(records.weight)]
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.any([is_new(key[order]) for key in keys], axis=0))
    return int(np.abs(np.add.reduceat(np.sign(source - target)[order], starts)).sum())
