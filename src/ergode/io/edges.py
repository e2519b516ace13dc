"""From a file of edges, and perhaps one of nodes, to a growing graph."""

import re
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.lookup import Column
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Seed
from ergode.io.graphs import graph_format, read_graph
from ergode.io.matrices import read_matrix_market, table_matrix
from ergode.io.tables.files import STANDARD_INPUT, FilePath, decode, file_name, read_bytes, read_content
from ergode.io.tables.hints import NAME_THE_IDS, Expected, Reading
from ergode.io.tables.loading import load_table
from ergode.io.tables.table import Table
from ergode.networks.graph import convert
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.graph.records import NodeList, Records, check_order
from ergode.networks.graph.roles import (
    EDGE_WORDS,
    NODE_WORDS,
    edge_columns,
    node_records,
    read_details,
    read_ends,
)

_KONECT = re.compile(r"% *(sym|asym|bip) +\w+")


def read_edges(
    path: FilePath,
    source: Column | None = None,
    target: Column | None = None,
    time: Column | None = None,
    nodes: Any = None,
    order: str | None = None,
    *,
    weight: Column | None = None,
    directed: bool | None = None,
    node_time: Column | None = None,
    bipartite: bool | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    node_sheet: str | int | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int = 0,
    comment: str | None = None,
    rng: Seed = 0,
) -> GrowingGraph:
    """Read a growing network from a table of edges, an adjacency matrix, or a graph file.

    The graph formats are GML, GraphML, GEXF, Pajek, node-link JSON, Matrix Market and networkx's edge lists.
    Any file may be packed with gzip, bzip2, xz, Zstandard or zip.

    Parameters
    ----------
    path : str or path
        ``-`` is standard input.
    source, target, time : str or int, optional
        Columns by name, in any letter case, or by position from 1. Usual names are found unasked. In a
        graph file, `time` names an attribute of the nodes or the edges.
    nodes : path, sequence, mapping or data frame, optional
        A node table. It adds the nodes without edges, and its times, if it has any, set the order. A single
        column is a list in arrival order, which counts when the edges have no times.
    order : {"time", "id", "rows", "none"}, optional
        Take arrival from the edges' times, from the ids, from the rows (of the node table or node list if
        there is one, else first appearance among the edges) or from nothing, whatever else is given.
    weight : str or int, optional
        The column or edge attribute of weights. One with a usual name is found unasked.
    directed : bool, optional
        Whether a record from a to b differs from one from b to a. By default the file shows it, and
        ``graph.events.directed`` says how it was taken.
    node_time : str or int, optional
        The column of arrival times in the node table.
    bipartite : bool, optional
        Whether sources and targets are different nodes even where their ids are equal, as users and items
        are. They become ``left:1`` and ``right:1``.
    header : bool, optional
        Whether the first row of the edge file holds names, for when that cannot be told.
    sheet, node_sheet : str or int, optional
        The sheets of the edges and of the node table, by name or by position from 1, if a workbook has
        several with data.
    date_format : str, optional
        "dmy", "mdy" or "ymd" for dates such as 03/04/05, or a strptime pattern.
    decimal : {".", ","}, optional
        The decimal mark, for times such as 1,234.
    encoding : str, optional
        The encoding of both files, such as "cp1250". ``graph.folded`` names any that is not UTF-8.
    skip : int
        Lines to leave out at the top of the edge file.
    comment : str, optional
        What the comment lines of both files begin with, or "none". By default, # and % are told from data.
    rng : int or Generator
        Breaks ties in arrival.

    Raises
    ------
    InputError
        For a faulty or ambiguous file, with the cause and the option that settles it.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("edges.csv").write_text("from,to,year\\nb,a,2002\\na,a,2001\\nc,b,2003\\n")
    >>> read_edges("edges.csv").nodes.tolist()
    ['a', 'b', 'c']
    """
    order, name = check_order(order), file_name(path)
    reading = Reading(header, sheet, date_format, decimal, encoding, skip, comment)
    if node_time is not None and not (isinstance(nodes, str | PathLike) or hasattr(type(nodes), "columns")):
        raise InputError(
            f"{spell_options('node_time')} names a column of the node table; give that with "
            f"{spell_options('nodes')}."
        )
    if node_sheet is not None and not isinstance(nodes, str | PathLike):
        raise InputError(
            f"{spell_options('node_sheet')} names a sheet of the node table; give its workbook with "
            f"{spell_options('nodes')}."
        )
    if isinstance(nodes, str | PathLike) and str(nodes) == str(path) == STANDARD_INPUT:
        raise InputError("Standard input can hold the edges or the nodes, not both; give one as a file.")
    expected = Expected(EDGE_WORDS, (source, target, time, weight), ids=True)
    found, notes = _load(path, reading, expected, order, bipartite)
    if isinstance(found, Table) and source is None and target is None and time is None:
        found = table_matrix(found, bipartite) or found
    if isinstance(found, Table):
        konect = _name_konect_columns(found)
        if header is None and not any(found.names):
            _check_counts(found, expected)
        as_text, found.integer_ids = not found.integer_ids, True
        columns = edge_columns(found, source, target, time, weight)
        records = read_ends(found, columns, konect == "bip" or None if bipartite is None else bipartite)
        listed, node_notes = _node_list(nodes, node_time, order, reading.for_nodes(node_sheet), records.ids)
        records = read_details(found, columns, replace(records, nodes=listed), order)
        records = replace(records, ignored=records.ignored + _titles(found), as_text=as_text)
        directed = konect != "sym" if konect and directed is None else directed
    else:
        listed, node_notes = _node_list(nodes, node_time, order, reading.for_nodes(node_sheet), found.ids)
        if listed and listed.time is None and found.origin(order) == "nodes":
            raise InputError(f"{name} has times for its nodes and the node table has none; leave it out.")
        records = replace(found, nodes=listed or found.nodes)
    del found
    graph = GrowingGraph.from_records(records.with_one_id_type(), order=order, directed=directed, rng=rng)
    return replace(graph, folded=replace(graph.folded, notes=notes + node_notes))


def _load(
    path: FilePath, reading: Reading, expected: Expected, order: str | None, bipartite: bool | None
) -> tuple[Table | Records, tuple[str, ...]]:
    """The file's table or, if its format is one for graphs, its records; and notes on how it was read."""
    data, name = read_bytes(path), file_name(path)
    content = decode(data, name, reading.encoding)
    text = content.data if isinstance(content.data, str) else ""
    market = text.startswith("%%MatrixMarket")
    if not (kind := "Matrix Market" if market else graph_format(text)):
        del data
        return (table := load_table(content, reading, expected)), table.notes
    source, target, time, weight = expected.asked
    given = {"source": source, "target": target, "time": time if market else None}
    given["bipartite"] = None if market else bipartite or None
    if needless := [option for option, value in given.items() if value is not None]:
        raise InputError(f"{name} is {kind}, which has no columns; leave out {spell_options(*needless)}.")
    if market:
        return read_matrix_market(text, name, bipartite), content.notes
    # An XML file declares its own encoding, which holds unless the user names another.
    if kind in ("GraphML", "GEXF") and not reading.encoding and not data.startswith((b"\xff", b"\xfe")):
        return read_graph(data, name, kind, time, weight, order), ()
    data = re.sub(r"^<\?xml.*?>", "", text).encode()
    return read_graph(data, name, kind, time, weight, order), content.notes


def _node_list(
    nodes: Any, time: Column | None, order: str | None, reading: Reading, ids: NDArray[Any]
) -> tuple[NodeList | None, tuple[str, ...]]:
    """The node table, and the notes on how it was read."""
    if not isinstance(nodes, str | PathLike):
        return convert.node_list(nodes, order, ids, time), ()
    expected = Expected(
        NODE_WORDS, (time,), ids=True, nodes=set(map(str, ids.tolist())), header_advice=NAME_THE_IDS
    )
    table = load_table(read_content(nodes, reading.encoding), reading, expected)
    listed = node_records(table, time, order)
    return replace(listed, ignored=listed.ignored + _titles(table)), table.notes


def _titles(table: Table) -> tuple[str, ...]:
    return tuple(f"title {title[:60]!r}" for title in table.titles)


def _name_konect_columns(table: Table) -> str | None:
    """KONECT's first line implies the columns' names. Returns its word for the direction."""
    konect = _KONECT.match(table.comments[0] if table.comments else "")
    if konect and not any(table.names) and len(table.names) <= 4:
        table.names = ["source", "target", "weight", "time"][: len(table.names)]
    return konect[1] if konect else None


def _check_counts(table: Table, expected: Expected) -> None:
    """Many programs write the numbers of nodes and edges above the edges."""
    row, n_edges = table.row(0), table.n_rows - 1
    if not (2 <= len(row) <= 3 and all(map(str.isdecimal, row))):
        return
    counts = list(map(int, row))
    # Each edge may be listed in both directions.
    found = [i for i, count in enumerate(counts) if n_edges in (count, 2 * count)]
    if n_edges < 3 or not found:
        return
    ids, ends = table.codes(0, 1)
    nodes = ids[np.union1d(ends[0][1:], ends[1][1:])].tolist()
    numbered = all(str(node).isdecimal() for node in nodes)
    fewest = max(len(nodes), *map(int, nodes)) if numbered else len(nodes)
    if any(count >= fewest for i in found for count in counts[:i] + counts[i + 1 :]):
        readings = "a header with the numbers of nodes and edges, or an edge"
        raise expected.unclear_header(table.name, " ".join(row), readings)
