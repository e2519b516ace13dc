"""A million nodes and the first run of the command: wall time and peak memory, each in its own process."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.common import Case, planted, row, staying, table, timed
from benchmarks.real import SCHOOL

N_NODES = 1_000_000
FITS = {
    "ergode, number given": "labels = MarkovSBM(5).fit_predict(adjacency)",
    "ergode, number chosen": "labels = MarkovSBM().fit_predict(adjacency)",
    "scikit-network Spectral + k-means": "labels = sknetwork_spectral(adjacency, 5)",
}
SCRIPT = """
import sys, time, numpy as np, scipy.sparse
from benchmarks.common import Case, planted, staying
from benchmarks.peers import sknetwork_spectral
from ergode.networks import MarkovSBM, misclassification
adjacency = Case(2000, staying(5, 0.6), planted(5, 8), 20).draw(0).graph.adjacency
{fit}
adjacency = scipy.sparse.load_npz(sys.argv[1])
start = time.perf_counter()
{fit}
print(time.perf_counter() - start, misclassification(np.load(sys.argv[2]), labels))
"""
# A child's peak memory would count what this process held when it forked, so a small one stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print("peak", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def measure(*command, **environment):
    """The output, wall time and peak memory in GB of a command."""
    arguments = [sys.executable, "-c", MEASURE, *map(str, command)]
    output, seconds = timed(
        lambda: subprocess.check_output(arguments, text=True, env=os.environ | environment)
    )
    return output, seconds, int(re.findall(r"peak (\d+)", output)[-1]) / 1e9


def run(seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table("A million nodes in five communities", "nodes", "method", "seconds", "misclassified", "peak GB")
        drawn = Case(N_NODES, staying(5, 0.6), planted(5, 8), 20).draw(seed)
        paths = folder / "graph.npz", folder / "labels.npy"
        sparse.save_npz(paths[0], drawn.graph.adjacency, compressed=False)
        np.save(paths[1], drawn.labels)
        for method, fit in FITS.items():
            output, _, memory = measure(sys.executable, "-c", SCRIPT.format(fit=fit), *paths)
            seconds, error = map(float, output.split()[:2])
            row(f"{N_NODES:,}", method, f"{seconds:.2f}", f"{error:.2%}", f"{memory:.2f}")

        ergode, out = Path(sys.executable).with_name("ergode"), ("--out", folder / "out")
        school = ("network", SCHOOL, "--time", 1, "--source", 2, "--target", 3, *out)
        table("The command, from its start to the report", "input", "seconds", "peak GB")
        for label, arguments, environment in (
            ("--help", ["--help"], {}),
            ("high school, nothing compiled yet", school, {"NUMBA_CACHE_DIR": str(folder / "cache")}),
            ("high school", school, {"NUMBA_CACHE_DIR": str(folder / "cache")}),
        ):
            _, seconds, memory = measure(ergode, *arguments, **environment)
            row(label, f"{seconds:.2f}", f"{memory:.2f}")
