"""The stationary density of a diffusion in one coordinate, with jumps or on a circle if need be."""

import numpy as np
from scipy.special import ndtr

from ergode.core.types import Floats
from ergode.curves.curve import Curve
from ergode.curves.diffusion.disturbances.hidden import Findings
from ergode.curves.function import Function

_STRIDE = 5


def stationary(drift: Function, log_variance: Function, grid: Floats, found: Findings, ring: bool) -> Curve:
    """Of the path that is reflected at the ends of the grid, or in a `ring` passes from one to the other.

    Without jumps or a ring it is ∝ exp(∫ 2b / σ²) / σ². Otherwise it is that of a Markov chain on the grid,
    whose moves to its neighbours balance under that formula.
    """
    log_variances = log_variance(grid[:, None])
    logs = log_density(drift(grid[:, None]), log_variances, grid)
    density = np.exp(logs - logs.max())
    if found.jump_rate or ring:
        grid = grid[::_STRIDE]
        density = _of_chain(grid, logs[::_STRIDE], np.exp(log_variances[::_STRIDE]), found, ring)
    return Curve(grid, density / np.trapezoid(density, grid))


def log_density(drift: Floats, log_variance: Floats, grid: Floats) -> Floats:
    """∫ 2b / σ² - log σ², along the last axis."""
    pull = drift * np.exp(-log_variance)
    steps = (pull[..., 1:] + pull[..., :-1]) * np.diff(grid)
    return np.insert(np.cumsum(steps, axis=-1), 0, 0, axis=-1) - log_variance


def _of_chain(grid: Floats, logs: Floats, variance: Floats, found: Findings, ring: bool) -> Floats:
    edges = np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]]
    widths, tilt = np.diff(edges), np.exp(np.diff(logs).clip(-20, 20) / 2)
    flow = np.sqrt(variance[1:] * variance[:-1]) / 2 / np.diff(grid)
    rates = np.diag(flow * tilt / widths[:-1], 1) + np.diag(flow / tilt / widths[1:], -1)
    if ring:
        # The two ends are one point, so the path passes between their cells almost at once.
        rates[0, -1], rates[-1, 0] = 1e3 * flow[0] / widths[[0, -1]]
    if found.jump_rate:
        unit = np.sqrt(variance / found.typical if found.relative > 0.5 else np.ones(len(grid)))[:, None]
        for turn in range(-2, 3) if ring else [0]:
            sizes = (edges + turn * np.ptp(grid) - grid[:, None]) / unit
            rates += found.jump_rate * np.diff(ndtr((sizes - found.jump_mean) / np.sqrt(found.jump_variance)))
    # Grassmann, Taksar and Heyman's elimination, which subtracts nothing and so keeps small probabilities.
    for last in range(len(grid) - 1, 0, -1):
        rates[:last, last] /= rates[last, :last].sum()
        rates[:last, :last] += np.outer(rates[:last, last], rates[last, :last])
    mass = np.ones(len(grid))
    for last in range(1, len(grid)):
        mass[last] = mass[:last] @ rates[:last, last]
        mass[: last + 1] /= mass[: last + 1].max()
    return mass / widths
