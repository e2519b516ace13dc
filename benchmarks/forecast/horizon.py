"""The likeliest pairs over a horizon of a twentieth of the records, from five cuts."""

import numpy as np

from benchmarks.common import row, table
from benchmarks.forecast.data import graph_of, networks
from ergode.networks import LinkForecaster

CUTS = 0.6, 0.7, 0.8, 0.85, 0.9


def run(seed):
    columns = "all pairs", "best decayed count", "promised", "new pairs", "Adamic-Adar", "promised"
    table("The top 500 pairs", "network", *columns, "expected / observed", "covered")
    for name, source, target, time in networks("PubMed"):
        figures, ratios, covered = [], [], 0
        for cut in CUTS:
            start, stop = np.searchsorted(time, np.quantile(time, [cut, cut + 0.05]), "right")
            model = LinkForecaster(seed).fit(graph_of(name, source, target, time, stop))
            backtest, figures_here = model.backtest(time[stop - 1] - time[start - 1]), []
            for contest, rule in (("all pairs", "decayed counts"), ("new pairs", "Adamic-Adar")):
                found = backtest.contests.get(contest)
                figures_here += (
                    [found.scores["forecaster"], found.scores.get(rule, 0), found.promised]
                    if found
                    else [np.nan] * 3
                )
            figures.append(figures_here)
            ratios.append(f"{backtest.expected / backtest.observed:.2f}")
            covered += backtest.low <= backtest.observed <= backtest.high
        means = ("" if np.isnan(mean) else f"{mean:.1%}" for mean in np.mean(figures, 0))
        row(name, *means, ", ".join(ratios), f"{covered} of {len(CUTS)}")
