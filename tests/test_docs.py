"""The manual's code and commands run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

from ergode.cli import run

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]


def steps(page):
    """The page's Python blocks, and the arguments of each ergode command in its shell blocks, in order."""
    for language, code in re.findall(r"```(python|sh|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            yield code
        else:
            prompt = r"\$ " * (language == "console")
            for line in re.findall(rf"^{prompt}ergode (.*)", code.replace("\\\n", ""), re.MULTILINE):
                yield shlex.split(line, comments=True)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for step in steps(page):
        if isinstance(step, str):
            exec(step, names)
        else:
            expanded = [sorted(map(str, Path().glob(word))) if "*." in word else [word] for word in step]
            assert run([word for words in expanded for word in words]) == 0, step
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
