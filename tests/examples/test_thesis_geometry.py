import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

FOLDER = Path(__file__).parents[2] / "examples" / "thesis_geometry"


@pytest.mark.parametrize("number", [2, *range(4, 14)])
def test_a_script_draws_its_figure_and_scores_both_procedures(number, tmp_path, monkeypatch, capsys):
    script = FOLDER / f"figure_3_{number}.py"
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path), "--quick"])
    runpy.run_path(str(script), run_name="__main__")
    assert imread(tmp_path / f"{script.stem}.png").std() > 0.05
    printed = capsys.readouterr().out
    assert re.search(r"published \d\.\d+ .*default \d\.\d+", printed)
    assert "nan" not in printed
    assert script.name in (FOLDER.parent / "README.md").read_text(encoding="utf-8")
