import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ergode.cli import run
from ergode.selective import lasso_inference, link_inference


@pytest.fixture
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 3)).round(3), columns=["=dose", "<b>$age$", "noise"])
    frame["site"] = rng.choice(["arm", "leg", "neck"], 90, p=[0.5, 0.3, 0.2])
    frame["y"] = (frame["=dose"] - frame["<b>$age$"] + 2 * (frame.site == "leg") + rng.normal(size=90)).round(
        3
    )
    frame.to_csv("cases.csv", index=False)
    return frame


def select(*arguments):
    assert run(["select", *arguments, "--out", "out"]) == 0
    return json.loads(Path("out/summary.json").read_text("utf-8"))


def test_the_command_gives_the_librarys_numbers_and_keeps_text_as_text(cases, tmp_path):
    summary, expected = (
        select("cases.csv", "--level", "0.9"),
        lasso_inference(cases.drop(columns="y"), cases.y),
    )
    assert summary["selected"] == list(expected.names)
    table = pd.read_csv("out/coefficients.csv")
    assert_allclose(
        [table.low, table.high, table.pvalue], [*expected.confidence_interval(0.9), expected.pvalue], 1e-5
    )
    assert table.name[0] == "'=dose"
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<b>" not in page
    assert page.count("&lt;b&gt;$age$") == 2
    assert "A naive interval" in page


def test_an_untidy_file_gives_the_same_result(cases):
    clean = select("cases.csv")
    cases.loc[::2, "site"] = cases.site.str.upper()
    cases.loc[90] = [1.0, np.nan, 1.0, "arm", 1.0]
    cases.assign(patient_id=range(91), who=[f"p{i}" for i in range(91)], day="2020-01-31").to_csv(
        "untidy.csv", sep=";", decimal=","
    )
    untidy = select("untidy.csv")
    assert_allclose(*([row["pvalue"] for row in summary["coefficients"]] for summary in (clean, untidy)))
    assert all(words in " ".join(untidy["notes"]) for words in ("1 of 91 rows", "patient_id", "who", "day"))


def test_columns_are_chosen_and_codes_become_factors(cases):
    cases.assign(site=cases.site.map({"arm": 1, "leg": 2, "neck": 3})).to_csv("coded.csv", index=False)
    assert select("coded.csv", "-y", "5", "--columns", "1,noise", "--factors", "Site")["selected"][:2] == [
        "=dose",
        "site=2",
    ]
    assert select("coded.csv", "--exclude", "1", "--exclude", "2,3")["n_columns"] == 1


def test_empty_split_and_joint_results(cases, tmp_path):
    assert select("cases.csv", "--penalty", "1e6")["selected"] == []
    assert "Nothing was selected" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert select("cases.csv", "--penalty", "CV")["conditioned_on"] == "split"
    cases.assign(y=np.where(cases.y > 0.5, "yes", "no")).to_csv("binary.csv", index=False)
    summary = select("binary.csv", "--joint")
    assert summary["family"] == "logistic"
    assert summary["joint"]["pvalue"] < 0.01
    assert summary["joint"]["estimate"][0] > 0


def test_links_are_matched_to_nodes_by_id(cases, capsys):
    rng = np.random.default_rng(1)
    team = rng.choice(["red", "blue"], 80, p=[0.6, 0.4])
    links = np.triu(rng.random((80, 80)) < np.where(team == team[:, None], 0.2, 0.02), 1)
    links[0] = False
    nodes = pd.DataFrame({"team": team, "age": rng.integers(20, 60, 80), "node": np.arange(80.0)})
    nodes.sample(frac=1, random_state=0).to_csv("nodes.csv", index=False)
    pd.DataFrame(np.argwhere(links | links.T), columns=["source", "target"]).to_csv("edges.csv", index=False)
    summary, expected = (
        select("edges.csv", "--nodes", "nodes.csv"),
        link_inference(links, nodes[["team", "age"]]),
    )
    assert (summary["n_nodes"], summary["n_edges"]) == (80, links.sum())
    assert summary["selected"][0] == "same team"
    assert_allclose([row["estimate"] for row in summary["coefficients"]], expected.estimate)
    nodes[:-5].to_csv("nodes.csv", index=False)
    assert run(["select", "edges.csv", "--nodes", "nodes.csv"]) == 2
    assert "no row for 5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-y", "height"], "no column 'height'"),
        (["-y", "site"], "two values"),
        (["--family", "poisson"], "counts"),
        (["--penalty", "-1"], "positive number"),
        (["--level", "95"], "between 0 and 1"),
        (["--joint"], "two values"),
        (["--source", "1"], "--nodes"),
        (["--nodes", "cases.csv", "--sigma", "1"], "--sigma does not go"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(cases, tmp_path, capsys, options, words):
    assert run(["select", "cases.csv", "--out", "out", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "out").exists()


def test_the_usual_run_imports_nothing_slow(cases):
    code = (
        "import sys; from ergode.cli import run; assert run(['select', 'cases.csv']) == 0;"
        "assert not {'numba', 'sklearn', 'scipy.stats', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_time_beside_a_status_gets_cox_with_its_covariates_and_clusters(cases, tmp_path):
    times, ward = np.exp(-cases.y), np.arange(90) % 15
    table = cases.drop(columns="y").assign(days=times, status=1 + (np.arange(90) % 4 > 0), ward=ward)
    table.assign(Obs=np.argsort(np.argsort(times)) + 1).to_csv("trial.csv", index=False)
    summary = select("trial.csv", "--cluster", "ward", "--covariates", "noise,site")
    expected = lasso_inference(
        cases.drop(columns="y"), times, event=table.status == 2, cluster=ward, covariates=["noise", "site"]
    )
    assert (summary["family"], summary["rows"]) == ("cox", "15 clusters, by ward")
    assert summary["covariates"] == ["noise", "site=leg", "site=neck"]
    assert_allclose(summary["factor_tests"][0]["pvalue"], expected.factor_tests[0].pvalue, 1e-6)
    assert_allclose(pd.read_csv("out/coefficients.csv").hazard_ratio, expected.ratios()[0], 1e-6)
    assert "Hazard ratio" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert select("trial.csv", "--event", "status=1", "--randomize")["randomized"] == 0.5
    assert (
        "Obs"
        in select("trial.csv", "-y", "days", "--family", "gaussian", "--columns", "Obs,noise")["selected"]
    )


def test_dates_order_the_rows_even_where_they_are_no_candidates(cases):
    walks = cases.drop(columns="site").cumsum().assign(day=pd.date_range("2020-01-13", periods=90))
    walks.sample(frac=1, random_state=0).to_csv("walks.csv", index=False, date_format="%d/%m/%Y")
    summary = select("walks.csv", "--columns", "1,2,3")
    assert summary["rows"].endswith("along day")
    assert_allclose(
        [row["pvalue"] for row in summary["coefficients"]],
        lasso_inference(walks.iloc[:, :3], walks.y, time=walks.day).pvalue,
        1e-6,
    )


@pytest.mark.parametrize("choice", [("--columns", "a,b"), ("--exclude", "country,year")])
def test_a_panel_is_found_among_columns_that_are_left_out(choice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    unit, year = np.divmod(rng.permutation(200), 10)
    frame = pd.DataFrame(rng.normal(size=(200, 3)) + rng.normal(size=(20, 3))[unit], columns=["a", "b", "y"])
    frame.assign(country=[f"c{k}" for k in unit], year=2000 + year).to_csv("panel.csv", index=False)
    summary = select("panel.csv", *choice)
    assert summary["rows"].startswith("20 clusters, by country")
    assert set(summary["selected"]) <= {"a", "b"}
