"""The error of drifts beside mgcv and kramersmoyal, and under measurement noise, jumps and the like."""

import shutil

import numpy as np

from benchmarks.common import row, table
from benchmarks.mgcv import mgcv
from benchmarks.paths import DIFFUSIONS, simulate
from ergode.curves import Diffusion


def run(seed):
    if not shutil.which("Rscript"):
        print("Rscript is not installed, so mgcv is left out.")
    drifts(seed)
    disturbances(seed)


def kernel_drift(path, dt, fresh, bandwidth):
    from kramersmoyal import km

    moments, (nodes,) = km(path, bins=[1000], powers=1, bw=bandwidth)
    return np.interp(fresh, nodes, moments[1] / dt)


def drifts(seed, n_paths=10, dt=0.02):
    table(
        "Drift: mean squared error", "diffusion", "ergode", "over mgcv's", "over kramersmoyal's", "σ off by"
    )
    for name, (drift, volatility, _) in DIFFUSIONS.items():
        *paths, other = simulate(name, n_paths + 1, 20_001, dt, seed)
        fresh, fits = other[::10], [Diffusion().fit(path, dt) for path in paths]

        truth = drift(fresh)

        def error(predictions, truth=truth):
            return np.mean((np.array(predictions) - truth) ** 2)

        ours, theirs = error([fit.drift(fresh) for fit in fits]), np.nan
        if shutil.which("Rscript"):
            theirs = error([values for _, values in mgcv([(p[:-1], np.diff(p) / dt, fresh) for p in paths])])
        kernel = min(
            error([kernel_drift(p, dt, fresh, width) for p in paths]) for width in np.geomspace(0.05, 3, 14)
        )
        off = np.sqrt(np.mean([(fit.volatility(fresh) / volatility(fresh) - 1) ** 2 for fit in fits]))
        row(name, f"{ours:.4f}", f"{ours / theirs:.2f}", f"{ours / kernel:.2f}", f"{off:.1%}")


def disturbed(name, n_paths, n, dt, seed):
    """For each way to spoil the same paths: the values, the noise's standard deviation, the rate of jumps."""
    rng, shape = np.random.default_rng(seed + 1), (n_paths, n)
    fine = simulate(name, n_paths, 5 * n, dt / 5, seed, 2).reshape(n_paths, n, 5)
    clean, spread = fine[:, :, 0], fine.std()
    cases = {"clean": (clean, 0, 0)}
    for share in (0.04, 0.15, 0.4):
        noise = share * spread
        cases[f"noise of {share:.0%} of the spread"] = clean + rng.normal(0, noise, shape), noise, 0
    cases["t₅ noise of 15%"] = clean + 0.15 * spread * 0.6**0.5 * rng.standard_t(5, shape), 0.15 * spread, 0
    cases["1 value in 200 stray"] = (
        clean + (rng.random(shape) < 0.005) * rng.normal(0, 5 * spread, shape),
        0,
        0,
    )
    cases["means over each step"] = fine.mean(2), 0, 0
    happens = rng.random(shape) < 0.5 * dt
    jumpy = simulate(name, n_paths, n, dt, seed, jumps=happens * rng.normal(0, 1.5 * spread, shape))
    cases["normal jumps"] = jumpy, 0, 0.5
    cases["those and noise of 15%"] = jumpy + rng.normal(0, 0.15 * spread, shape), 0.15 * spread, 0.5
    upward = happens * rng.exponential(1.5 * spread, shape)
    cases["exponential jumps, all upward"] = simulate(name, n_paths, n, dt, seed, jumps=upward), 0, 0.5
    return cases


def disturbance_scores(name, cases, dt):
    """A row for each case and path, scored at the values of the last clean path."""
    drift, volatility, _ = DIFFUSIONS[name]
    x, scores = cases["clean"][0][-1, ::40], []
    b, sigma = drift(x), volatility(x)
    for paths, noise, rate in cases.values():
        for path in paths[:-1]:
            fit = Diffusion().fit(path, dt)
            bands = (fit.drift_band(x), b), (fit.volatility_band(x), sigma)
            covered = [np.mean((band.low <= truth) & (truth <= band.high)) for band, truth in bands]
            scores.append(
                [
                    np.mean((fit.drift(x) - b) ** 2),
                    np.mean(fit.volatility(x) / sigma - 1),
                    np.mean((fit.volatility(x) / sigma - 1) ** 2),
                    *covered,
                    fit.measurement_noise_ / noise if noise else fit.measurement_noise_ > 0,
                    fit.jump_rate_ / rate if rate else fit.jump_rate_ > 0,
                ]
            )
    return np.reshape(scores, (len(cases), -1, 7))


def disturbances(seed, n_paths=3, dt=0.02):
    table(
        "Paths with noise and jumps",
        "paths",
        "drift's error over the clean path's",
        "worst diffusion",
        "bias of σ",
        "σ off by",
        "drift band covers",
        "σ band covers",
        "noise",
        "jump rate",
    )
    results = []
    for name in DIFFUSIONS:
        cases = disturbed(name, n_paths + 1, 20_001, dt, seed)
        results.append(np.mean(disturbance_scores(name, cases, dt), axis=1))
    ratios = np.sqrt([result[:, 0] / result[0, 0] for result in results]).T
    for (case, (_, *truths)), ratio, means in zip(cases.items(), ratios, np.mean(results, 0), strict=True):
        found = [
            f"{value:.2f} of the truth" if truth else f"found in {value:.0%}"
            for value, truth in zip(means[5:], truths, strict=True)
        ]
        errors = f"{ratio.mean():.2f}", f"{ratio.max():.2f}", f"{means[1]:+.1%}", f"{means[2] ** 0.5:.1%}"
        row(case, *errors, f"{means[3]:.0%}", f"{means[4]:.0%}", *found)
