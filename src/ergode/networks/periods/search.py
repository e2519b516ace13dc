"""The search for the dynamic block model: starts from static fits, then greedy merges and splits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import xlogy

from ergode.core.runtime.parallel import parallel_map
from ergode.core.types import Floats, Ints, Progress
from ergode.networks.periods.inference import PanelFit, refine
from ergode.networks.periods.panel import Panel

# From the first period of a window and its end, to a label for each node by the links of those periods, and
# what a link is worth there given the triangles.
Cluster = Callable[[tuple[int, int]], tuple[Ints, float]]

_WINDOWS = 4
_TRIAL_SWEEPS, _FINAL_SWEEPS = 25, 100
# So many of the most promising merges or splits must fail before the search stops.
_FAILURES = 2
# Movers are tried as a community of their own if they are this many, and this share of the one they leave.
_CROWD, _CROWD_SHARE = 4, 0.25


def search(
    panel: Panel, cluster: Cluster, most: int | None, earlier: Ints | None, report: Progress
) -> PanelFit:
    """The best fit from several starts, of which one may be the labels of an `earlier` fit, or -1 for none.

    One static fit to all periods sees communities that are too faint in each. Fits to a few windows of
    periods see the changes that it blurs. The number of communities may then change, up to `most`, unless
    that is None.
    """
    count = min(panel.n_periods, _WINDOWS)
    windows = list(pairwise((np.arange(count + 1) * panel.n_periods // count).tolist()))
    report("Looking for communities in all periods, and in a few at a time")
    # A cluster runs these side by side. This machine takes them in turn, and needs the memory of one.
    found = parallel_map(cluster, [(0, panel.n_periods), *windows], 1)
    (overall, *by_window), worth = (
        [each[0] for each in found],
        float(np.mean([each[1] for each in found[1:]])),
    )
    starts = [overall[panel.node], _matched(panel, windows, by_window)]
    report("Following the communities")
    starts += [] if earlier is None else [earlier]
    fits = parallel_map(partial(_followed, panel, most is not None), starts, 1)
    best = max(fits, key=lambda fit: fit.score)
    if most and (split := _split(panel, best, most)) is not best:
        best = _merged(panel, split)
    # The links of one meeting are not independent, and at their face value would seem to prove a move.
    discounted = replace(panel, strengths=worth * panel.strengths, degree=worth * panel.degree)
    return best if best.converged and worth == 1 else refine(discounted, best.membership, _FINAL_SWEEPS)


def _followed(panel: Panel, may_merge: bool, labels: Ints) -> PanelFit:
    k = int(labels.max()) + 1
    # The last row is for the label -1.
    rows = np.vstack([0.9 * np.eye(k) + 0.1 / k, np.full(k, 1 / k)]).astype(np.float32)
    fit = refine(panel, rows[labels], _TRIAL_SWEEPS)
    return _merged(panel, fit) if may_merge else fit


def _matched(panel: Panel, windows: list[tuple[int, int]], by_window: list[Ints]) -> Ints:
    """A label for each visit. A window's communities take the numbers that most of their members last had."""
    labels, latest = np.empty(len(panel.node), np.intp), np.full(panel.node.max() + 1, -1)
    for (first, end), of_node in zip(windows, by_window, strict=True):
        visits = slice(panel.bounds[first], panel.bounds[end])
        nodes = np.unique(panel.node[visits])
        found, known = of_node[nodes], latest[nodes] >= 0
        overlap = np.zeros((found.max() + 1, max(found.max(), latest.max()) + 1))
        np.add.at(overlap, (found[known], latest[nodes[known]]), 1)
        latest[nodes] = linear_sum_assignment(overlap, maximize=True)[1][found]
        labels[visits] = latest[panel.node[visits]]
    return labels


def _merged(panel: Panel, fit: PanelFit) -> PanelFit:
    """Drop the communities that no visit is likeliest in, and merge pairs while the score rises."""
    while fit.k > 1:
        if len(used := np.unique(fit.membership.argmax(1))) < fit.k:
            kept = fit.membership[:, used]
            fit = refine(panel, kept / kept.sum(1, keepdims=True), _TRIAL_SWEEPS)
            continue
        for a, b in _cheapest_merges(fit):
            membership = np.delete(fit.membership, b, 1)
            membership[:, a] += fit.membership[:, b]
            if (trial := refine(panel, membership, _TRIAL_SWEEPS)).score > fit.score:
                fit = trial
                break
        else:
            break
    return fit


def _split(panel: Panel, fit: PanelFit, most: int) -> PanelFit:
    """Make a community of nodes that move together, while the score rises.

    A community that the start left out hides in the nearest one of each period, and so seems to move.
    """
    earlier, later = panel.successive_visits()
    while fit.k < most:
        labels, k = fit.membership.argmax(1), fit.k
        origin = panel.period[later] * k + labels[earlier]
        flow = origin * k + labels[later]
        flows, counts = np.unique(flow[labels[earlier] != labels[later]], return_counts=True)
        crowds = counts * (counts >= np.maximum(_CROWD, _CROWD_SHARE * np.bincount(origin)[flows // k]))
        for i in np.argsort(-crowds, kind="stable")[: min(_FAILURES, np.count_nonzero(crowds))]:
            own = np.isin(panel.node, panel.node[later[flow == flows[i]]])[:, None]
            trial = refine(panel, np.hstack([fit.membership * ~own, own]), _TRIAL_SWEEPS)
            if trial.score > fit.score:
                fit = trial
                break
        else:
            break
    return fit


def _cheapest_merges(fit: PanelFit) -> list[tuple[int, int]]:
    """The pairs a < b whose merging loses the least likelihood for each label that it makes needless."""

    def likelihood(edges: Floats, exposure: Floats) -> Floats:
        return xlogy(edges, (edges + 1e-9) / (exposure + 1e-9))

    edges, exposure, sizes = fit.edges, fit.exposure, fit.membership.sum(0, np.float64)
    a, b = np.triu_indices(fit.k, 1)
    apart, pairs = likelihood(edges, exposure), np.arange(len(a))
    losses = apart[a] + apart[b] - likelihood(edges[a] + edges[b], exposure[a] + exposure[b])
    losses[pairs, a] = losses[pairs, b] = 0
    inner = [table[a, a] + table[b, b] + 2 * table[a, b] for table in (apart, edges, exposure)]
    loss = losses.sum(1) + (inner[0] - likelihood(*inner[1:])) / 2
    # The most that a merge can save: naming which of the two each visit is in, and one community's blocks.
    both = sizes[a] + sizes[b]
    saving = xlogy(both, both) - xlogy(sizes[a], sizes[a]) - xlogy(sizes[b], sizes[b])
    ratio = loss / (saving + fit.k * np.log1p(edges.sum() / fit.k))
    # Doubtful labels fit their own noise, which inflates the loss: a ratio of 2 is still worth a trial.
    return [(int(a[i]), int(b[i])) for i in np.argsort(ratio)[:_FAILURES] if ratio[i] < 2]
