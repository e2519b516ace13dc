"""How much wider than the posterior draws' envelope a curve's 95% bands must be to cover the true curve."""

from itertools import cycle, islice, product

import numpy as np
from scipy.optimize import linprog

from benchmarks import shapes
from benchmarks.calibration import main
from benchmarks.common import row, table
from ergode.curves import ProjectionRegressor
from ergode.curves.average.fit import COMPLEXITY_POWER, WIDENING_FACTORS, WIDENING_KNOTS
from ergode.curves.function import POINTWISE_POWER, band

LEVEL = 0.95


def needed(shape, kind, noise, n, ratio, seed):
    """A fit's complexity, and the least factors with which its bands cover: as a whole, and at each point."""
    x, y, fresh, truth = shapes.draw(shape, kind, noise, n, ratio, seed)
    model = ProjectionRegressor(family="gaussian", random_state=seed).fit(x[:, None], y)
    inside = np.flatnonzero((fresh > x.min()) & (fresh < x.max()))[:300]
    points, curve = fresh[inside, None], model._fitted.fits[0].mean
    curve.widening, centre = 1.0, curve(points)
    error = truth[inside] - centre
    whole, each = (
        error / (np.where(error > 0, high, low) - centre + 1e-300)
        for low, high in (band(curve, points, LEVEL, simultaneous) for simultaneous in (True, False))
    )
    return model.df_ / n**COMPLEXITY_POWER, np.abs(whole).max(), np.abs(each)


def quantile_curve(complexity, factors):
    """Quantile regression at `LEVEL`: a rising broken line on the knots, from 1 upwards."""
    rises = np.tril(np.ones((len(WIDENING_KNOTS),) * 2))
    design = np.column_stack([np.interp(complexity, WIDENING_KNOTS, rise) for rise in rises.T])
    # In the dual of the linear programme, the rises are the multipliers of the constraints.
    dual = linprog(1 - factors, design.T, np.zeros(len(rises)), bounds=(LEVEL - 1, LEVEL))
    return 1 - rises @ dual.ineqlin.marginals


def run(seed, small=False):
    rng = np.random.default_rng(seed)
    curves = [*shapes.FIRST.values(), *shapes.LATER.values()]
    cases = list(product(curves, ("uniform", "normal"), shapes.NOISES, (100, 300, 1000, 3000), (1, 3, 7)))
    order = islice(cycle(rng.permutation(len(cases))), 400 if small else 1200)
    fits = [needed(*cases[case], seed + i) for i, case in enumerate(order)]
    complexity, whole, each = (np.array(column) for column in zip(*fits, strict=True))
    used = np.interp(complexity, WIDENING_KNOTS, WIDENING_FACTORS)
    resamples = rng.integers(len(whole), size=(200, len(whole)))
    low, high = np.quantile(
        [quantile_curve(complexity[k], whole[k]) for k in resamples], [0.05, 0.95], axis=0
    )
    table("Simultaneous 95% bands", "complexity", "factor in use", "estimate", "90% bootstrap interval")
    for k, estimate in enumerate(quantile_curve(complexity, whole)):
        row(WIDENING_KNOTS[k], WIDENING_FACTORS[k], f"{estimate:.2f}", f"{low[k]:.2f} to {high[k]:.2f}")
    print(
        f"\nThey cover {np.mean(whole <= used):.1%} of the curves, and {np.mean(whole <= 1):.1%} unwidened."
    )
    powers = np.linspace(0, 1, 101)
    covered = np.array([np.mean(each <= used[:, None] ** power) for power in powers])
    table("Pointwise 95% bands", "power needed", "power used", "covered unwidened", "covered")
    least, actual = powers[np.argmin(np.abs(covered - LEVEL))], np.interp(POINTWISE_POWER, powers, covered)
    row(f"{least:.2f}", POINTWISE_POWER, f"{covered[0]:.1%}", f"{actual:.1%}")


if __name__ == "__main__":
    main(run, __doc__)
