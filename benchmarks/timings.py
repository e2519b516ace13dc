"""Every public estimator, test and command at a small and a large size, beside its peer."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import TITLES, Seconds, cases
from benchmarks.common import row, table, timed


def run(seed, field):
    table(TITLES[field].capitalize(), "what", "size", "ergode", "peer", "its time", "times faster")
    for case in cases(field, "SPEED"):
        for size in case.sizes:
            with TemporaryDirectory() as folder:
                data = case.prepare(size, seed, Path(folder))
                ours, theirs = _best(case.run or _command, data), _peer(case, data)
            peer = (case.peer_name, _spelled(theirs), _ratio(theirs / ours)) if theirs else ("", "", "")
            row(case.name, f"{size:,} {case.unit}", _spelled(ours), *peer)


def _command(arguments):
    subprocess.run(
        [sys.executable, "-m", "ergode.cli", *map(str, arguments)], check=True, capture_output=True
    )


def _peer(case, data):
    try:
        return _best(case.peer, data) if case.peer else None
    except (ImportError, FileNotFoundError):
        return None


def _best(function, data):
    """The least of two to five runs. The first may compile, and later ones stop after a second in all."""
    times, spent = [], 0.0
    while len(times) < 2 or (len(times) < 5 and spent < 1):
        result, seconds = timed(function, data)
        spent += seconds * bool(times)
        times.append(result if isinstance(result, Seconds) else seconds)
    return min(times)


def _ratio(ratio):
    return f"{ratio:.2g}" if ratio < 10 else f"{ratio:,.0f}"


def _spelled(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
