"""Does the community of an arrival depend on that of the one before?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from ergode.core.summary import Summary
from ergode.core.threads import thread_map
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.graph import GrowingGraph

_BATCHES = 8


@dataclass(frozen=True)
class DynamicsTest:
    """The result of a test for dynamics. Its numbers are NaN, with a `reason`, when there is no order.

    Attributes
    ----------
    statistic : float
        The larger of two scores, each in standard deviations above its mean in shuffled orders: the
        likelihood ratio G² for independence of consecutive labels, and their excess of repeats.
    pvalue : float
        (1 + shuffled orders that score as high) / (1 + `n_resamples`).
    effect_size : float
        Cramér's V of consecutive labels, less what shuffled orders show: 0 for no dependence, 1 when each
        label decides the next. Mislabelled nodes pull it towards 0.
    same_share, same_share_by_chance : float
        How often an arrival has the label of the one before, as observed and in shuffled orders.
    n_communities : int
        Of the labels that were tested.
    n_resamples : int
    null : str
        The null hypothesis, in words.
    reason : str or None
        Why there was nothing to test.
    """

    statistic: float
    pvalue: float
    effect_size: float
    same_share: float
    same_share_by_chance: float
    n_communities: int
    n_resamples: int
    null: str
    reason: str | None = None

    @property
    def verdict(self) -> str:
        """The outcome at the 5% level, in a sentence."""
        if self.reason:
            return self.reason
        if self.pvalue > 0.05:
            return f"Nothing shows that one arrival's community tells of the next (p = {self.pvalue:.2g})."
        strength = ("slight", "moderate", "strong")[int(np.searchsorted([0.1, 0.3], self.effect_size))]
        return f"One arrival's community tells of the next: a {strength} effect (p = {self.pvalue:.2g})."

    def summary(self) -> Summary:
        facts = (
            ("Null hypothesis", self.null),
            ("Alternative", "one arrival's community tells of the next, by a chain or by a slow drift"),
            ("p-value", f"{self.pvalue:.3g} from {self.n_resamples} shuffles"),
            ("Effect size", f"{self.effect_size:.2f} (Cramér's V: 0 is none, 1 is complete dependence)"),
            ("Same as the last", f"{self.same_share:.1%}, against {self.same_share_by_chance:.1%} by chance"),
        )
        return Summary("Test for dynamics", self.verdict, facts[:2] if self.reason else facts)

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def permutation_test(
    graph: GrowingGraph, labels: Ints, n_resamples: int | None, rng: np.random.Generator, workers: int
) -> DynamicsTest:
    """Compare consecutive labels with those of shuffled orders. `labels` must not have seen the order.

    An order that was given is shuffled as it is. One that comes from first appearance is drawn again from
    exchanged edge times, since two nodes that enter on one edge are both neighbours in the order and likely
    to share a community, and well-connected communities show up early. Pairs that entered together are left
    out of every table.
    """
    times, n = graph.edge_times, graph.n_nodes
    if n_resamples is None:
        work = n + (len(times.time) if times else 0)
        n_resamples = 999 if work < 200_000 else 199 if work < 3_000_000 else 99
    present, labels = np.unique(labels, return_inverse=True)
    k = len(present)
    null = "the times of the edges have" if times else "the order of arrival has"
    null += " nothing to do with the communities"
    if graph.breaks.all():
        reason = "No arrival order was given" if graph.order is None else "All nodes entered together"
        nan = float("nan")
        return DynamicsTest(nan, nan, nan, nan, nan, k, 0, null, f"{reason}, so dynamics cannot be tested.")
    if k == 1:
        reason = "The links alone show no communities, so the test has no sequence of them to judge (p = 1)."
        return DynamicsTest(0.0, 1.0, 0.0, 1.0, 1.0, k, 0, null, reason)
    chained = np.flatnonzero(~(graph.breaks & np.append(graph.breaks[1:], True)))

    def table(sequence: Ints, breaks: Bools) -> Ints:
        return np.bincount((sequence[:-1] * k + sequence[1:])[~breaks[1:]], minlength=k * k).reshape(k, k)

    def shuffled(generator: np.random.Generator) -> Ints:
        if times:
            order, breaks = times.reshuffled_order(generator)
            return table(labels[order], breaks)
        return table(generator.permutation(labels[chained]), graph.breaks[chained])

    def batch(job: tuple[np.random.Generator, Ints]) -> list[Floats]:
        return [_measures(shuffled(job[0])) for _ in job[1]]

    jobs = zip(rng.spawn(_BATCHES), np.array_split(np.arange(n_resamples), _BATCHES), strict=True)
    drawn = [row for rows in thread_map(batch, jobs, workers if n > 5_000 else 1) for row in rows]
    measures = np.array([_measures(table(labels, graph.breaks)), *drawn])
    # The observed order is standardised along with the others, which keeps them all exchangeable.
    scores = measures[:, :2] - measures[:, :2].mean(0)
    scores = (scores / (scores.std(0) + 1e-9)).max(1)
    association, same = measures[:, 2], measures[:, 3]
    return DynamicsTest(
        statistic=float(scores[0]),
        pvalue=float((scores >= scores[0] - 1e-9).mean()),
        effect_size=float(np.sqrt(max(association[0] - association[1:].mean(), 0) / (k - 1))),
        same_share=float(same[0]),
        same_share_by_chance=float(same[1:].mean()),
        n_communities=k,
        n_resamples=n_resamples,
        null=null,
    )


def _measures(table: Ints) -> Floats:
    """G², the standardised excess of repeats, Pearson's φ² and the share of repeats."""
    total = max(table.sum(), 1)
    expected = np.outer(table.sum(1), table.sum(0)) / total + 1e-12
    ratio, repeats = table / expected, table.trace()
    excess = (repeats - expected.trace()) / np.sqrt(total)
    return np.array(
        [2 * xlogy(table, ratio).sum(), excess, (table * ratio).sum() / total - 1, repeats / total]
    )
