"""Time and memory on large graphs with hubs, bursts and repeats, each in a process of its own."""

import resource
import subprocess
import sys
import time

import numpy as np

from benchmarks.common import row, table
from ergode.networks import GrowingGraph, LinkForecaster


def draw(n_records, rng):
    """A node for ten records. A third of the records repeat or answer a recent one."""
    n = n_records // 10
    source = (n * rng.random(n_records) ** 2).astype(np.int32)
    near, popular = (source + rng.geometric(0.02, n_records)) % n, n * rng.random(n_records) ** 3
    target = np.where(rng.random(n_records) < 0.5, near, popular).astype(np.int32)
    again = np.flatnonzero(rng.random(n_records) < 1 / 3)
    earlier, back = (
        (again - np.exp(rng.uniform(0, 12, len(again))).astype(int)).clip(0),
        rng.random(len(again)) < 0.4,
    )
    source[again], target[again] = np.where(
        back, [target[earlier], source[earlier]], [source[earlier], target[earlier]]
    )
    return GrowingGraph.from_edges(source, target, rng.exponential(size=n_records).cumsum())


def both_times(function):
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(n_records, seed):
    rng, model = np.random.default_rng(seed), LinkForecaster(seed)
    model.fit(draw(1000, rng)).forecast()
    graph = draw(n_records, rng)
    fit, fit_memory = both_times(lambda: model.fit(graph)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    partners = np.median(
        [both_times(lambda node=node: model.recommend(node))[1] for node in rng.choice(graph.nodes, 50)]
    )
    top = both_times(lambda: model.forecast(count=1000))
    memory = [
        f"{kilobytes / 1e6:.1f} GB"
        for kilobytes in (fit_memory, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    ]
    spell = "{:.1f} s ({:.1f})".format
    row(
        f"{n_records:,}",
        f"{graph.n_nodes:,}",
        spell(*fit),
        memory[0],
        f"{1e3 * partners:.1f} ms",
        spell(*top),
        memory[1],
    )


def run(seed):
    table(
        "Wall time (CPU seconds)",
        "records",
        "nodes",
        "fit",
        "memory",
        "a node's partners",
        "top 1,000",
        "memory",
    )
    for n_records in (100_000, 1_000_000, 10_000_000):
        code = f"from benchmarks.forecast.speed import measure; measure({n_records}, {seed})"
        subprocess.run([sys.executable, "-c", code], check=True)
