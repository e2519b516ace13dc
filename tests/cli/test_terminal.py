"""The library names options through `spell_options`, and the command has a flag for each."""

import ast
import re
import sys
from pathlib import Path

import pytest
import typer

from ergode import cli
from ergode.cli import terminal
from ergode.cli.terminal import as_flags

PACKAGE = Path(cli.__file__).parents[1]
COMMANDS = typer.main.get_command(cli.app).commands
# The commands that can show a folder's messages.
SHOWN_BY = {"chains": ["chain", "ranks"], "curves": ["curve", "diffusion"], "selective": ["select"]}


def flags_of(command):
    return {flag for option in COMMANDS[command].params for flag in (*option.opts, *option.secondary_opts)}


def library_nodes(kind):
    for file in sorted(PACKAGE.rglob("*.py")):
        if (folder := file.relative_to(PACKAGE).parts[0]) != "cli":
            tree = ast.parse(file.read_text("utf-8"))
            yield from ((folder, file.name, node) for node in ast.walk(tree) if isinstance(node, kind))


@pytest.mark.parametrize(
    ("options", "typed"),
    [
        ({"sigma": ...}, "--sigma"),
        ({"date_format": "dmy", "header": False}, "--date-format dmy --no-header"),
        ({"axis": 0}, "--chains-in columns"),
        ({"axis": 1}, "--chains-in rows"),
    ],
)
def test_options_are_spelled_as_they_are_typed(options, typed):
    assert as_flags(options) == typed


def test_each_option_that_a_message_names_is_a_flag(ergode):
    checked = set()
    for folder, file, call in library_nodes(ast.Call):
        # No command reads tracks.
        if getattr(call.func, "id", "") != "spell_options" or file == "tracks.py":
            continue
        options = [(name.value, ...) for name in call.args if isinstance(name, ast.Constant)]
        options += [
            (word.arg, word.value.value if isinstance(word.value, ast.Constant) else ...)
            for word in call.keywords
            if word.arg
        ]
        for name, value in options:
            flag, _, typed = as_flags({name: value}).partition(" ")
            takers = [command for command in SHOWN_BY.get(folder, COMMANDS) if flag in flags_of(command)]
            assert takers, (file, flag)
            if typed:
                errors = [ergode(command, "absent.csv", flag, typed)[2] for command in takers]
                assert any("Invalid value" not in error for error in errors), (file, errors)
            checked.add(flag)
    assert {"--sigma", "--chains-in", "--order"} <= checked


def test_the_library_spells_no_flag_by_hand():
    folders = {*SHOWN_BY, "core", "io", "plot", "report"}
    texts = [(file, node.value) for folder, file, node in library_nodes(ast.Constant) if folder in folders]
    assert not [(file, text) for file, text in texts if re.search(r"--[a-z]", str(text))]


def test_progress_into_a_file_is_rare(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "monotonic", iter([0, 1, 20, 21]).__next__)
    with terminal.progress() as stage:
        for name in ("early", "late", "soon after"):
            stage(name)
    assert capsys.readouterr() == ("", "[20 s] late\n")


def test_progress_on_a_terminal_names_the_stage(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.progress() as stage:
        stage("Refining [the] fit")
    assert "Refining [the] fit" in capsys.readouterr().err
