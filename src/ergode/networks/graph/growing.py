"""A graph with every record of its input, and with its nodes in the order of their arrival."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ergode.core.columns.lookup import Column
from ergode.core.columns.times import equal_columns
from ergode.core.errors import InputError
from ergode.core.types import Bools, Ints, Seed
from ergode.networks.graph import convert
from ergode.networks.graph.arrival import EdgeTimes
from ergode.networks.graph.events import Events, matrix_events, shows_direction
from ergode.networks.graph.ordering import arrange
from ergode.networks.graph.records import Records
from ergode.networks.graph.roles import edge_columns, read_details, read_ends
from ergode.networks.graph.simplify import (
    Folded,
    clean_matrix,
    simplify_matrix,
    simplify_pairs,
    symmetric_adjacency,
)
from ergode.networks.graph.subgraphs import subgraph


@dataclass(frozen=True, eq=False, repr=False)
class GrowingGraph:
    """A network's records, and the simple undirected graph that they make, with its nodes in arrival order.

    Build one with `ergode.io.read_edges` or a ``from_`` method.

    Attributes
    ----------
    nodes : array of shape (n_nodes,)
        The ids as the user wrote them, in arrival order.
    adjacency : csr_array of shape (n_nodes, n_nodes)
        In that order: symmetric, float64 ones, no diagonal, sorted int32 indices.
    order : {"matrix", "nodes", "time", "id", "rows"} or None
        Where the order came from; see `order_in_words`. With None it is a seeded shuffle.
    breaks : bool array of shape (n_nodes,)
        True at a place whose node says nothing about how one arrival follows another.
    folded : Folded
        What was merged or left out to make the graph simple.
    edge_times : EdgeTimes or None
        When each pair of positions was first seen, if the order is that of first appearance.
    times : array of shape (n_nodes,) or None
        Arrival times in the user's units, as numbers or datetime64; NaN or NaT where unknown.
    n_tied : int
        The number of nodes that share their arrival with another and were placed by the seed.
    node_attributes : mapping from name to array of shape (n_nodes,)
        The other columns of the node table: numbers with NaN for a gap, or objects with None.
    side_names : pair of str
        What the input's two columns call their nodes, such as "user" and "item"; empty if they do not say.

    Examples
    --------
    >>> graph = GrowingGraph.from_edges(["b", "a", "c"], ["a", "a", "b"], time=[2002, 2001, 2003])
    >>> graph.nodes.tolist(), graph.n_edges
    (['a', 'b', 'c'], 2)
    """

    nodes: NDArray[Any]
    adjacency: csr_array
    order: str | None
    breaks: Bools
    folded: Folded
    edge_times: EdgeTimes | None = None
    times: NDArray[Any] | None = None
    n_tied: int = 0
    node_attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    side_names: tuple[str, ...] = ()
    # None where the simple graph holds all that was given.
    _events: Events | None = None

    @cached_property
    def events(self) -> Events:
        """Every record, with its direction, time and weight."""
        return matrix_events(self.nodes, self.adjacency, False) if self._events is None else self._events

    @property
    def has_details(self) -> bool:
        """Whether `events` may hold more than `adjacency` does."""
        return self._events is not None

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_edges(self) -> int:
        return self.adjacency.nnz // 2

    @property
    def order_in_words(self) -> str:
        """Where the order came from, as a phrase that can follow "Arrival order:"."""
        listed = "the order in which the nodes are listed"
        return {
            None: "none given",
            "matrix": "the rows of the matrix",
            "nodes": listed if self.times is None else "the times of the nodes",
            "time": "the time of each node's first edge",
            "id": "the ids, from lowest to highest",
            "rows": listed if self.edge_times is None else "first appearance in the rows of the edge list",
        }[self.order]

    def positions(self, ids: Iterable[Any]) -> Ints:
        """The places of these nodes in the arrival order. The first call builds an index of the ids."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise InputError(f"Give nodes as a list of ids, such as [{ids!r}].")
        ids = list(ids)
        # A boolean would pass for node 0 or 1, and a mask of all the nodes for a list of those two.
        if any(isinstance(node, bool | np.bool_) for node in ids):
            raise InputError("Give nodes by their ids, not by a mask: use graph.nodes[mask].")
        for node in ids:
            if not isinstance(node, Hashable) or node not in self._index:
                raise InputError(f"The graph has no node {node!r}; its ids look like {self.nodes.item(0)!r}.")
        return np.array([self._index[node] for node in ids], np.intp)

    def pair_positions(self, source: Any, target: Any) -> tuple[Ints, Ints]:
        """The places of the two ends of each pair. A single id stands for a column of it."""
        first, second = equal_columns(source=source, target=target)
        return self.positions(first.tolist()), self.positions(second.tolist())

    def name_of(self, node: Any) -> str:
        """A node's id as a reader would say it: "item 258" for ``right:258``."""
        side, colon, own = str(node).partition(":")
        if not (colon and side in ("left", "right") and self.events.bipartite):
            return str(node)
        return f"{(self.side_names or ('source', 'target'))[side == 'right']} {own}"

    def observed_pairs(self, linked: Iterable[Any], unlinked: Iterable[Any]) -> tuple[Ints, Ints]:
        """The distinct positions of the nodes that a newcomer is known to link to, and known not to."""
        first, second = (np.unique(self.positions(ids)) for ids in (linked, unlinked))
        if both := set(first.tolist()) & set(second.tolist()):
            raise InputError(f"Node {self.nodes.item(min(both))!r} is given as both linked and unlinked.")
        return first, second

    @cached_property
    def _index(self) -> dict[Any, int]:
        return dict(zip(self.nodes.tolist(), range(self.n_nodes), strict=True))

    def shuffled(self, rng: np.random.Generator, workers: int = 1, bare: bool = False) -> "GrowingGraph":
        """The same links without an order. Its nodes are the positions in this graph, in random order.

        A `bare` copy leaves out the records, unless their weights say which are links.
        """
        order = rng.permutation(self.n_nodes)
        adjacency = subgraph(self.adjacency, order, workers)
        events, place = self._events, np.argsort(order).astype(np.int32)
        if events is not None and bare and events.weight is None:
            events = None
        if events is not None:
            ends = place[events.source_index], place[events.target_index]
            events = Events(order, *ends, None, events.weight, events.directed)
        return GrowingGraph(order, adjacency, None, np.ones_like(self.breaks), self.folded, _events=events)

    def __repr__(self) -> str:
        return f"GrowingGraph(n_nodes={self.n_nodes}, n_edges={self.n_edges}, order={self.order!r})"

    @classmethod
    def from_edges(
        cls,
        source: Any,
        target: Any,
        time: Any = None,
        weight: Any = None,
        directed: bool | None = None,
        *,
        nodes: Any = None,
        order: str | None = None,
        bipartite: bool | None = None,
        rng: Seed = 0,
    ) -> Self:
        """Build the graph from the two ends of each edge.

        Parameters
        ----------
        source, target : sequences of shape (n_records,)
            Hashable ids.
        time : sequence of shape (n_records,), optional
            Numbers, datetimes or ISO 8601 text. A node arrives with its first edge.
        weight : sequence of shape (n_records,), optional
            Numbers, which `events` keeps.
        directed : bool, optional
            Whether a record from a to b differs from one from b to a. By default it does, unless 95% of the
            records stand in both directions or have the lower id first.
        nodes : sequence, mapping or data frame, optional
            Ids in arrival order, a mapping from id to arrival time, or a node table. It may add nodes
            without edges. Its times win over `time`, and `time` wins over a bare list.
        order : {"time", "id", "rows", "none"}, optional
            Take arrival from the edges' times, from the ids, from the rows (of `nodes` if given, else first
            appearance among the edges) or from nothing, whatever else is given.
        bipartite : bool, optional
            Whether sources and targets are different nodes even where their ids are equal, as users and
            items are. They become ``left:1`` and ``right:1``.
        rng : int or Generator
            Breaks ties in arrival.
        """
        records = convert.from_arrays(source, target, time, weight, bipartite)
        records = replace(records, nodes=convert.node_list(nodes, order, records.ids))
        return cls.from_records(records, order=order, directed=directed, rng=rng)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        source: Column | None = None,
        target: Column | None = None,
        time: Column | None = None,
        *,
        weight: Column | None = None,
        directed: bool | None = None,
        nodes: Any = None,
        order: str | None = None,
        bipartite: bool | None = None,
        rng: Seed = 0,
    ) -> Self:
        """Build the graph from a data frame (pandas, Polars, PyArrow, ...) with one edge a row.

        Columns go by name or by position from 1, and the usual names are found as in a file. The other
        arguments are those of `from_edges`.
        """
        table = convert.Frame(frame)
        columns = edge_columns(table, source, target, time, weight)
        records = read_ends(table, columns, bipartite)
        records = replace(records, nodes=convert.node_list(nodes, order, records.ids))
        records = read_details(table, columns, records, order)
        return cls.from_records(records, order=order, directed=directed, rng=rng)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        time: str | None = None,
        *,
        weight: str | None = None,
        order: str | None = None,
        rng: Seed = 0,
    ) -> Self:
        """Convert a networkx graph. `time` names an attribute of its nodes or, failing that, its edges.

        Without `time` or `order` the graph has no order; ``order="rows"`` takes that of ``graph.nodes``.
        `weight` names an attribute of the edges; a usual name is found unasked.
        """
        return cls.from_records(convert.from_networkx(graph, time, weight), order=order, rng=rng)

    @classmethod
    def from_igraph(
        cls,
        graph: Any,
        time: str | None = None,
        *,
        weight: str | None = None,
        order: str | None = None,
        rng: Seed = 0,
    ) -> Self:
        """Convert an igraph graph as in `from_networkx`. Ids are the vertices' names, or else numbers."""
        return cls.from_records(convert.from_igraph(graph, time, weight), order=order, rng=rng)

    @classmethod
    def from_adjacency(cls, matrix: Any) -> Self:
        """Wrap a square sparse or dense matrix whose rows are in arrival order.

        A positive entry on either side of the diagonal is an edge. The matrix is never changed, and one that
        already has the form of `adjacency` shares its memory with the graph. The labels of a pandas data
        frame become the ids, and must be the same on its rows and its columns.
        """
        matrix, ids = convert.split_labels(matrix)
        matrix = clean_matrix(matrix)
        adjacency, folded = simplify_matrix(matrix)
        places = np.arange(adjacency.shape[0])
        nodes, events = places if ids is None else ids, None
        if folded.loops or folded.one_way or folded.ignored:
            events = matrix_events(nodes, matrix, folded.one_way > 0 or (matrix != matrix.T).nnz > 0)
        return cls(nodes, adjacency, "matrix", places == 0, folded, _events=events)

    @classmethod
    def from_records(
        cls, records: Records, *, order: str | None = None, directed: bool | None = None, rng: Seed = 0
    ) -> Self:
        """Simplify and order what a reader or a converter has collected."""
        if directed not in (None, True, False):
            raise InputError(f"directed is True, False or None; got {directed!r:.40}.")
        records = records.canonical()
        pairs = simplify_pairs(records, records.stamps(order))
        arrival = arrange(records, pairs, order, rng)
        n_nodes = len(records.ids)
        position = np.empty(n_nodes, np.int32)
        position[arrival.sequence] = np.arange(n_nodes)
        source, target = position.take(pairs.source), position.take(pairs.target)
        edge_times = None
        if arrival.pair_ranks is not None:
            edge_times = EdgeTimes(n_nodes, source, target, arrival.pair_ranks, pairs.repeats)
        if directed is None:
            directed = shows_direction(records, pairs) if records.directed is None else records.directed
        nodes = records.ids[arrival.sequence]
        if records.as_text and nodes.dtype != object:
            nodes = np.fromiter(map(repr, nodes.tolist()), object, n_nodes)
        return cls(
            nodes=nodes,
            adjacency=symmetric_adjacency(n_nodes, source, target),
            order=arrival.origin,
            breaks=arrival.breaks,
            folded=pairs.folded,
            edge_times=edge_times,
            times=arrival.times,
            n_tied=arrival.n_tied,
            node_attributes=records.node_attributes(position),
            side_names=records.side_names,
            _events=Events(
                nodes,
                position.take(records.source),
                position.take(records.target),
                records.time,
                records.weight,
                bool(directed),
            ),
        )


def as_graph(graph: Any) -> GrowingGraph:
    """A `GrowingGraph` as it is, or that of a square matrix whose rows are in arrival order."""
    return graph if isinstance(graph, GrowingGraph) else GrowingGraph.from_adjacency(graph)
