"""The largest graphs, from file to report: the time, memory and delay of Ctrl-C in each stage of the command.

``python -m benchmarks.scale NODES [OPTION ...]`` runs one size, with more options for ``ergode network``.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import psutil

MOST_GB = 22
# The words with which the command begins each stage; all others belong to the stage before.
STAGES = {
    "Reading the edges": "read",
    "Looking for": "fit",
    "Reading the spectrum": "fit",
    "Backtest": "backtest",
    "Testing": "test",
    "Gathering": "report",
}


def write_edges(path, n_nodes, seed):
    """K=5, mean degree 20, ratio 8, stay 0.6. An edge has the time of its later end, and ids are shuffled."""
    import numpy as np
    import pyarrow
    from pyarrow.csv import write_csv

    from benchmarks.common import Case, planted, staying

    adjacency = Case(n_nodes, staying(5, 0.6), planted(5, 8), 20).draw(seed).graph.adjacency
    later, earlier = np.arange(n_nodes, dtype=np.int32).repeat(np.diff(adjacency.indptr)), adjacency.indices
    later, earlier = later[later > earlier], earlier[later > earlier]
    ids = np.random.default_rng(seed).permutation(n_nodes).astype(np.int32)
    edges = {"source": ids[later], "target": ids[earlier], "time": later}
    write_csv(pyarrow.table(edges), path)
    return path


def watch(arguments):
    """Run the command in this process. For each stage: seconds, CPU seconds, peak bytes and two waits.

    A program hears Ctrl-C when Python next handles a signal, so the first wait is the longest gap between the
    ticks of a timer. The command needs only a turn for another thread; the second is the longest for that.
    """
    from ergode.cli import run

    stages, current, last = {}, ["start"], [time.perf_counter(), time.process_time()]

    def record():
        return stages.setdefault(current[0], [0] * 5)

    def tick(*_):
        now, own = (time.perf_counter(), time.process_time()), record()
        own[0], own[1] = own[0] + now[0] - last[0], own[1] + now[1] - last[1]
        own[3], last[:] = max(own[3], now[0] - last[0]), now

    def weigh(process):
        while (size := process.memory_info().rss) < MOST_GB * 1e9:
            own, before = record(), time.perf_counter()
            time.sleep(0.02)
            own[2], own[4] = max(own[2], size), max(own[4], time.perf_counter() - before)
        print(f"Stopped at {MOST_GB} GB in the stage {current[0]}.", file=sys.stderr, flush=True)
        process.kill()

    def stage(words):
        tick()
        current[0] = next((name for start, name in STAGES.items() if words.startswith(start)), current[0])

    @contextmanager
    def progress():
        yield stage

    Thread(target=weigh, args=[psutil.Process()], daemon=True).start()
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    with patch.object(sys.modules["ergode.cli.network.command"], "progress", progress):
        status = run(arguments)
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(json.dumps({name: figures for name, figures in stages.items() if name != "start"}))
    sys.exit(status)


def _apart(call):
    """The output of a call to this module, in a process of its own."""
    script = f"from benchmarks.scale import *; {call}"
    return subprocess.check_output([sys.executable, "-c", script], text=True)


def run(seed, n_nodes, options=()):
    from benchmarks.common import row, table

    columns = (
        "nodes",
        "file GB",
        "stage",
        "seconds",
        "CPU seconds",
        "peak GB",
        "longest call",
        "longest with the GIL",
    )
    table("ergode network FILE --out DIR, with ten edges for each node", *columns)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        _apart(f"write_edges({str(path)!r}, {n_nodes}, {seed})")
        arguments = ["network", str(path), "--out", f"{folder}/out", *options]
        stages = json.loads(_apart(f"watch({arguments!r})").splitlines()[-1])
        parts = zip((sum, sum, max, max, max), zip(*stages.values(), strict=True), strict=True)
        stages["all"] = [total(part) for total, part in parts]
        for name, (seconds, cpu, peak, *waits) in stages.items():
            figures = f"{seconds:.1f}", f"{cpu:.1f}", f"{peak / 1e9:.2f}", *(f"{x:.1f}" for x in waits)
            row(f"{n_nodes:,}", f"{path.stat().st_size / 1e9:.2f}", name, *figures)


if __name__ == "__main__":
    run(1000, int(sys.argv[1]), sys.argv[2:])
