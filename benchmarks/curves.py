"""The error of curves on simulated shapes beside mgcv; the published risk bound; streaming."""

import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.common import row, table
from benchmarks.mgcv import mgcv
from benchmarks.shapes import FIRST, LATER, draw
from ergode.curves import Penalised, ProjectionRegressor

# The design, the noise, n, and the curve's standard deviation over the noise's.
SETTINGS = {
    "uniform": ("uniform", "normal", 1000, 3),
    "Gaussian design": ("Gaussian", "normal", 1000, 3),
    "t₃ noise": ("uniform", "t3", 1000, 3),
    "unequal noise": ("uniform", "unequal", 1000, 3),
    "skewed noise": ("uniform", "skewed", 1000, 3),
    "weak signal": ("uniform", "normal", 1000, 1),
    "n = 100": ("uniform", "normal", 100, 3),
}
REPEATS = 3


def run(seed):
    if not shutil.which("Rscript"):
        print("Rscript is not installed, so mgcv is left out.")
    shapes(seed)
    oracle(seed)
    streaming(seed)


def _ours(x, y, fresh, method="average"):
    return ProjectionRegressor(method).fit(x[:, None], y).predict(fresh)


def _geometric_mean(values):
    return f"{np.exp(np.mean(np.log(values))):.2f}"


def shapes(seed):
    named, rng = FIRST | LATER, np.random.default_rng(seed)
    data = [
        draw(f, *setting, rng)
        for f in named.values()
        for setting in SETTINGS.values()
        for _ in range(REPEATS)
    ]
    problems = [case[:3] for case in data]

    def errors(predictions):
        squares = [np.mean((values - case[3]) ** 2) for values, case in zip(predictions, data, strict=True)]
        return np.reshape(squares, (len(named), len(SETTINGS), REPEATS)).mean(2)

    ours = errors(_ours(*problem) for problem in problems)
    peers = {"mgcv": errors(values for _, values in mgcv(problems))} if shutil.which("Rscript") else {}
    peers['`"penalised"`'] = errors(_ours(*problem, "penalised") for problem in problems)
    table(
        "Simulated shapes: ergode's mean squared error over a peer's",
        "peer",
        "all shapes",
        "later shapes",
        *SETTINGS,
        "worst case",
    )
    for name, theirs in peers.items():
        ratio = ours / theirs
        i, j = np.unravel_index(ratio.argmax(), ratio.shape)
        worst = f"{ratio.max():.2f} ({list(named)[i]}, {list(SETTINGS)[j]})"
        row(name, *map(_geometric_mean, (ratio, ratio[len(FIRST) :], *ratio.T)), worst)
    name, theirs = next(iter(peers.items()))
    table(f"By shape, over {name}'s", "shape", *SETTINGS)
    for shape, ratios in zip(named, ours / theirs, strict=True):
        row(shape, *(f"{ratio:.2f}" for ratio in ratios))


def oracle(seed, n=1000, repeats=40):
    """In the empirical norm: a fixed space's variance, and the chosen space's risk over the best one's."""
    table(
        "The published procedure's risk",
        "basis",
        "variance over σ²m/n",
        "risk over the oracle's: κ = 2.5",
        "slope heuristic",
    )
    rng = np.random.default_rng(seed)
    for basis in ("spline", "trigonometric", "histogram", "piecewise", "legendre", "hermite", "laguerre"):
        x = rng.random((n, 1))
        truth = LATER["sinc"](x[:, 0]) + x[:, 0] * (1 - x[:, 0])

        def fitted(y, x=x, basis=basis, **settings):
            return ProjectionRegressor(Penalised(basis, stability=None, **settings)).fit(x, y)

        ys = truth + 0.2 * rng.normal(size=(repeats, n))
        variance = np.mean([fitted(y - truth, dimension=8).predict(x) ** 2 for y in ys]) / (0.04 * 8 / n)
        path = fitted(ys[0]).selection_
        sizes = path.dimensions[path.in_collection]
        best = min(
            np.mean((fitted(truth, dimension=int(m)).predict(x) - truth) ** 2) + 0.04 * m / n for m in sizes
        )
        risks = [
            np.mean([(fitted(y, kappa=kappa).predict(x) - truth) ** 2 for y in ys])
            for kappa in (2.5, "slope")
        ]
        row(basis, f"{variance:.2f}", *(f"{risk / best:.2f}" for risk in risks))


def _stream(seed, n_chunks):
    rng, model, spent = np.random.default_rng(seed), ProjectionRegressor(), 0.0
    for _ in range(n_chunks):
        x = rng.random(10**6)
        y, start = LATER["sinc"](x) + rng.normal(size=len(x)), time.process_time()
        model.partial_fit(x[:, None], y)
        spent += time.process_time() - start
    start = time.process_time()
    error = np.sqrt(np.mean((model.predict(x) - LATER["sinc"](x)) ** 2))
    return (
        spent + time.process_time() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        error,
    )


def streaming(seed):
    table("Streamed in chunks of a million", "rows", "CPU time", "peak memory", "error over the noise")
    for n_chunks in (10, 50):
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            seconds, memory, error = pool.submit(_stream, seed, n_chunks).result()
        row(f"{n_chunks * 10**6:,}", f"{seconds:.1f} s", f"{memory:.2f} GB", f"{error:.5f}")
