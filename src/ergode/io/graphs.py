"""Graph files: GML, GraphML, GEXF, Pajek, node-link JSON and networkx's edge lists."""

import html
import json
import re
import warnings
from ast import literal_eval
from collections.abc import Callable
from functools import cache
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from unicodedata import normalize
from xml.etree import ElementTree

from ergode.core.columns.lookup import TIME, Column, plain
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.io.matrices import check_nodes
from ergode.io.tables.cells import shown
from ergode.networks.graph.convert import Attributes, by_name, from_attributes
from ergode.networks.graph.records import Records
from ergode.networks.graph.roles import ARRIVAL, named


class _Graph(NamedTuple):
    """Edges are pairs of positions among the `ids`. The attributes `labels` may hold better ids."""

    ids: list[Any]
    edges: list[tuple[int, int]]
    of_nodes: Attributes
    of_edges: Attributes
    directed: bool | None
    labels: tuple[str, ...] = ()


def graph_format(text: str) -> str | None:
    """The format that the text begins like, whatever the file's name."""
    return next((kind for kind, (start, _) in _FORMATS.items() if re.match(start, text[:20_000])), None)


def read_graph(
    data: bytes, name: str, kind: str, time: Column | None, weight: Column | None, order: str | None
) -> Records:
    """Records with ids as text. The time is the attribute so named, or else the one with a usual name."""
    try:
        graph = _FORMATS[kind][1](data)
    except InputError:
        raise
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"{name} is not valid {kind} ({cause:.160}); mend it or export it again.") from None
    ids, of_nodes = list(map(shown, graph.ids)), dict(graph.of_nodes)
    if "" in ids:
        raise InputError(f"A node of {name} has no id; give each one.")
    # Writers number the nodes 0, 1, ... or n0, n1, ... and keep the user's id in another attribute.
    for key in filter(of_nodes.__contains__, graph.labels):
        labels = list(map(shown, of_nodes[key]))
        # networkx writes letters outside ASCII as numbered entities, which igraph leaves as they are.
        labels = list(map(html.unescape, labels)) if kind == "GML" else labels
        # To ask for the order of the ids is not to ask for that of the alphabet.
        sortable = order != "id" or all(re.search(r"\d", label) for label in labels)
        if sortable and "" not in labels and len(set(labels)) == len(labels):
            ids = labels
            del of_nodes[key]
            break
    ids = [normalize("NFC", text) for text in ids]
    time = _time_attribute([list(of_nodes), list(graph.of_edges)], name, time, order)
    weight = None if weight is None else str(weight)
    return from_attributes(ids, graph.edges, of_nodes, graph.of_edges, time, weight, graph.directed)


def _time_attribute(sides: list[list[str]], name: str, time: Column | None, order: str | None) -> str | None:
    if order not in (None, "time"):
        return None
    for keys in reversed(sides) if order == "time" else sides:
        words = TIME | ARRIVAL | {"start"} if time is None else {plain(str(time))}
        found = [keys[i] for i in named(keys, words, range(len(keys)))]
        if len(found) > 1 and time is None:
            raise InputError(
                f"{name} may have its times in {' or '.join(found)}; choose with {spell_options('time')}."
            )
        if found:
            return str(time) if time in found else found[0]
    return None if time is None else str(time)


def _by_igraph(data: bytes, reader: str, *labels: str) -> _Graph:
    import igraph

    # igraph warns of the nested attributes, such as drawing styles, that it leaves out.
    with TemporaryFile() as copy, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        copy.write(data)
        copy.seek(0)
        copy.flush()
        try:
            graph = getattr(igraph.Graph, reader)(copy)
        except igraph.InternalError as error:
            raise ValueError(re.sub(r"^Error at \S+ ", "", str(error)).split(" -- ")[0]) from None
    of_nodes, of_edges = ({key: side[key] for key in side.attributes()} for side in (graph.vs, graph.es))
    n = graph.vcount()
    ids = list(range(1, n + 1)) if reader == "Read_Pajek" else of_nodes.pop("id", [""] * n)
    return _Graph(ids, graph.get_edgelist(), of_nodes, of_edges, graph.is_directed(), labels)


def _gml(data: bytes) -> _Graph:
    # Gephi does not quote its name.
    return _by_igraph(
        re.sub(rb'(?m)^\s*Creator +\w[^"\n\[\]]*$', b"", data, count=1), "Read_GML", "name", "label"
    )


def _pajek(data: bytes) -> _Graph:
    check_nodes(max(map(int, re.findall(rb"(?i)\*vertices\s+(\d+)", data)), default=0), "The Pajek file")
    # igraph takes the direction from the last section, which Pajek often leaves empty.
    data = re.sub(rb"(?im)^\*(arcs|edges)\w*\s*(?=\*|\Z)", b"", data)
    graph = _by_igraph(data + b"\n", "Read_Pajek", "name", "id")
    return graph._replace(directed=graph.directed or bool(re.search(rb"(?im)^\*arcs", data)))


def _graphml(data: bytes) -> _Graph:
    # igraph leaves out hyperedges, and all graphs but the first.
    if len(re.findall(rb"<(?:\w+:)?(?:graph|hyperedge)[\s>/]", data)) != 1:
        root = ElementTree.fromstring(data)
        if len(graphs := root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
            raise ValueError("one graph without hyperedges is needed")
        for node in root.findall(".//{*}graph/.."):
            for inner in node.findall("{*}graph") if node is not root else []:
                node.remove(inner)
                graphs[0].extend(inner.findall("{*}node") + inner.findall("{*}edge"))
        data = ElementTree.tostring(root)
    graph = _by_igraph(data, "Read_GraphML")
    # igraph's XML parser leaves an ampersand in an id escaped.
    ids = [text.replace("&#38;", "&") for text in graph.ids]
    return graph._replace(ids=ids, labels=("name",) * (ids == [f"n{i}" for i in range(len(ids))]))


def _of_rows(nodes: list[dict[str, Any]], edges: list[dict[str, Any]], directed: bool | None) -> _Graph:
    """Nodes with an "id", and edges whose "source" and "target" are ids, which need not be listed."""
    ids = [shown(node.pop("id")) for node in nodes]
    ends = [shown(edge.pop(key)) for edge in edges for key in ("source", "target")]
    listed = set(ids)
    ids += [end for end in dict.fromkeys(ends) if end not in listed]
    places = map({node: i for i, node in enumerate(ids)}.__getitem__, ends)
    of_nodes = by_name(nodes + [{}] * (len(ids) - len(nodes)))
    return _Graph(ids, list(zip(places, places, strict=True)), of_nodes, by_name(edges), directed)


def _gexf(data: bytes) -> _Graph:
    (graph,) = ElementTree.fromstring(data).findall("{*}graph")

    def rows(side: str, kept: tuple[str, ...]) -> list[dict[str, Any]]:
        """One for each node, and one for each spell of an edge."""
        declared = {
            a.get("id"): a for a in graph.iterfind(f"{{*}}attributes[@class='{side}']/{{*}}attribute")
        }
        found = []
        for element in graph.iterfind(f".//{{*}}{side}"):
            row: dict[str, Any] = {key: text for key, text in element.items() if key in kept}
            for value in element.iterfind("{*}attvalues/{*}attvalue"):
                about, text = declared.get(value.get("for"), value), value.attrib["value"]
                numeric = about.get("type") in ("integer", "long", "float", "double")
                row.setdefault(about.get("title") or value.attrib["for"], float(text) if numeric else text)
            spells = element.findall("{*}spells/{*}spell") or [element]
            starts = [spell.get("start", spell.get("timestamp")) for spell in spells]
            found += [
                row | ({"start": start} if start else {}) for start in starts[: 1 if side == "node" else None]
            ]
        return found

    default = graph.get("defaultedgetype", "undirected")
    directed = any(edge.get("type", default) == "directed" for edge in graph.iterfind(".//{*}edge"))
    read = _of_rows(rows("node", ("id", "label")), rows("edge", ("source", "target", "weight")), directed)
    return read._replace(labels=("label",) * all(re.fullmatch(r"n?\d+", node) for node in read.ids))


def _node_link(data: bytes) -> _Graph:
    graph = json.loads(data)
    nodes, edges = graph["nodes"], graph["links" if "links" in graph else "edges"]
    # Without ids, as in D3's early examples, an end is a position among the nodes.
    numbered = bool(nodes) and not any("id" in node for node in nodes)
    if numbered:
        by_place = all(type(edge["source"]) is int for edge in edges)
        nodes = [node | {"id": i if by_place else node["name"]} for i, node in enumerate(nodes)]
    read = _of_rows(nodes, edges, graph.get("directed"))
    if len(read.ids) > len(nodes):
        raise KeyError(f"the node {read.ids[-1]}")
    return read._replace(labels=("name", "label") * numbered)


def _edge_list(data: bytes) -> _Graph:
    edges, parse = [], cache(lambda text: literal_eval(re.sub(r"\bnp\.\w+(?=\()", "", text)))
    for line in data.decode().split("\n"):
        if found := re.fullmatch(_EDGE, line):
            edges.append({**parse(found[4]), "source": found[1], "target": found[3]})
        elif line.strip() and line[0] != "#":
            raise ValueError(f"the line {line!r:.80} is not two ids and their attributes")
    return _of_rows([], edges, None)


_EDGE = r"(\S+?)([ ,;\t])(\S+?)\2(\{(?:'.*)?\}) *"
_XML = r"(?s)\s*<(?:[?!].*<)?{}[\s>]"
_FORMATS: dict[str, tuple[str, Callable[[bytes], _Graph]]] = {
    "GML": (r"(?i)(?:\s*(?:#[^\n]*\n|\w+[ \t]+(?:\"[^\"]*\"|[\d.]+)\s))*\s*graph\s*\[", _gml),
    "GraphML": (_XML.format("graphml"), _graphml),
    "GEXF": (_XML.format("gexf"), _gexf),
    "Pajek": (r"(?i)\s*(?:(?:%|/\*|\*network).*\s+)*\*vertices\s", _pajek),
    "node-link JSON": (
        r'(?s)\s*\{(?:(?!\}\s*\{"source|\}\n\{).)*?"(?:nodes|links|edges)"\s*:\s*\[',
        _node_link,
    ),
    "networkx edge list": (rf"(?:#.*\n|\n)*{_EDGE}(?:\n|\Z)", _edge_list),
}
