import csv
import json
from itertools import combinations

import pytest

from ergode import load
from ergode.cli import run


@pytest.fixture
def edges(tmp_path):
    """Two teams of ten, of which three members change sides in the second year."""
    names = ["<b>ann", *(f"p{i}" for i in range(19))]
    teams = {2020: (names[:10], names[10:]), 2021: (names[3:10], names[10:] + names[:3])}
    rows = [f"{a},{b},{year}" for year in teams for team in teams[year] for a, b in combinations(team, 2)]
    (path := tmp_path / "teams.csv").write_text("\n".join(["source,target,year", *rows]))
    return str(path)


def movers(folder):
    with (folder / "moves.csv").open() as file:
        return {(row["node"], row["period"]) for row in csv.DictReader(file)}


@pytest.mark.parametrize("options", [["--period", "year"], []])
def test_the_movers_are_listed_with_or_without_the_option(edges, tmp_path, options):
    out = tmp_path / "out"
    assert run(["network", edges, *options, "--out", str(out)]) == 0
    assert movers(out) == {("<b>ann", "2021"), ("p0", "2021"), ("p1", "2021")}
    assert "3 of the 20 nodes" in json.loads((out / "summary.json").read_text())["verdict"]
    page = (out / "report.html").read_text()
    assert "<b>ann" not in page and "How the communities flow" in page
    assert not (out / "nodes.csv").exists()


def test_fixed_communities_can_be_asked_for_and_come_with_the_news(edges, tmp_path):
    out = tmp_path / "out"
    assert run(["network", edges, "--model", "blocks", "--out", str(out)]) == 0
    verdict = json.loads((out / "summary.json").read_text())["verdict"]
    assert verdict.startswith("The communities change") and (out / "nodes.csv").exists()


def test_a_fit_by_periods_goes_on_with_its_numbers(edges, tmp_path):
    model, out = str(tmp_path / "teams.ergode"), tmp_path / "out"
    assert run(["network", edges, "--period", "year", "--save", model]) == 0
    before = load(model)
    # The smaller team grows to be the larger.
    teams = [f"p{i}" for i in [*range(2, 9), *range(30, 55)]], ["<b>ann", *(f"p{i}" for i in range(9, 19))]
    with (tmp_path / "teams.csv").open("a") as file:
        file.writelines(f"\n{a},{b},2022" for team in teams for a, b in combinations(team, 2))
    assert run(["network", edges, "--resume", model, "--save", model, "--out", str(out)]) == 0
    after = load(model)
    assert after.periods_.tolist() == ["2020", "2021", "2022"] and len(movers(out)) == 3
    assert (after.labels_[after.graph_.positions(before.graph_.nodes.tolist()), :2] == before.labels_).all()
    assert (after.labels_ == 1).sum() > (after.labels_ == 0).sum()


def test_options_of_other_analyses_are_refused(edges, capsys):
    assert run(["network", edges, "--period", "2", "--backtest"]) == 2
    assert "--backtest does not apply" in capsys.readouterr().err
