import re
import runpy
import sys
from pathlib import Path

import igraph
import numpy as np
import pytest
from matplotlib.image import imread

from ergode.networks import simulate_sbm

FOLDER = Path(__file__).parents[2] / "examples" / "thesis_blocks"


def write_league(path):
    """Seven made-up conferences in the form of football.gml."""
    drawn = simulate_sbm(70, np.full((7, 7), 1 / 7), np.where(np.eye(7), 0.9, 0.04), rng=0)
    league = igraph.Graph.Adjacency(drawn.graph.adjacency.toarray().tolist(), "undirected")
    league.vs["value"] = drawn.labels.tolist()
    league.write_gml(str(path))
    return str(path)


@pytest.mark.parametrize("number", [2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13])
def test_a_script_draws_its_figure_and_scores_both_procedures(number, tmp_path, monkeypatch, capsys):
    script, out = FOLDER / f"figure_2_{number}.py", tmp_path / "new" / "folder"
    inputs = [write_league(tmp_path / "league.gml")] if number == 8 else []
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [str(script), str(out), *inputs, "--quick"])
    runpy.run_path(str(script), run_name="__main__")
    assert imread(out / f"{script.stem}.png").std() > 0.05
    printed = capsys.readouterr().out
    assert re.search(r"(published|plug-in) \d\.\d+ .*default \d\.\d+", printed)
    assert "nan" not in printed
    assert script.name in (FOLDER.parent / "README.md").read_text(encoding="utf-8")
