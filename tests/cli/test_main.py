"""What belongs to the whole process: imports, encodings, signals and progress."""

import os
import signal
import subprocess
import sys
from importlib.metadata import version
from types import SimpleNamespace

import numpy as np
import pytest

from ergode.cli import run

COMMAND = [sys.executable, "-m", "ergode.cli"]


def test_help_loads_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "network" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"numpy", "matplotlib", "pyarrow", "rich.console"}


def test_version(ergode):
    assert ergode("--version") == (0, f"ergode {version('ergode')}\n", "")


def test_any_id_can_be_printed_under_an_ascii_locale(edges):
    path = edges([f"[red]é\x1b[2J\x07{i}" for i in range(120)])
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "network", path], capture_output=True, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"[red]\xe9\x1b[2J\x07" in done.stdout


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_ctrl_c_exits_cleanly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = subprocess.Popen(
        [*COMMAND, "network", tmp_path / "pipe", "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening the pipe returns once the command is reading it.
    with (tmp_path / "pipe").open("w"):
        process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == b"ergode: Interrupted.\n"
    assert process.returncode == 130
    assert not (tmp_path / "out").exists()


def test_ctrl_c_inside_a_finaliser_is_not_lost():
    script = """
import signal, time, ergode.cli

class Pressed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def work(_):
    Pressed()
    for _ in range(1000):
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
ergode.cli.run = work
ergode.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"ergode: Interrupted.\n")


def interrupted(work, folder, stop=signal.SIGINT):
    """Run the lines `work` as a command, with Ctrl-C after 0.2 s. `endless` is one long compiled call."""
    script = f"""
import hashlib, os, signal, threading, time, ergode.cli
from ergode.cli.interrupts import scratch_folder, writing

def endless():
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)

def work(_):
    threading.Timer(0.2, os.kill, [os.getpid(), {stop:d}]).start()
    {work}

signal.signal(signal.SIGINT, signal.default_int_handler)
ergode.cli.run = work
ergode.cli.main()
"""
    scratch = os.environ | {"TMPDIR": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=scratch, timeout=60)
    assert (done.returncode, done.stderr) == (128 + stop, b"ergode: Interrupted.\n")
    return done.stdout


@pytest.mark.parametrize(
    "work", ["with scratch_folder(): endless()", "threading.Thread(target=endless).start(); time.sleep(9)"]
)
def test_ctrl_c_does_not_wait_for_a_long_compiled_call(tmp_path, work):
    interrupted(work, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("work", ["endless()", "time.sleep(9)"])
def test_sigterm_leaves_no_scratch_folder(tmp_path, work):
    interrupted(f"with scratch_folder(): {work}", tmp_path, signal.SIGTERM)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_lets_the_writing_of_results_clean_up(tmp_path):
    work = """with writing:
        try: time.sleep(9)
        finally: time.sleep(0.7); print("whole", end="", flush=True)"""
    assert interrupted(work, tmp_path) == b"whole"


@pytest.mark.parametrize("command", ["curve", "diffusion", "chain", "ranks", "select"])
def test_a_header_alone_is_called_so(ergode, tmp_path, command):
    (tmp_path / "empty.csv").write_text("x,y\n")
    status, _, errors = ergode(command, tmp_path / "empty.csv")
    assert status == 2 and "has a header but no rows" in errors


@pytest.mark.parametrize("flag", ["--communities", "--max-communities", "--dimension"])
def test_an_option_past_its_limit_is_refused_before_the_file_is_read(ergode, flag):
    status, _, errors = ergode("network", "absent.csv", "--model", "auto", flag, 5000)
    assert status == 2 and f"{flag} must be from" in errors


@pytest.mark.parametrize(("system", "status"), [("nt", 0), ("posix", 2)])
def test_wildcards_are_expanded_where_no_shell_has(tmp_path, monkeypatch, capsys, system, status):
    for i, draws in enumerate(np.random.default_rng(0).normal(size=(3, 200))):
        np.savetxt(tmp_path / f"run{i}.csv", draws)
    # Only Typer is told of the other system, since pathlib could not follow.
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": system}))
    monkeypatch.setattr(sys, "argv", ["ergode", "chain", str(tmp_path / "run*.csv")])
    assert run(None) == status
    assert ("3 chains" in capsys.readouterr().out) == (system == "nt")
