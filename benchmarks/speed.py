"""Wall time and peak memory. Each measurement has a process of its own, with the kernels already compiled."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
from scipy import sparse

from benchmarks.common import Case, planted, row, staying, table, timed
from benchmarks.real import COLLEGE, PUBMED, SCHOOL

FITS = {
    "ergode, K given": "labels = MarkovSBM(5).fit_predict(adjacency)",
    "ergode, K chosen": "labels = MarkovSBM().fit_predict(adjacency)",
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
        table("K=5, degree 20, ratio 8, stay 0.6", "nodes", "method", "seconds", "misclassified", "peak GB")
        for n in (10_000, 100_000, 1_000_000):
            drawn = Case(n, staying(5, 0.6), planted(5, 8), 20).draw(seed)
            sparse.save_npz(folder / "graph.npz", drawn.graph.adjacency, compressed=False)
            np.save(folder / "labels.npy", drawn.labels)
            for method, fit in FITS.items():
                script = SCRIPT.format(fit=fit)
                output, _, memory = measure(
                    sys.executable, "-c", script, folder / "graph.npz", folder / "labels.npy"
                )
                seconds, error = map(float, output.split()[:2])
                row(f"{n:,}", method, f"{seconds:.2f}", f"{error:.2%}", f"{memory:.2f}")

        source, target = sparse.triu(drawn.graph.adjacency).nonzero()
        edges = duckdb.connect().register("edges", {"source": source, "target": target, "time": target})
        edges.table("edges").write_csv(str(folder / "million.csv"))
        ergode, out = Path(sys.executable).with_name("ergode"), ("--out", folder / "out")
        school = ("network", SCHOOL, "--time", 1, "--source", 2, "--target", 3, *out)
        table("The command, with its report", "input", "seconds", "peak GB")
        for label, arguments, environment in (
            ("--help", ["--help"], {}),
            ("high school, nothing compiled yet", school, {"NUMBA_CACHE_DIR": str(folder / "cache")}),
            ("high school", school, {"NUMBA_CACHE_DIR": str(folder / "cache")}),
            ("CollegeMsg", ["network", COLLEGE, *out], {}),
            ("PubMed", ["network", PUBMED, *out], {}),
            ("a million nodes, ten million timed edges", ["network", folder / "million.csv", *out], {}),
        ):
            _, seconds, memory = measure(ergode, *arguments, **environment)
            row(label, f"{seconds:.2f}", f"{memory:.2f}")
        print(f"\nThe last report has {(folder / 'out/report.html').stat().st_size / 1e6:.2f} MB.")
