"""Parquet, GML, GraphML, KONECT and real networks."""

import gzip
import io
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest

from ergode.core.errors import InputError
from ergode.io import read_edges

NETWORKS = Path(__file__).parents[3] / "shared" / "data" / "networks"


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


@pytest.mark.parametrize("ids", [[30, 7, 4], ["007", "NA", "4"], ["30", "7", "4"]])
@pytest.mark.parametrize(
    "time",
    [
        [0.5, 2, 1e20],
        [datetime(2020, 1, day) for day in (1, 2, 3)],
        [datetime(2020, 1, day, tzinfo=ZoneInfo("Europe/Paris")) for day in (1, 2, 3)],
    ],
)
def test_parquet(read, ids, time):
    content = parquet(rowid=[9, 8, 7], source=ids, target=ids[:1] * 3, time=pl.Series(time, strict=False))
    assert read(content).nodes.tolist() == ids


def test_each_stored_type_of_parquet(measure):
    columns = {
        "gap": [1, None],
        "price": [Decimal("1.10"), None],
        "day": [date(2020, 1, 31), None],
        "wait": [timedelta(seconds=5), None],
        "ok": [True, None],
        "tags": [[1], None],
    }
    expected = [[1, None], [1.1, None], ["2020-01-31T00:00:00", "NaT"], [5, None], ["true", ""], ["[1]", ""]]
    assert measure(parquet(**columns), decimal=",") == (list(columns), expected)


def test_parquet_edges_with_a_text_node_table(read):
    assert read(parquet(a=[1], b=[2]), nodes="id\n2\n1\n").nodes.tolist() == ["2", "1"]
    with pytest.raises(InputError, match="damaged"):
        read(parquet(a=[1], b=[2])[:-20])


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml])
def test_graph_files_from_networkx(read, write):
    graph = nx.MultiGraph()
    graph.add_nodes_from([("007", {"born": 3}), ("Zoë & co", {"born": 1}), ("7", {"born": 2}), ("lone", {})])
    graph.add_edges_from([("7", "7", {"Time": 1}), ("7", "007", {"Time": 2}), ("7", "Zoë & co", {"Time": 3})])
    file = io.BytesIO()
    write(graph, file)
    content = file.getvalue()
    assert read(gzip.compress(content)).nodes.tolist() == ["lone", "7", "007", "Zoë & co"]
    assert read(content, time="BORN").nodes.tolist() == ["lone", "Zoë & co", "7", "007"]
    assert read(content, order="rows").nodes.tolist() == list(graph)
    with pytest.raises(InputError, match="not valid"):
        read(content[:-30])


@pytest.mark.parametrize("form", ["gml", "graphml"])
def test_graph_files_from_igraph(tmp_path, form):
    path = tmp_path / "graph"
    igraph.Graph([(0, 1)], vertex_attrs={"name": ["b", "a"]}).write(str(path), form)
    assert read_edges(path, order="rows").nodes.tolist() == ["b", "a"]


def test_gml_ids_stand_in_for_labels_that_cannot_serve(read):
    content = 'graph [ node [ id 10 label "a" ] node [ id 2 label "{}" ] edge [ source 2 target 10 ] ]'
    assert set(read(content.format("b")).nodes) == {"a", "b"}
    assert set(read(content.format("a")).nodes) == {"2", "10"}
    assert read(content.format("b"), order="id").nodes.tolist() == ["2", "10"]


def test_the_sides_of_a_bipartite_konect_file_stay_apart(read):
    graph = read("% bip unweighted\n1 1\n2 1\n")
    assert set(graph.nodes) == {"left:1", "left:2", "right:1"} and graph.n_edges == 2


def test_reading_a_table_imports_no_heavy_extras(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("from,to,date\na,b,4/15/04\n")
    code = (
        "import sys, ergode.io; before = set(sys.modules); assert 'pyarrow' not in before; "
        "ergode.io.read_edges(sys.argv[1], order='id'); "
        "assert not {'openpyxl', 'igraph', 'narwhals'} & (set(sys.modules) - before)"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)


@pytest.mark.skipif(not NETWORKS.is_dir(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("file", "options", "ends", "order"),
    [
        ("email_eu_core/email-Eu-core.txt", {}, slice(2), None),
        ("high_school_2012/thiers_2012.csv.gz", {"time": 1, "source": 2, "target": 3}, slice(1, 3), "time"),
        ("collegemsg/collegemsg.csv.gz", {}, slice(2), "time"),
        ("collegemsg/CollegeMsg.txt.gz", {}, slice(2), "time"),
        ("bitcoin_alpha/soc-sign-bitcoinalpha.csv.gz", {}, slice(2), "time"),
        ("pubmed/pubmed-edges.csv.gz", {"nodes": NETWORKS / "pubmed/pubmed-nodes.csv.gz"}, slice(2), "time"),
    ],
)
def test_real_tables_match_networkx(file, options, ends, order):
    with (gzip.open if file.endswith(".gz") else open)(NETWORKS / file, "rt") as lines:
        pairs = [line.replace(",", " ").split()[ends] for line in lines if line[0].isdigit()]
    graph, expected = read_edges(NETWORKS / file, **options), nx.Graph(pairs)
    expected.remove_edges_from(nx.selfloop_edges(expected))
    assert (graph.order, graph.folded.records, graph.n_nodes) == (order, len(pairs), len(expected))
    assert np.diff(graph.adjacency.indptr).tolist() == [expected.degree[node] for node in graph.nodes]


@pytest.mark.skipif(not NETWORKS.is_dir(), reason="needs the shared data")
def test_real_gml():
    football = read_edges(NETWORKS / "football/football.gml")
    assert (football.n_nodes, football.n_edges, football.order) == (115, 613, None)
    assert "Alabama" in football.nodes
    assert read_edges(NETWORKS / "polblogs/polblogs.gml.gz").n_nodes == 1490
