"""Records from Python objects: sequences, data frames, and networkx and igraph graphs."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.calendar import CLOCK, checked_times
from ergode.core.columns.factorize import factorize, sorted_texts
from ergode.core.columns.lookup import TIME, Column, Columns, column_label
from ergode.core.columns.times import as_times, as_vector, is_missing
from ergode.core.errors import InputError
from ergode.core.types import Floats, Ints
from ergode.networks.graph.bipartite import split_bipartite
from ergode.networks.graph.records import NodeList, Records
from ergode.networks.graph.roles import ARRIVAL, WEIGHT, named, node_records

Attributes = Mapping[str, Sequence[Any]]


class Frame(Columns):
    """A data frame as `Columns`."""

    def __init__(self, frame: Any, name: str = "The data frame") -> None:
        import narwhals

        try:
            wrapped = narwhals.from_native(frame)
        except (TypeError, ValueError) as error:
            cause = " ".join(str(error).split())[:120]
            raise InputError(f"Expected a data frame with distinct column names ({cause}).") from None
        self._frame = wrapped.collect() if isinstance(wrapped, narwhals.LazyFrame) else wrapped
        self.name = name
        self.names: Sequence[str] = [key if isinstance(key, str) else "" for key in self._frame.columns]

    def preview(self) -> str:
        return f"its columns are {', '.join(map(str, self._frame.columns)):.120}"

    def is_dated(self, column: int) -> bool:
        return self._series(column).dtype.is_temporal()

    def is_clock(self, column: int) -> bool:
        return any(re.fullmatch(CLOCK, str(cell)) for cell in self._series(column).drop_nulls().head(1))

    def codes(self, *columns: int) -> tuple[NDArray[Any], list[Ints]]:
        for column in columns:
            if self._series(column).null_count():
                raise InputError(f"{self._label(column)} has missing ids; fill them or remove those rows.")
        return id_codes({self._label(column): self._series(column).to_numpy() for column in columns})

    def times(self, column: int, *, clock: int | None = None, allow_missing: bool = False) -> NDArray[Any]:
        series = self._series(column)
        values = series.to_numpy()
        if values.dtype.kind == "O":
            values = np.where(series.is_null().to_numpy(), np.array(None), values)
        if clock is not None:
            # ISO 8601 wants two digits for the hour.
            values = [
                None
                if is_missing(day) or is_missing(hour)
                else f"{day!s:.10} " + re.sub(r"^(?=\d:)", "0", str(hour))
                for day, hour in zip(values, self._series(clock), strict=True)
            ]
        times = as_times(values, self._label(column), allow_missing=allow_missing)
        return checked_times(
            times, self.names[column], self._label(column), "to_datetime(format={!r})".format
        )

    def numbers(self, column: int) -> NDArray[Any]:
        return as_weights(self.values(column), self._label(column))

    def values(self, column: int) -> NDArray[Any]:
        series = self._series(column)
        values = series.to_numpy()
        if values.dtype.kind in "iuf":
            return values
        return attribute_values(np.where(series.is_null().to_numpy(), np.array(None), values.astype(object)))

    def texts(self, column: int) -> tuple[list[str], Ints]:
        cells, (codes,) = factorize([self.values(column)])
        texts = ["" if is_missing(cell) else str(cell).removesuffix(".0") for cell in cells.tolist()]
        return sorted_texts(texts, codes)

    def _series(self, column: int) -> Any:
        return self._frame.get_column(self._frame.columns[column])

    def _label(self, column: int) -> str:
        return f"{self.name}'s {column_label(self.names, column)}"


def attribute_values(values: Iterable[Any]) -> NDArray[Any]:
    """Floats with NaN for a gap if all are numbers, and otherwise objects with None."""
    cells = np.fromiter((None if np.isscalar(cell) and is_missing(cell) else cell for cell in values), object)
    kinds = set(map(type, cells))
    numeric = bool not in kinds and all(issubclass(kind, Real | NoneType) for kind in kinds)
    return cells.astype(np.float64) if numeric else cells


def as_weights(values: Any, name: str) -> Floats:
    try:
        return as_vector(values, name).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold one number in each row.") from None


def from_arrays(source: Any, target: Any, time: Any, weight: Any, bipartite: bool | None) -> Records:
    ids, (source, target) = id_codes({"source": source, "target": target})
    time = None if time is None else as_times(time, "time")
    weight = None if weight is None else as_weights(weight, "weight")
    lengths = [len(column) for column in (source, target, time, weight) if column is not None]
    if len(set(lengths)) > 1:
        raise InputError(
            f"source, target, time and weight need one entry an edge, but have lengths {lengths}."
        )
    return split_bipartite(Records(ids, source, target, time, weight=weight), bipartite)


def node_list(
    nodes: Any, order: str | None, ends: NDArray[Any], time: Column | None = None
) -> NodeList | None:
    """The `nodes` argument: ids in arrival order, a mapping from id to time, or a node table.

    A pandas Series could be either of the first two, and `ends`, the ids among the edges, tell which.
    """
    if nodes is None:
        return None
    if hasattr(type(nodes), "columns"):
        return node_records(Frame(nodes, "The node table"), time, order)
    if hasattr(nodes, "iloc") and _is_indexed_by(nodes, ends):
        ids, (codes,) = id_codes({"The index of nodes": nodes.index})
        return NodeList("nodes", ids[codes], as_times(nodes, "nodes", allow_missing=True))
    ids, (codes,) = id_codes({"nodes": nodes})
    if isinstance(nodes, Mapping):
        return NodeList("nodes", ids[codes], as_times(nodes.values(), "nodes", allow_missing=True))
    return NodeList("nodes", ids[codes], bare=not isinstance(nodes, Set))


def _is_indexed_by(series: Any, ends: NDArray[Any]) -> bool:
    """Whether the ids are in the index rather than among the values."""
    wanted = set(_spelled(ends))
    index, values = _spelled(series.index), _spelled(series)
    in_index, in_values = ((wanted <= set(part), not wanted.isdisjoint(part)) for part in (index, values))
    if in_index == in_values and any(in_index) and not (index == values and series.is_monotonic_increasing):
        raise InputError(
            "nodes is a Series with ids both in its index and among its values; give nodes.to_dict() for a "
            "mapping from id to time, or nodes.tolist() for ids in arrival order."
        )
    return in_index > in_values


def _spelled(ids: Any) -> list[str]:
    """Ids as text, in which 1, 1.0 and "1" are equal."""
    return [str(value).removesuffix(".0") for value in ids.tolist()]


def split_labels(matrix: Any) -> tuple[Any, NDArray[Any] | None]:
    """A matrix and, if it is a labelled data frame, its ids. Graphs and tables of edges are refused."""
    for library, mark in (("networkx", "adj"), ("igraph", "get_edgelist")):
        if hasattr(type(matrix), mark):
            raise InputError(
                f"This is a graph from {library}; convert it with GrowingGraph.from_{library}(graph, time), "
                "where time names the attribute that gives the order of arrival."
            )
    if not hasattr(type(matrix), "columns"):
        return matrix, None
    rows, columns = (
        (_spelled(matrix.index), _spelled(matrix.columns)) if hasattr(matrix, "iloc") else ([], [])
    )
    place = {label: i for i, label in enumerate(columns)}
    if not rows or len(place) < len(columns) or sorted(rows) != sorted(columns):
        raise InputError(
            "This data frame does not have the same ids, once each, on its rows and its columns; convert a "
            "table of edges with GrowingGraph.from_frame(frame), or give a bare matrix as frame.to_numpy()."
        )
    ids, (codes,) = id_codes({"The index of the data frame": matrix.index})
    return matrix.to_numpy()[:, [place[label] for label in rows]], ids[codes]


def by_name(rows: Sequence[Mapping[str, Any]]) -> Attributes:
    """The attributes of nodes or edges as columns, with None where a row has none."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def from_networkx(graph: Any, time: str | None, weight: str | None) -> Records:
    if not hasattr(graph, "adj"):
        raise InputError(f"Expected a networkx graph, not a {type(graph).__name__}.")
    place = {node: i for i, node in enumerate(graph)}
    # A tuple kept for each edge would have the garbage collector walk the user's graph again and again.
    ends: list[int] = []
    of_edges = []
    for u, v, row in graph.edges(data=True):
        ends += place[u], place[v]
        of_edges.append(row)

    return from_attributes(
        list(place),
        ends,
        by_name([row for _, row in graph.nodes(data=True)]),
        by_name(of_edges),
        time,
        weight,
        graph.is_directed(),
    )


def from_igraph(graph: Any, time: str | None, weight: str | None) -> Records:
    if not hasattr(graph, "get_edgelist"):
        raise InputError(f"Expected an igraph graph, not a {type(graph).__name__}.")
    of_nodes, of_edges = ({key: side[key] for key in side.attributes()} for side in (graph.vs, graph.es))
    ids = of_nodes.pop("name", range(graph.vcount()))
    return from_attributes(ids, graph.get_edgelist(), of_nodes, of_edges, time, weight, graph.is_directed())


def from_attributes(
    ids: Sequence[Any],
    ends: list[int] | list[tuple[int, int]],
    of_nodes: Attributes,
    of_edges: Attributes,
    time: str | None,
    weight: str | None,
    directed: bool | None,
) -> Records:
    """A graph with its own node list, where `time` names an attribute of the nodes or else of the edges."""
    distinct, (codes,) = id_codes({"The node list": ids})
    if len(distinct) < len(codes):
        twice = distinct.item(np.bincount(codes).argmax())
        raise InputError(f"Several nodes are named {twice!r}; give each node a name of its own.")
    unused = {"node": dict(of_nodes), "edge": dict(of_edges)}
    times: dict[str, NDArray[Any]] = {}
    if time is not None:
        side = "node" if time in of_nodes else "edge"
        if time not in unused[side]:
            known = ", ".join(map(str, {**of_nodes, **of_edges})) or "none"
            raise InputError(
                f"No node or edge has an attribute {time!r}; give one of theirs as time: {known}."
            )
        times[side] = as_times(unused[side].pop(time), f"Attribute {time!r}", allow_missing=side == "node")
    source, target = codes[np.array(ends, np.int32).reshape(-1, 2).T]
    attributes = {str(key): attribute_values(values) for key, values in unused["node"].items()}
    nodes = NodeList("The node list", distinct[codes], times.get("node"), attributes=attributes)
    ignored = tuple(f"{side} attribute {key!r}" for side, keys in unused.items() for key in keys)
    if weight is None:
        weights = _usual_attribute(unused["edge"], WEIGHT, as_weights)
    elif weight in of_edges:
        weights = as_weights(of_edges[weight], f"Attribute {weight!r}")
    else:
        known = ", ".join(map(str, of_edges)) or "none"
        raise InputError(f"No edge has an attribute {weight!r}; give one of theirs as weight: {known}.")
    if (
        "node" in times
        and (stamps := _usual_attribute(of_edges, TIME | ARRIVAL | {"start"}, as_times)) is not None
    ):
        times["edge"] = stamps
    return Records(distinct, source, target, times.get("edge"), nodes, ignored, weights, directed, False)


def _usual_attribute(
    attributes: Attributes, words: Set[str], read: Callable[[Any, str], NDArray[Any]]
) -> NDArray[Any] | None:
    """The one attribute with such a name, if it can be read."""
    keys = list(attributes)
    if len(found := named(list(map(str, keys)), words, range(len(keys)))) == 1:
        with suppress(InputError):
            return read(attributes[keys[found[0]]], "")
    return None


def id_codes(columns: Mapping[str, Any]) -> tuple[NDArray[Any], list[Ints]]:
    """Factorize named sequences of ids. Whole numbers come out as integers, the rest as they are."""
    arrays = [as_vector(values, name) for name, values in columns.items()]
    names = " or ".join(columns)
    try:
        ids, codes = factorize(arrays)
    except TypeError:
        raise InputError(
            f"{names} holds lists or other unhashable ids; use numbers, text or tuples."
        ) from None
    if ids.dtype.kind in "iu":
        return ids, codes
    if ids.dtype.kind == "f" and np.all(ids == np.floor(ids)) and np.all(np.abs(ids) < 2**53):
        return ids.astype(np.int64), codes
    ids = ids.astype(object, copy=False)
    if any(map(is_missing, ids)):
        raise InputError(f"{names} has a missing or empty id; fill it or remove that entry.")
    if set(map(type, ids)) == {int}:
        with suppress(OverflowError):
            ids = ids.astype(np.int64)
    return ids, codes
