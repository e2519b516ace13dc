"""A relational event model with known effects, written without any of the forecaster's code."""

import numpy as np
import pandas as pd

from ergode.networks import GrowingGraph

EFFECTS = {"repetition": 1.5, "reciprocity": 2.0, "popularity": 0.5, "shared partners": 0.0, "same team": 0.8}
HALF_LIVES = {"repetition": 300.0, "reciprocity": 40.0, "popularity": 100.0}


def simulate(n_nodes, n_records, seed, effects=EFFECTS, half_lives=HALF_LIVES):
    """The graph, and the log-probability of each record's target given its source.

    The effect of repetition may be an array, with a value for each source.
    """
    rng = np.random.default_rng(seed)
    team, activity = np.arange(n_nodes) % 3, rng.gamma(3, size=n_nodes)
    source, gaps = (
        rng.choice(n_nodes, n_records, p=activity / activity.sum()),
        rng.exponential(size=n_records),
    )
    counts, target, logs = np.zeros((3, n_nodes, n_nodes)), np.empty(n_records, int), np.empty(n_records)
    rates = np.log(2) / np.array(list(half_lives.values()))[:, None, None]
    habits = np.broadcast_to(effects["repetition"], n_nodes)
    for i, u in enumerate(source):
        counts *= np.exp(-rates * gaps[i])
        score = (
            habits[u] * np.log1p(counts[0, u])
            + effects["reciprocity"] * np.log1p(counts[1, :, u])
            + effects["popularity"] * np.log1p(counts[2].sum(0))
            + effects["same team"] * (team == team[u])
        )
        weights = np.exp(score) * (np.arange(n_nodes) != u)
        target[i] = np.searchsorted(weights.cumsum(), rng.random() * weights.sum())
        logs[i] = np.log(weights[target[i]] / weights.sum())
        counts[:, u, target[i]] += 1
    nodes = pd.DataFrame({"id": np.arange(n_nodes), "team": team})
    return GrowingGraph.from_edges(source, target, gaps.cumsum(), nodes=nodes), logs
