import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ergode.core.errors import InputError
from ergode.io import read_edges
from ergode.networks import GrowingGraph

ROWS = {"from": list("baabc"), "to": list("abbba"), "time": [3, 1, 1, 2, 5], "weight": [1.5, 0, 2, -1, 4]}


def from_file(path, **options):
    pd.DataFrame(ROWS).to_csv(path / "edges.csv", index=False)
    return read_edges(path / "edges.csv", **options)


@pytest.mark.parametrize("order", [None, "id", "none"])
def test_every_record_is_kept_whatever_sets_the_order(tmp_path, order):
    for graph in (
        GrowingGraph.from_edges(*ROWS.values(), order=order),
        GrowingGraph.from_frame(pd.DataFrame(ROWS), order=order),
        from_file(tmp_path, order=order),
    ):
        events = graph.events
        columns = events.source, events.target, events.time, events.weight
        assert [column.tolist() for column in columns] == list(ROWS.values())
        assert events.directed and not events.bipartite and (len(events), graph.n_edges) == (5, 2)


@pytest.mark.parametrize(
    ("text", "directed"),
    [
        ("source,target\n1,2\n2,1\n2,3\n", True),
        ("source,target\n3,2\n2,1\n1,4\n", True),
        ("source,target\n1,2\n2,3\n1,3\n", False),
        ("source,target\n1,2\n2,1\n2,3\n3,2\n", False),
        ("source,target,time\n1,2,1\n2,1,1\n2,3,2\n3,2,2\n", False),
        ("source,target,time\n1,2,1\n2,1,2\n2,3,3\n3,2,4\n", True),
        ("node1,node2\n1,2\n2,1\n2,3\n", False),
        ("3 2\n2 1\n1 4\n", False),
        ("user,item\n1,7\n2,7\n2,8\n", True),
        ("% sym unweighted\n1 2\n2 1\n2 3\n", False),
        ("% asym unweighted\n1 2\n2 3\n", True),
        ("graph [ directed 1 node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]", True),
        ("graph [ node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 ] ]", False),
    ],
)
def test_direction_is_as_the_file_shows_unless_it_is_given(tmp_path, text, directed):
    (tmp_path / "edges").write_text(text)
    assert read_edges(tmp_path / "edges").events.directed is directed
    assert read_edges(tmp_path / "edges", directed=not directed).events.directed is not directed


def test_weights_that_are_asked_for_must_be_numbers():
    frame = pd.DataFrame(ROWS | {"weight": list("xyzxy")})
    assert GrowingGraph.from_frame(frame).events.weight is None
    with pytest.raises(InputError, match="one number in each row"):
        GrowingGraph.from_frame(frame, weight="weight")


def test_a_slip_among_weights_is_refused_and_drops_none_of_them(tmp_path):
    frame = pd.DataFrame(ROWS | {"weight": ["1.5", "2", "2x", "1", "4"]})
    frame.to_csv(tmp_path / "edges.csv", index=False)
    with pytest.raises(InputError, match="2x"):
        read_edges(tmp_path / "edges.csv")
    with pytest.raises(InputError, match="one number in each row"):
        GrowingGraph.from_frame(frame)


def test_the_node_table_follows_the_nodes(tmp_path):
    table = pd.DataFrame({"id": list("czb"), "team": ["red", "blue", None], "age": [30, 40, 50]})
    table.to_csv(tmp_path / "nodes.csv", index=False)
    for nodes in (table, tmp_path / "nodes.csv"):
        graph = from_file(tmp_path, nodes=nodes)
        places = graph.positions(list("abcz"))
        assert graph.node_attributes["team"][places].tolist() == [None, None, "red", "blue"]
        np.testing.assert_array_equal(graph.node_attributes["age"][places], [np.nan, 50, 30, 40])


def test_graphs_and_matrices_keep_their_weights_and_direction():
    club = nx.karate_club_graph()
    graph = GrowingGraph.from_networkx(club)
    assert graph.events.weight.sum() == club.size("weight") and not graph.events.directed
    assert graph.node_attributes["club"].tolist() == [club.nodes[node]["club"] for node in graph.nodes]
    for matrix, records, directed in (
        ([[0, 1], [1, 0]], [(0, 1)], False),
        ([[0, 2], [2, 1]], [(0, 1, 2), (1, 1, 1)], False),
        ([[0, 2], [3, 0]], [(0, 1, 2), (1, 0, 3)], True),
        ([[0, 0], [1, 0]], [(1, 0)], True),
    ):
        events = GrowingGraph.from_adjacency(np.array(matrix)).events
        columns = [column for column in (events.source, events.target, events.weight) if column is not None]
        assert (list(zip(*columns, strict=True)), events.directed) == (records, directed)


@pytest.mark.parametrize(("slips", "directed"), [(0.0, False), (0.01, False), (0.2, True)])
def test_a_few_slips_from_a_convention_show_no_direction(slips, directed):
    rng = np.random.default_rng(0)
    low, high = np.sort([rng.choice(30, 2, replace=False) for _ in range(2000)]).T
    time, odd = np.arange(2000), rng.random(2000) < slips
    lower_first = GrowingGraph.from_edges(np.where(odd, high, low), np.where(odd, low, high), time)
    mirrored = GrowingGraph.from_edges(
        np.r_[low, high[~odd]], np.r_[high, low[~odd]], np.r_[time, time[~odd]]
    )
    assert lower_first.events.directed is mirrored.events.directed is directed
