"""The trend test's odds of a random walk: the least with which it holds its level on every such series."""

import numpy as np
from scipy.special import stdtr

from benchmarks.calibration import main
from benchmarks.common import row, table
from benchmarks.goodness_chains import autoregression
from ergode.chains.pairs import ranks, trend
from ergode.core.stats.ranks import rank

WHITE = autoregression(0)
ODDS = np.geomspace(1, 1e6, 121)


def series(n, height=0, rise=0, coefficient=0, step=0):
    """Noise, a random walk whose first cosine has `height` times the noise's variance, and a trend."""

    def draw(*runs):
        noise, walk = autoregression(coefficient)(n, *runs), WHITE(n, *runs).cumsum(1)
        return (
            noise + height**0.5 * np.pi / n * walk + np.linspace(0, rise, n) + step * (np.arange(n) > n / 3)
        )

    return draw


WALKS = [series(n, 1e8) for n in (20, 30, 60, 140, 600)]
HIDDEN = [series(n, height) for n in (30, 120, 600) for height in (4, 12, 40, 120, 400)]
TRENDS = {
    "rise of 1.2 sd": series(100, rise=1.2),
    "rise of 2.4 sd": series(100, rise=2.4),
    "step of 1.5 sd": series(100, step=1.5),
}


def terms(x):
    """A p-value is a ratio of two linear functions of the two odds. These are their constants and slopes."""
    ranking = rank(x)
    projection = ranks.kendall(ranking, rank(np.arange(len(x))), None)
    if abs(projection.statistic) > 1 - 1e-9:
        return np.ones((2, 3))
    *weights, hidden, errors, df = trend.weigh(*projection, ranking, None)
    tails = 2 * stdtr(df, -abs(projection.statistic) / errors)
    return [*weights @ tails, hidden], [*np.sum(weights, 1), hidden]


def rejected(runs, short, hidden):
    above, below = np.moveaxis(runs @ [1, short, hidden], -1, 0)
    return np.mean(above <= 0.05 * below, 1)


def run(seed, small=False):
    rng, count = np.random.default_rng(seed), 1000 if small else 10_000
    walks, hidden, trends = (
        np.array([[terms(x) for x in draw(count, rng)] for draw in draws])
        for draws in (WALKS, HIDDEN, TRENDS.values())
    )
    # The worst of several rates is allowed one standard error.
    most = 0.05 + np.sqrt(0.05 * 0.95 / count)
    short = next(odds for odds in ODDS if rejected(walks, odds, 0).max() <= most)
    alone = next(odds for odds in ODDS if rejected(hidden, short, odds).max() <= most)
    used = trend.SHORT_WALK_ODDS, trend.HIDDEN_WALK_ODDS
    columns = "odds of a short walk", "of a hidden one", "worst walk", "worst hidden walk", *TRENDS
    table("Rejections at 5%", "test", *columns)
    for name, odds in {
        "neither": (0, 0),
        "default, fitted": (short, 0),
        "default, in use": (used[0], 0),
        "hidden_walk, fitted": (short, alone),
        "hidden_walk, in use": used,
    }.items():
        rates = rejected(walks, *odds).max(), rejected(hidden, *odds).max(), *rejected(trends, *odds)
        row(name, *(f"{value:,.0f}" for value in odds), *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main(run, __doc__)
