"""--save and --resume."""

import csv

import pytest

from ergode import load


@pytest.fixture
def weeks(edges, tmp_path):
    """The file as it was after 110 arrivals, and as it is."""
    header, *rows = (whole := edges()).read_text().splitlines()
    earlier = [row for row in rows if int(row.split(",")[2]) < 110]
    (tmp_path / "earlier.csv").write_text("\n".join([header, *earlier]))
    return tmp_path / "earlier.csv", whole


def test_a_network_goes_on_from_last_week(ergode, weeks, tmp_path):
    model = tmp_path / "models" / "week.ergode"
    assert ergode("network", weeks[0], "--communities", 2, "--steps", 2, "--save", model)[0] == 0
    before = load(model)
    options = "--steps", 2, "--resume", model, "--save", model, "--out", tmp_path / "out"
    assert ergode("network", weeks[1], *options)[0] == 0
    after = load(model)
    assert (before.graph_.n_nodes, after.graph_.n_nodes, after.n_communities) == (110, 120, 2)
    rows = list(csv.DictReader((tmp_path / "out" / "nodes.csv").read_text().splitlines()))
    assert [int(row["community"]) for row in rows[:110]] == before.labels_.tolist()
    for command, words in [
        (("forecast",), "holds a MarkovSBM"),
        (("network", "--model", "geometric"), "is of --model blocks"),
        (("network", "--period", 2), "resumes a DynamicSBM"),
    ]:
        status, _, errors = ergode(*command, weeks[1], "--resume", model)
        assert status == 2 and words in errors


def test_a_forecast_goes_on_from_last_week(ergode, weeks, tmp_path):
    model = tmp_path / "week.ergode"
    assert ergode("forecast", weeks[0], "--seed", 3, "--save", model)[0] == 0
    assert ergode("forecast", weeks[1], "--resume", model, "--save", model)[0] == 0
    assert load(model).graph_.n_nodes == 120 and load(model).random_state == 3


@pytest.mark.parametrize("command", ["network", "forecast"])
def test_nothing_but_a_model_is_overwritten_or_resumed(ergode, edges, tmp_path, command):
    before = (file := edges()).read_bytes()
    for options, words in [
        (("--save", file), "would be overwritten"),
        (("--save", tmp_path), "would be overwritten"),
        (("--save", file / "model"), "Cannot write"),
        (("--save", tmp_path / "out" / "report.html", "--out", tmp_path / "out"), "a file of its own"),
        (("--resume", file), "not a saved model"),
        (("--resume", tmp_path / "absent"), "Cannot read"),
    ]:
        status, _, errors = ergode(command, file, *options)
        assert status == 2 and words in errors
    assert file.read_bytes() == before
