"""The effect of age on links, so that cohorts need not pass for communities.

Nodes fall into eras by arrival, and the rate between two eras is multiplied by a log-linear function of how
far apart they lie. That covers links to recent nodes, links to old ones, and uniform attachment, whose
1 / max(i, j) is a power of the ratio of the two ages. It is fitted given a partition, so communities that
merely arrived one after another show no effect of age.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import xlogy

from ergode.core.types import Floats, Ints
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.merges import merge_gains
from ergode.networks.sbm.partition.table import Table, count_slots, log_partition_prior

_NODES_IN_ERA, _FEWEST_ERAS, _MOST_ERAS = 40, 5, 32
# Sharp borders fit communities that arrived one after another far better than any smooth effect of age.
_NEARLY = 0.9


def seniority(graph: GrowingGraph) -> Floats | None:
    """The share of the nodes that came before each, counting half of those that came with it."""
    if graph.breaks.all():
        return None
    n, times = graph.n_nodes, graph.times
    if times is None:
        return (np.arange(n) + 0.5) / n
    _, moment, counts = np.unique(times, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / n)[moment]


def with_age(links: Links, ages: Floats | None, labels: Ints) -> Links:
    """The links with an affinity between eras, if the data ask for one both with and without `labels`."""
    n_eras = min(links.n_nodes // _NODES_IN_ERA, _MOST_ERAS)
    if ages is None or n_eras < _FEWEST_ERAS:
        return links
    ages = ages[links.nodes]
    # Eras lengthen, since ratios of ages change fastest at the start.
    era = (ages ** (2 / 3) * n_eras).astype(np.int32)
    era = ((np.bincount(era) > 0).cumsum(dtype=np.int32) - np.int32(1))[era]
    middles = np.bincount(era, ages) / np.bincount(era)
    if len(middles) < 3:
        return links
    between = np.zeros((len(links.mirror), len(middles), len(middles)))
    count_slots(links.slots, era, between)
    flat = replace(links, era=era, affinity=links.affinity * np.ones_like(between))
    volumes = between.sum(2)
    for k in dict.fromkeys([1, int(labels.max()) + 1]):
        # One block needs no pass over the links.
        table = None if k == 1 else Table.of(flat, labels)
        affinity, gain, cost = flat.affinity.copy(), 0.0, 0.0
        for c, other in enumerate(links.mirror.tolist()):
            if c <= other:
                edges = between[c].sum()[None, None] if table is None else table.edges[c]
                totals = volumes[:, None] if table is None else table.totals
                lags, share = _lags(middles, c != other), links.worth / (1 + (c == other))
                factors, more = _fit(between[c], edges, totals[c], totals[other], lags)
                affinity[c] = factors * between[c].sum() / (volumes[c] @ factors @ volumes[other])
                affinity[other] = affinity[c].T
                gain += share * more
                cost += len(lags) * np.log1p(share * between[c].sum()) / 2
        if gain <= cost:
            return links
    return replace(flat, affinity=affinity, used=(*links.used, "age"))


def are_cohorts(links: Links, ages: Floats, labels: Ints) -> bool:
    """Whether age alone explains the links nearly as well as the blocks do, or explains some of them away."""
    alone = with_age(links, ages, np.zeros_like(labels))
    if alone is links:
        return False
    between = np.zeros(alone.affinity.shape)
    count_slots(links.slots, alone.era, between)
    blocks = Table.of(links, labels)
    by_age = links.worth / 2 * xlogy(between, alone.affinity / links.affinity).sum()
    if by_age > _NEARLY * (blocks.evidence - log_partition_prior(blocks.masses)):
        return True
    aged = with_age(links, ages, labels)
    return aged is not links and _cohort_pair(Table.of(aged, labels)) is not None


def without_cohorts(links: Links, ages: Floats, labels: Ints, fewest: int) -> Table:
    """Join the blocks that differ by age alone."""
    aged = with_age(links, ages, labels)
    table = Table.of(with_age(links, ages, np.zeros_like(labels)) if aged is links else aged, labels)
    while table.k > fewest and (pair := _cohort_pair(table)):
        table = table.with_union(*pair)
    return table


def _cohort_pair(table: Table) -> tuple[int, int] | None:
    """Two blocks whose links, given age, tell them apart less than their ages do."""
    first, second, gains = merge_gains(table, None, labelled=False)
    eras = table.links.affinity.shape[1]
    nodes = np.bincount(table.labels * eras + table.links.era, minlength=table.k * eras).reshape(-1, eras)

    def fit(counts: Ints) -> Floats:
        return xlogy(counts, counts / counts.sum(1, keepdims=True)).sum(1)

    gains += (fit(nodes[first]) + fit(nodes[second]) - fit(nodes[first] + nodes[second]) - eras).clip(0)
    return (int(first[gains.argmax()]), int(second[gains.argmax()])) if gains.max(initial=0) > 0 else None


def _lags(middles: Floats, directed: bool) -> Floats:
    """Three measures of the distance between two eras; for directed links, once for each direction."""
    gaps, ratios = middles[:, None] - middles, np.log(middles[:, None] / middles)
    lags = [np.abs(ratios), np.abs(gaps), np.log1p(3 * len(middles) * np.abs(gaps))]
    if directed:
        return np.array([lag * side for lag in (*lags, 1) for side in (gaps > 0, gaps < 0)])
    return np.array(lags)


def _fit(
    between: Floats, edges: Floats, sent: Floats, received: Floats, lags: Floats
) -> tuple[Floats, float]:
    """Maximise the likelihood of the weight between eras, with the rates between blocks profiled out."""
    n_eras, total, eye = len(between), between.sum(), np.eye(len(between))
    # Each era has a factor of its own, since the degrees already show much of the effect of age.
    design = np.vstack([lags.reshape(len(lags), -1), eye.repeat(n_eras, 1), np.tile(eye, n_eras)])
    shares, cells = between.ravel() / total, edges > 1e-9
    values, axes = np.linalg.eigh((design * (shares + 0.1 / n_eras**2)) @ design.T)
    design = (axes[:, values > 1e-9] / np.sqrt(values[values > 1e-9])).T @ design

    def loss(point: Floats) -> tuple[float, Floats]:
        logs = (point @ design).clip(-30, 30)
        factors, rates = np.exp(logs).reshape(n_eras, n_eras), np.zeros(edges.shape)
        exposure = (sent @ factors @ received.T)[cells] + 1e-300
        rates[cells] = edges[cells] / exposure / total
        due = (factors * (sent.T @ rates @ received)).ravel()
        # A ridge worth one link keeps eras without any finite.
        value = edges[cells] @ np.log(exposure) / total - shares @ logs + point @ point / (2 * total)
        return value, design @ (due - shares) + point / total

    start = np.zeros(len(design))
    options = {"maxiter": 60, "ftol": 0.01 / total / np.log(total + 2)}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    factors = np.exp((found.x @ design).clip(-30, 30)).reshape(n_eras, n_eras)
    return factors, float(total * (loss(start)[0] - found.fun))
