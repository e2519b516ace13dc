"""Separators, headers, comments and encodings."""

import csv
import gzip
import io
from dataclasses import replace

import numpy as np
import pytest

from ergode.core.errors import InputError
from ergode.io import read_edges
from ergode.io.tables.files import decode
from ergode.networks.graph.growing import GrowingGraph


def edges(graph):
    rows, columns = graph.adjacency.nonzero()
    return {(u, v) for u, v in zip(graph.nodes[rows], graph.nodes[columns], strict=True) if u < v}


CLEAN = "source,target,time\n7,7,1\n7,30,2\n4,30,10\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n,,,,\r\n"),
        CLEAN.replace("\n", "\n \n\n"),
        CLEAN.upper(),
        CLEAN + CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        "sep=,\n" + CLEAN,
        "Edges from source to target,,\nExported,2021-01-01,\n,,\n" + CLEAN,
        "#made by hand\n" + CLEAN + '% the "end\n',
        "#" + CLEAN,
        "# Nodes: 3\n# FromNodeId\tToNodeId\tTime\n7\t7\t1\n  # more\n7\t30\t2\n4 30\t10\n",
        "% asym positive\n% 3 3 3\n7 7 5 1 \n7 30 1\t2\n 4 30 2 10\n",
        "Time (s),weight,To,From\n1,9,7,7\n2,8,30,7\n10,7,30,4\n",
        ",u,v,year,weight\n0,7,7,1,1\n1,7,30,2,1\n2,4,30,10,1\n".replace("u,v", "src,dst"),
        ",u,v,year\n0,7,7,1\n1,7,30,2\n2,4,30,10\n",
        "u v t\n7 7 0,5\n7 30 2,25\n4 30 10,5\n",
        '"source", "target", "time"\n"7", "7", "1"\n"7", "30", "2"\n"4", "30", "10"\n',
        'source,target,time,note\n7,7,1,"a\n# b, ""c"""\n7,30,2\n4,30,10,5" disk\n',
        "2020-01-01 09:00 7 7\n2020-01-01 10:00 7 30\n2020-01-01 11:00 4 30\n",
    ],
)
def test_forms_of_one_table(read, content):
    graph = read(content)
    assert graph.order == "time" and graph.n_tied == 0
    assert graph.nodes.tolist() == ["7", "30", "4"] and edges(graph) == {("30", "7"), ("30", "4")}


IDS = [
    "007",
    "7",
    "NA",
    "1e5",
    "C#",
    "null",
    "9" * 30,
    "José",
    "a b",
    "Doe, J",
    'say "hi"',
    "x;y",
    "=1+1",
    "5%",
]


@pytest.mark.parametrize("seed", range(16))
def test_written_tables_read_back(read, seed):
    rng = np.random.default_rng(seed)
    rows = [(*rng.choice(IDS, 2).tolist(), int(rng.integers(9))) for _ in range(rng.integers(3, 40))]
    text = io.StringIO()
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][rng.integers(2)]
    writer = csv.writer(text, delimiter=",;\t "[seed % 4], quoting=quoting)
    writer.writerows([("from", "to", "time")] * (seed < 8) + rows)
    graph = read(text.getvalue().encode(rng.choice(["utf-8", "cp1252", "utf-16"])), time=3)
    expected = GrowingGraph.from_edges(*zip(*rows, strict=True))
    assert graph.nodes.tolist() == expected.nodes.tolist() and edges(graph) == edges(expected)
    assert replace(graph.folded, notes=()) == expected.folded


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1 2", "1-2"),
        ("from to time\n5 bob 2001\n6 bob 2002\n", "5-bob 6-bob"),
        ("a,b\nb,c\n", "a-b b-c"),
        ("n1,n2\nn3,n4\n", "n1-n2 n3-n4"),
        ("node1,node2\nnode2,node3\nnode1,node3\n", "node1-node2 node2-node3 node1-node3"),
        ("node1,node2\nann,bob\n", "ann-bob"),
        ("u v\n1 2\n", "1-2"),
        ("My own network\n\nu,v\n1,2\n3,4\n", "1-2 3-4"),
        ("My own network\n1 2\n3 4\n", "1-2 3-4"),
        ("NA,1\n1,2\n", "1-NA 1-2"),
        ("the,cat\nfrom,to\nthe,to\n", "cat-the from-to the-to"),
        ("source,target\n#a,#b\n# note\n#b,c\n", "#a-#b #b-c"),
        ("C# F#\nF# Go\n", "C#-F# F#-Go"),
        ("source,target\n中文,ü€\n", "ü€-中文"),
    ],
)
def test_no_row_is_lost_or_invented(read, content, expected):
    assert edges(read(content)) == {tuple(edge.split("-")) for edge in expected.split()}


def test_the_header_option(read):
    content = "ann,bob\ncat,dan\n"
    with pytest.raises(InputError, match=r"header=True or header=False"):
        read(content)
    assert (read(content, header=True).n_edges, read(content, header=False).n_edges) == (1, 2)
    assert read(content, source="ANN", target="bob").n_edges == 1


def test_a_third_column_is_never_guessed(read):
    content = "5 1 2\n3 2 4\n"
    with pytest.raises(InputError, match=r"first row is 5 \| 1 \| 2.*source=.*target=.*time="):
        read(content)
    assert read(content, time=1).nodes[-1] == read(content, source="2", target="3", time="1").nodes[-1] == "1"
    weighted = read(content, source=1, target=2)
    assert weighted.order is None and weighted.folded.ignored == ("column 3",)
    assert read("% sym positive\n" + content).order is None


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "no rows"),
        ("source,target\n", {}, "no edges"),
        ("1\n2\n", {}, "two columns"),
        (CLEAN, {"source": 0}, "count from 1"),
        (CLEAN, {"time": "day"}, "no column 'day' .*source, target, time"),
        (CLEAN, {"source": 1, "target": "source"}, "same column"),
        ("source,target,year,date\n1,2,3,4\n", {}, "choose one"),
        (CLEAN + "5,,3\n", {}, "no value in column 'target'"),
        (CLEAN + "5,6,NA\n", {}, "no value in column 'time'"),
        (CLEAN + "5,6,3,5\n", {}, "3 columns"),
        pytest.param("1,2\n" * 5000 + "1,2,3\n", {}, r"\(1,2,3\) does not have", id="late long row"),
        ("1\n1,2\n3,4\n5,6\n", {}, r"first row .*\(1\) does not have .* 2 columns"),
        ("a b\nb c\nNew York b\nc a\n", {}, r"New York b"),
        ('source,target\n"a,b\nc",d\n', {}, "quote"),
        ('source,target\na,b\n"c,d\ne,f\n', {}, "quote"),
        ('source,target\na,b\n"c"d,e\n', {}, "quote"),
        ("1,2\n#2,3\n3,4\n", {}, "comment or data"),
        ("source,target\n1,2.0\n2,3.0\n", {}, "2.0 and another as 2"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "incomplete gzip"),
        (b"PK\x03\x04...", {}, "damaged or incomplete workbook"),
        ('source,target,note\na,b,"x\nc,d,y\n', {}, "quote"),
        (
            "source,target\nИван,Мария\nПётр,Ольга\n".encode("cp1251"),
            {"encoding": "utf-8"},
            "not text in utf-8",
        ),
        (CLEAN, {"encoding": "klingon"}, "no encoding 'klingon'"),
        (bytes(range(256)), {}, "not text"),
    ],
)
def test_faults_are_named_in_one_line(read, content, options, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(content, **options)
    assert "\n" not in str(error.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        read_edges(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("table", "options", "order", "nodes"),
    [
        ("id\nc\nz\na\nb b\n", {}, "nodes", "c,z,a,b b"),
        ("b b\nc\na\n", {}, "nodes", "b b,c,a"),
        ("label;Node;Arrival\nx;a;2,5\nx;b b;10\ny;c;1\n", {}, "nodes", "c,a,b b"),
        ("name,born\na,2\nb b,3\nc,1\n", {"node_time": "born"}, "nodes", "c,a,b b"),
        ("a,2\nb b,3\nc,1\n", {"node_time": 2}, "nodes", "c,a,b b"),
        ("id,label\nc,1\nz,1\na,2\nb b,2\n", {"order": "rows"}, "rows", "c,z,a,b b"),
        ("id,label\nc,1\nz,1\n", {}, None, "a,b b,c,z"),
    ],
)
def test_node_tables(read, table, options, order, nodes):
    graph = read("source,target\na,b b\nb b,c\n", nodes=table, **options)
    assert graph.order == order
    assert ",".join(graph.nodes if order else sorted(graph.nodes)) == nodes


def test_a_node_list_of_names_with_spaces_or_from_python(read):
    assert read("from,to\nA a,B b\n", nodes="id\nB b\nC c\nA a\n").nodes.tolist() == ["B b", "C c", "A a"]
    assert read("1 2\n", nodes=[2, 3, 1]).nodes.tolist() == ["2", "3", "1"]


@pytest.mark.parametrize("alphabet", ["éüñÅøß", "Иван田中😀€", "محمد김민<$^"])
def test_utf8_is_read_as_such_however_odd_the_ids(alphabet):
    rng = np.random.default_rng(0)
    for _ in range(20):
        text = "".join(rng.choice(list(alphabet + ",\n"), rng.integers(2, 60)))
        assert decode(text.encode(), "file") == ("file", text, ())
