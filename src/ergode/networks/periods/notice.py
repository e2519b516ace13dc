"""Noticing, without being asked, that a network observed in a few waves has communities that change."""

from dataclasses import replace

import numpy as np

from ergode.core.options import spell_options
from ergode.core.summary import Summary
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.periods.estimator import DynamicSBM
from ergode.networks.periods.summary import n_followed, sure_movers

_MOST_WAVES, _MOST_RECORDS = 12, 200_000
# With fewer movers, fixed communities are a fair account.
_MANY_MOVERS = 0.1


def changing_communities(graph: GrowingGraph, seed: int, n_jobs: int) -> DynamicSBM | None:
    """A fit with a period for each time, if the graph is a panel and many of its nodes move.

    A panel has a few distinct times, and most of its nodes have links at both the first and the last.
    """
    if graph.n_edges > _MOST_RECORDS:
        return None
    if (events := graph.events).time is None or len(events) > _MOST_RECORDS:
        return None
    counted = events.source_index != events.target_index
    if events.weight is not None:
        counted &= ~(events.weight <= 0)
    if not 2 <= len(waves := np.unique(events.time[counted])) <= _MOST_WAVES:
        return None
    first, last = (
        np.union1d(events.source_index[events.time == wave], events.target_index[events.time == wave])
        for wave in waves[[0, -1]]
    )
    if len(np.intersect1d(first, last)) < graph.n_nodes / 2:
        return None
    model = DynamicSBM("each", random_state=seed, n_jobs=n_jobs).fit(graph)
    return model if len(sure_movers(model)) >= max(_MANY_MOVERS * n_followed(model), 1) else None


def explained(summary: Summary) -> Summary:
    """The summary of a fit by periods that nobody asked for, with the reason for it."""
    reason = f"by periods, since many nodes move; for fixed communities, use {spell_options(model='blocks')}"
    return summary.amended(first=[("Model", reason)])


def amend(summary: Summary, model: DynamicSBM) -> Summary:
    """The summary of a fit of fixed communities, led by the news that they are not fixed."""
    verdict = (
        f"The communities change with time. {model.summary().verdict} For the full account, add "
        f"{spell_options(period='each')}. The rest treats them as fixed. {summary.verdict}"
    )
    return replace(summary, verdict=verdict)
