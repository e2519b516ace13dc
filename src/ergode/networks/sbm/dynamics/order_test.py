"""Permutation tests of whether the order of arrival is related to the communities, and in which way."""

from dataclasses import dataclass
from math import isnan, log, nan, sqrt

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.summary import ALPHA, Summarised, Summary, pvalue_in_words
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.evaluation import null_orders
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.sbm.dynamics.drift import drift_scores
from ergode.networks.sbm.dynamics.succession import succession_scores
from ergode.networks.sbm.dynamics.ties import Batches

_MOST_STRETCHES = 50
_FEW_TIES, _ENOUGH_STEPS = 0.1, 50
# More communities are dealt into this many groups, whose labels repeat and drift when theirs do.
_MOST_LABELS = 32


@dataclass(frozen=True)
class DynamicsTest(Summarised):
    """The result of a test for dynamics. Its numbers are NaN, with a `reason`, when there is no order.

    Attributes
    ----------
    statistic : float
        The largest of the scores for any dependence, for drift and for succession, each in standard
        deviations above its mean in shuffled orders.
    pvalue : float
        For any dependence: (1 + shuffled orders that score as high) / (1 + `n_resamples`).
    drift_pvalue : float
        For a slow change in the communities' shares. It holds its level under a Markov chain. NaN when the
        nodes arrived at too few distinct times.
    succession_pvalue : float
        For a dependence of each arrival on the one before. It holds its level under drift. NaN when ties
        hide who followed whom. Neither of the two is below `pvalue` (closed testing), so the chance that
        any of the three rejects a true null is at most the level.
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
    drift_pvalue: float = nan
    succession_pvalue: float = nan

    @property
    def found_drift(self) -> bool:
        return self.pvalue <= ALPHA and self.drift_pvalue <= ALPHA

    @property
    def found_succession(self) -> bool:
        return self.pvalue <= ALPHA and self.succession_pvalue <= ALPHA

    @property
    def finding(self) -> str:
        """Which of drift and succession a test that rejected has found, in a sentence."""
        drift = f"who joins changes slowly (drift, {pvalue_in_words(self.drift_pvalue)})"
        succession = f"each arrival tells of the next (succession, {pvalue_in_words(self.succession_pvalue)})"
        if self.found_drift and self.found_succession:
            return f"W{drift[1:]}, and beyond that {succession}."
        if self.found_drift:
            rest = "the times cannot show whether" if isnan(self.succession_pvalue) else "nothing shows that"
            return f"W{drift[1:]}; {rest} one arrival draws in the next."
        if self.found_succession:
            rest = "the times cannot show whether" if isnan(self.drift_pvalue) else "nothing shows that"
            return f"E{succession[1:]}; {rest} who joins changes slowly."
        coarse = isnan(self.drift_pvalue) or isnan(self.succession_pvalue)
        cause = "The times are too coarse to" if coarse else "The data cannot"
        return f"{cause} tell whether who joins changes slowly or one arrival draws in the next."

    @property
    def verdict(self) -> str:
        """The outcome at the 5% level, in words."""
        if self.reason:
            return self.reason
        pvalue = pvalue_in_words(self.pvalue)
        if self.pvalue > ALPHA:
            return f"Nothing shows that the order of arrival is related to the communities ({pvalue})."
        strength = null_orders.strength(self.effect_size)
        # The effect size is that of consecutive labels, and says little of a drift.
        size = f": a {strength} effect" * self.found_succession
        return f"The order of arrival is related to the communities{size} ({pvalue}). {self.finding}"

    def summary(self) -> Summary:
        drift, succession = (
            "not tested: the times are too coarse" if isnan(pvalue) else f"{pvalue:.3g}"
            for pvalue in (self.drift_pvalue, self.succession_pvalue)
        )
        facts = (
            ("Null hypothesis", self.null),
            ("Alternative", "the communities' shares drift, or one arrival's community tells of the next"),
            ("p-value", f"{self.pvalue:.3g} from {self.n_resamples} shuffles"),
            ("p-value of drift", drift),
            ("p-value of succession", succession),
            ("Effect size", f"{self.effect_size:.2f} (Cramér's V: 0 is none, 1 is complete dependence)"),
            ("Same as the last", f"{self.same_share:.1%}, against {self.same_share_by_chance:.1%} by chance"),
        )
        return Summary("Test for dynamics", self.verdict, facts[:2] if self.reason else facts)


def permutation_test(
    graph: GrowingGraph,
    labels: Ints,
    n_resamples: int | None,
    rng: np.random.Generator,
    workers: int,
    accuracy: float = 1.0,
) -> DynamicsTest:
    """Compare the sequence of labels with shuffled ones. `labels` must not have seen the order.

    `accuracy` is the share of them that is expected to be right. Errors hide how long a chain remembers.
    """
    labels = by_size(labels)
    k, null = int(labels.max()) + 1, null_orders.null_in_words(graph, "communities")
    if reason := null_orders.why_untestable(graph):
        return DynamicsTest(nan, nan, nan, nan, nan, k, 0, null, reason)
    if k == 1:
        reason = "The links alone show no communities, so the test has no sequence of them to judge (p = 1)."
        return DynamicsTest(0.0, 1.0, 0.0, 1.0, 1.0, k, 0, null, reason, 1.0, 1.0)
    batches = Batches.of(graph)
    # In a batch, the nodes of one event need not stand together, so breaks miss them and exchanges lack them.
    clumped = graph.edge_times is not None and batches.tied_share > _FEW_TIES
    untied = clumped and (~batches.breaks[batches.bounds[:-1]]).sum() >= _ENOUGH_STEPS
    measures, same = _any_dependence(graph, labels, n_resamples, rng, workers, bool(untied))
    count = len(measures) - 1
    timed = fold(labels[batches.first :])
    kinds = (
        drift_scores(batches, timed, accuracy, count, rng, graph),
        succession_scores(graph, batches, timed, count, rng),
    )
    families = [each for each in kinds if each is not None]
    if untied or not clumped or not families:
        families.append(measures[..., :2])
    # The sets of shuffles are independent where the scores are not, which errs on the safe side.
    scores = np.column_stack([null_orders.largest_scores(each) for each in families])
    statistic, pvalue = null_orders.largest_score(scores)
    drift, succession = (
        nan if each is None else max(null_orders.largest_score(each)[1], pvalue) for each in kinds
    )
    association = measures[0, :, 2] - measures[1:, :, 2].mean(0)
    return DynamicsTest(
        statistic,
        pvalue,
        effect_size=float(np.sqrt(max(*association, 0) / (min(k, _MOST_LABELS) - 1))),
        same_share=float(same[0]),
        same_share_by_chance=float(same[1:].mean()),
        n_communities=k,
        n_resamples=count,
        null=null,
        drift_pvalue=drift,
        succession_pvalue=succession,
    )


def by_size(labels: Ints) -> Ints:
    """The same groups, numbered from 0 for the largest."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def fold(labels: Ints) -> Ints:
    return (by_size(labels) % _MOST_LABELS).astype(np.uint8)


def _any_dependence(
    graph: GrowingGraph,
    labels: Ints,
    n_resamples: int | None,
    rng: np.random.Generator,
    workers: int,
    untied: bool,
) -> tuple[Floats, Floats]:
    """`_measures` and the share of repeats, in the graph's order and in those of the null of no dynamics."""
    n_stretches = int(np.clip((~graph.breaks).sum() // 100, 1, _MOST_STRETCHES))
    k = min(int(labels.max()) + 1, _MOST_LABELS)

    measures = null_orders.measure_orders(
        graph,
        labels.astype(np.int16),
        lambda sequence, breaks: _measures(sequence, breaks, n_stretches, k),
        n_resamples,
        rng,
        workers,
        untied,
    )
    return measures[:, :-1].reshape(-1, 2, 3), measures[:, -1]


@njit(cache=True, nogil=True, error_model="numpy")
def _measures(sequence: Ints, breaks: Bools, n_stretches: int, k: int) -> Floats:
    """G², the standardised excess of repeats and Pearson's φ² of the steps, twice; then the share of repeats.

    The first three expect what the whole order gives, and the next what each stretch does. Exchanged times
    bring the well-connected communities in first, a trend that would hide a chain from the first three.
    """
    total, same, place, done = 0, 0, 1, 0
    for i in range(1, len(sequence)):
        total += not breaks[i]
    table, expected, margins = np.zeros((k, k), np.int64), np.zeros((2, k, k)), np.zeros((2, 2, k), np.int64)
    whole, local = margins[0], margins[1]
    for stretch in range(1, n_stretches + 1):
        size = (stretch * total + n_stretches - 1) // n_stretches - done
        for _ in range(size):
            while breaks[place]:
                place += 1
            a, b = sequence[place - 1] & _MOST_LABELS - 1, sequence[place] & _MOST_LABELS - 1
            table[a, b] += 1
            local[0, a] += 1
            local[1, b] += 1
            same += sequence[place - 1] == sequence[place]
            place += 1
        for a in range(k):
            for b in range(k):
                expected[1, a, b] += local[0, a] * local[1, b] / max(size, 1)
        for side in range(2):
            for a in range(k):
                whole[side, a] += local[side, a]
                local[side, a] = 0
        done += size
    measures, total = np.zeros(7), max(total, 1)
    for a in range(k):
        for b in range(k):
            expected[0, a, b] = whole[0, a] * whole[1, b] / total
            for kind in range(2):
                seen, due = table[a, b], expected[kind, a, b] + 1e-12
                measures[3 * kind] += 2 * seen * log(seen / due) if seen else 0.0
                measures[3 * kind + 1] += (a == b) * (seen - due) / sqrt(total)
                measures[3 * kind + 2] += seen * seen / due / total - 1 / k**2
    measures[6] = same / total
    return measures
