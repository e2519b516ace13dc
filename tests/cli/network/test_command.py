import csv
import json
import os

import numpy as np
import pytest

from ergode.io import read_edges
from ergode.networks import MarkovSBM, misclassification


def columns(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {name: list(values) for name, *values in zip(*csv.reader(file), strict=True)}


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_hold_what_the_library_gives(ergode, edges, drawn, tmp_path):
    out = tmp_path / "new" / "results"
    status, printed, errors = ergode("network", edges(), "--out", out, "--steps", 3, "--seed", 5)
    assert (status, errors) == (0, "")
    assert "120 nodes fall into 2 communities" in printed
    assert set(contents(out)) == {"report.html", "summary.json", "nodes.csv", "links.csv", "network.graphml"}
    sbm = MarkovSBM(random_state=5).fit(read_edges(edges(), rng=5))
    nodes, links, summary = (
        columns(out / "nodes.csv"),
        columns(out / "links.csv"),
        strict_json(out / "summary.json"),
    )
    assert list(nodes) == [
        "node",
        "arrival",
        "community",
        "probability",
        "group",
        "group_probability",
        "level_0",
    ]
    assert nodes["node"] == [f"n{i}" for i in range(120)]
    assert nodes["arrival"] == list(map(str, range(120)))
    assert misclassification(drawn.labels, nodes["community"]) < 0.02
    assert np.allclose(np.array(nodes["probability"], float), sbm.membership_.max(1), rtol=1e-5)
    chances = np.array(links["probability"], float)
    assert sorted(links["node"]) == sorted(nodes["node"])
    assert (np.diff(chances) <= 0).all()
    assert np.allclose(chances, sbm.predict_links(3)[[int(node[1:]) for node in links["node"]]], rtol=1e-5)
    assert (summary["n_nodes"], summary["n_edges"], summary["n_communities"]) == (120, drawn.graph.n_edges, 2)
    assert (summary["order"], summary["n_tied"], summary["folded"]["loops"]) == ("time", 0, 120)
    for name in ("transition", "transition_se", "connectivity", "connectivity_se"):
        assert np.allclose(summary[name], getattr(sbm, name + "_"))
    assert summary["dynamics_test"]["pvalue"] == sbm.dynamics_test().pvalue
    assert str(tmp_path).encode() not in b"".join(contents(out).values())


def test_without_an_order_nothing_is_said_of_dynamics(ergode, edges, tmp_path):
    status, printed, _ = ergode("network", edges(), "--order", "NONE", "--out", tmp_path / "out")
    summary = strict_json(tmp_path / "out" / "summary.json")
    assert status == 0
    assert "--time" in printed and "time=" not in printed
    assert "p =" not in printed
    assert set(columns(tmp_path / "out" / "nodes.csv")["arrival"]) == {""}
    assert summary["order"] is summary["transition"] is summary["dynamics_test"]["pvalue"] is None


def test_options_reach_the_reader_and_the_model(ergode, tmp_path):
    (tmp_path / "e.txt").write_text("7 a b\n7 b c\n7 c d\n7 d a\n")
    (tmp_path / "n.csv").write_text("id,joined\na,04/01/05\nb,03/02/05\nc,02/03/05\nd,01/04/05\n")
    reading = ["--no-header", "--source", 2, "--target", 3, "--nodes", tmp_path / "n.csv", "--decimal", ","]
    model = ["--communities", 2, "--degree-corrected", "yes", "--jobs", 1, "--out", tmp_path / "out"]
    dates = ["--node-time", "joined", "--date-format", "mdy"]
    assert ergode("network", tmp_path / "e.txt", *reading, *dates, *model)[0] == 0
    summary = strict_json(tmp_path / "out" / "summary.json")
    assert columns(tmp_path / "out" / "nodes.csv")["node"] == list("dcba")
    assert (summary["n_communities"], summary["degree_corrected"]) == (2, True)


def test_the_report_names_members_and_their_attributes(ergode, tmp_path):
    pairs = [(u, i) for u in range(30) for i in range(12) if u % 2 == i % 2 and (u + 2 * i) % 5]
    (tmp_path / "e.csv").write_text("user_id,item_id\n" + "".join(f"{u},{i}\n" for u, i in pairs))
    nodes = [f"{side}:{i},{side}<{i % 2}\n" for side, n in (("left", 30), ("right", 12)) for i in range(n)]
    (tmp_path / "n.csv").write_text("id,kind\n" + "".join(nodes))
    options = "--bipartite", "--nodes", tmp_path / "n.csv", "--ignore", "age", "--out", tmp_path / "out"
    assert ergode("network", tmp_path / "e.csv", *options, "--compare", "Kind")[0] == 0
    page, summary = (
        (tmp_path / "out" / "report.html").read_text(),
        strict_json(tmp_path / "out" / "summary.json"),
    )
    assert "item 3" in page and "right&lt;1 (100%)" in page
    assert (summary["agreement"]["index"], summary["used"]) == (1, ["sides"])
    assert "they have kind" in ergode("network", tmp_path / "e.csv", *options, "--compare", "age")[2]


def test_a_rerun_replaces_its_results_with_the_same_bytes_on_any_number_of_threads(ergode, edges, tmp_path):
    assert ergode("network", edges(), "--out", tmp_path, "--jobs", 1)[0] == 0
    first = contents(tmp_path)
    (tmp_path / "links.csv").write_text("stale")
    assert ergode("network", edges(), "--out", tmp_path, "--jobs", 2)[0] == 0
    assert contents(tmp_path) == first


def test_ids_stay_as_typed_unless_a_spreadsheet_would_run_them(ergode, edges, tmp_path):
    ordinary = ["007", "7", "-5", "1e5", "NA", "é", "<script>", "a,b", 'say "x"', "a-b"]
    assert ergode("network", edges([*ordinary, "=1+1"]), "--out", tmp_path / "out")[0] == 0
    assert columns(tmp_path / "out" / "nodes.csv")["node"][:11] == [*ordinary, "'=1+1"]
    assert {*ordinary, "'=1+1"} < set(columns(tmp_path / "out" / "links.csv")["node"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("network", "Missing argument"),
        ("netwrok {edges}", "No such command"),
        ("network {edges}.missing", "check the path"),
        ("network {folder}", "is a folder"),
        ("network {edges} --tiem 3", "--tiem"),
        ("network {edges} --time when", "no column 'when'"),
        ("network {edges} --order first", "'rows'"),
        ("network {edges} --communities many", "neither 'auto'"),
        ("network {edges} --communities 121", "from 1 to 120"),
        ("network {edges} --max-communities 5000", "from 1 to 2048"),
        ("network {edges} --steps 0", "--steps"),
        ("network {edges} --seed -1", "--seed"),
        ("network {edges} --jobs 0", "--jobs"),
        ("network {edges} --out=", "empty"),
        ("network {edges} --out {edges}", "not a folder"),
        ("demo --out {edges}/below", "not a folder"),
        ("demo --out {folder}", "edges.csv would be overwritten"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(ergode, edges, tmp_path, arguments, cause):
    names = {"edges": edges(), "folder": tmp_path}
    status, printed, errors = ergode(*(word.format(**names) for word in arguments.split()))
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert list(contents(tmp_path)) == ["edges.csv"]


@pytest.fixture
def no_reading(monkeypatch):
    monkeypatch.setattr("ergode.io.read_edges", lambda *_, **__: pytest.fail("The work began."))


@pytest.mark.usefixtures("no_reading")
def test_out_never_overwrites_an_input_or_a_users_file(ergode, edges, tmp_path):
    links, nodes = edges(name="links.csv"), edges(name="nodes.csv")
    other, before = edges(), contents(tmp_path)
    assert "overwrite the input" in ergode("network", links, "--out", tmp_path)[2]
    assert "overwrite the input" in ergode("network", other, "--nodes", nodes, "--out", tmp_path)[2]
    assert "nodes.csv would be overwritten" in ergode("network", other, "--out", tmp_path)[2]
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("no_reading")
@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="needs a folder that refuses us")
def test_a_read_only_folder_is_refused_before_the_work(ergode, edges, tmp_path):
    (tmp_path / "locked").mkdir(0o500)
    status, _, errors = ergode("network", edges(), "--out", tmp_path / "locked" / "out")
    assert status == 2
    assert "Cannot write" in errors


def test_a_backtest_reaches_the_terminal_the_summary_and_the_report(ergode, edges, tmp_path):
    status, printed, _ = ergode("network", edges(), "--backtest", "--out", tmp_path / "out")
    expected = MarkovSBM().fit(read_edges(edges())).backtest()
    found = strict_json(tmp_path / "out/summary.json")["backtest"]
    assert status == 0 and "Preferential attachment" in printed
    assert found["dynamics_help"] == expected.dynamics_help
    assert found["scores"]["with dynamics"]["auc"] == expected.scores["with dynamics"].auc
    assert expected.verdict in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_published_procedure_can_be_named(ergode, edges, drawn, tmp_path):
    status, _, _ = ergode(
        "network", edges(), "--method", "sdp", "--communities", 2, "--out", tmp_path / "out"
    )
    nodes = columns(tmp_path / "out/nodes.csv")
    assert status == 0 and set(nodes["probability"]) == {"1"}
    assert misclassification(drawn.labels, nodes["community"]) < 0.03
