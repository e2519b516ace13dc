"""The forecaster's backtest: fit the earlier records, and predict the latest ones beside simple rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ergode.core.summary import Summarised, Summary, counted, percent
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.evaluation.rules import (
    ADAMIC_ADAR,
    DECAYED,
    POPULARITY,
    RECENCY,
    adamic_adar_leaders,
    reciprocal_ranks,
)
from ergode.networks.forecast.history.candidates import is_among
from ergode.networks.forecast.history.features import Features
from ergode.networks.forecast.history.state import COLUMNS, N_SCALES
from ergode.networks.forecast.history.timeline import UNKNOWN, Timeline, pair_ends, pair_key
from ergode.networks.forecast.horizon.snapshot import adamic_adar
from ergode.networks.forecast.model import LinkModel
from ergode.networks.summary import largest

FORECASTER, PLAIN = "forecaster", "without communities"
RULES = RECENCY, DECAYED, ADAMIC_ADAR, POPULARITY
ALL_PAIRS, NEW_PAIRS, NEXT_PARTNER = "all pairs", "new pairs", "next partner"
_MOST_LISTED, _N_RANKED, _N_RIVALS = 500, 400, 1_000


@dataclass(frozen=True)
class Contest:
    """One question, put to each predictor.

    Attributes
    ----------
    size : int
        The pairs that each predictor listed, or the records whose target it ranked.
    scores : dict
        For each predictor, the share of its pairs that linked, or its mean reciprocal rank.
    errors : dict
        The standard error of the forecaster's lead over each other predictor.
    promised : float
        The mean probability that the forecaster gave its pairs; NaN for the next partner.
    """

    size: int
    scores: dict[str, float]
    errors: dict[str, float]
    promised: float = np.nan

    @property
    def best_rule(self) -> str:
        return max((name for name in self.scores if name in RULES), key=self.scores.__getitem__)

    def beats(self, name: str) -> bool:
        """Whether the forecaster leads by more than two standard errors."""
        return self.scores[FORECASTER] - self.scores[name] > 2 * self.errors[name]


@dataclass(frozen=True, repr=False)
class ForecastBacktest(Summarised):
    """How a forecaster that had seen only the earlier records did on the latest ones.

    Attributes
    ----------
    contests : dict of Contest
        "all pairs" and "new pairs" list the likeliest pairs, and "next partner" ranks each record's target. A
        question that the records cannot answer is left out.
    held_out : str
        What was held out, in words.
    observed : int
        The pairs of earlier nodes that linked there.
    expected, low, high : float
        The forecast of that number, with its 90% interval.
    """

    contests: dict[str, Contest]
    held_out: str
    observed: int
    expected: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """The outcome in words."""
        won = [name for name, contest in self.contests.items() if contest.beats(contest.best_rule)]
        listed = " and ".join(", ".join(map(_named, won)).rsplit(", ", 1))
        parts = [f"The forecaster beat every simple rule on {listed}."] * bool(won)
        for name, contest in self.contests.items():
            if name not in won:
                rule = contest.best_rule
                lost = contest.scores[rule] - contest.scores[FORECASTER] > 2 * contest.errors[rule]
                parts.append(
                    f"On {_named(name)}, a simple rule ({rule}) did {'better' if lost else 'about as well'}."
                )
        return (
            " ".join(parts) or "Too few of the held-out records join earlier nodes to judge the forecaster."
        )

    @property
    def communities_in_words(self) -> str:
        """What the sketch of the communities added."""
        if (contest := self.contests.get(NEW_PAIRS) or self.contests.get(ALL_PAIRS)) is None:
            return "could not be judged"
        without, own = (percent(contest.scores[name]) for name in (PLAIN, FORECASTER))
        kind = NEW_PAIRS if NEW_PAIRS in self.contests else ALL_PAIRS
        added = "help" if contest.beats(PLAIN) else "add nothing measurable"
        return f"{added}: on {kind}, {own} right with them and {without} without"

    def summary(self) -> Summary:
        count = f"{counted(self.observed, 'pair')} linked; the forecast was {self.expected:,.0f}"
        facts = [("Held out", f"{self.held_out}, in which {count} ({self.low:,.0f} to {self.high:,.0f})")]
        for name, contest in self.contests.items():
            shown = [each for each in contest.scores if each != PLAIN]
            if name == NEXT_PARTNER:
                lead, figures = (
                    "mean reciprocal rank",
                    (f"{each} {contest.scores[each]:.2f}" for each in shown),
                )
            else:
                lead = f"right among the top {contest.size:,}"
                figures = (f"{each} {percent(contest.scores[each])}" for each in shown)
            facts.append((name.capitalize(), f"{lead}: {', '.join(figures)}"))
        facts.append(("Communities", self.communities_in_words))
        return Summary("Backtest of the forecast", self.verdict, tuple(facts))


def _named(contest: str) -> str:
    return "the " * (contest == NEXT_PARTNER) + contest


def run_backtest(model: LinkModel, whole: Timeline, horizon: float | None, held_out: str) -> ForecastBacktest:
    """Judge a `model` of the first records of `whole` on the rest."""
    past, rng = model.timeline, model.rng(4)
    future = whole.pair_keys(slice(len(past), None), both_ways=False)
    future = future[np.maximum(*pair_ends(future)) <= past.ends.max()]
    known = model.candidates.known
    outlooks = dict(zip((FORECASTER, PLAIN), model.outlooks(horizon, [(), ("community",)]), strict=True))
    rules, contests, n_new = list(_rules(model)), {}, int((~is_among(future, known)).sum())
    for name, n_links in ((ALL_PAIRS, len(future) * (n_new < len(future))), (NEW_PAIRS, n_new)):
        if n_links < 10:
            continue
        new_only, size = name == NEW_PAIRS, min(n_links, _MOST_LISTED)
        lists = {predictor: outlook.likeliest(size, new_only) for predictor, outlook in outlooks.items()}
        chosen = {predictor: keys for predictor, (keys, _) in lists.items()}
        for rule, keys, scores in rules:
            order = rng.permutation(np.flatnonzero(~(new_only & is_among(keys, known))))
            if len(order):
                listed = keys[order[largest(scores[order], size)]]
                # Of several time scales, the best in hindsight stands for the rule.
                if (
                    rule not in chosen
                    or is_among(listed, future).sum() > is_among(chosen[rule], future).sum()
                ):
                    chosen[rule] = listed
        hits = {predictor: keys[is_among(keys, future)] for predictor, keys in chosen.items()}
        # McNemar's variance: only the links that one list has and the other lacks tell them apart.
        errors = {each: len(np.setxor1d(hits[FORECASTER], keys)) ** 0.5 / size for each, keys in hits.items()}
        shares = {predictor: len(keys) / size for predictor, keys in hits.items()}
        if any(rule in shares for rule in RULES):
            contests[name] = Contest(size, shares, errors, float(lists[FORECASTER][1].sum() / size))
    if model.choice is not None and (contest := _next_partner(model, whole, rng)):
        contests[NEXT_PARTNER] = contest
    return ForecastBacktest(contests, held_out, len(future), *outlooks[FORECASTER].expected(False, 0.9))


def _rules(model: LinkModel) -> Iterator[tuple[str, Ints, Floats]]:
    """For each rule, pairs that hold its favourites, with their scores."""
    past, features, adjacency = model.timeline, model.features, model.end.snapshot.adjacency

    def allowed(source: Ints, target: Ints) -> Bools:
        sides = model.is_source(source) & ~model.is_source(target) if past.bipartite else True
        return (source != target if past.directed else source < target) & sides

    if model.choice is not None:
        links = features.history.links[1 : features.history.totals[0]["n_pairs"] + 1]
        source, target = links["source"].ravel(), links["source"][:, ::-1].ravel()
        kept = allowed(source, target)
        keys, last = pair_key(source, target)[kept], np.where(links["total"] > 0, links["last"], -np.inf)
        yield RECENCY, keys, last.max(1).repeat(2)[kept]
        seen = links["total"].ravel()[kept] > 0
        ages, counts = (
            past.time[-1] - last.ravel()[kept][seen],
            links["decayed"].reshape(-1, N_SCALES)[kept][seen],
        )
        for count, scale in zip(counts.T, model.scales, strict=True):
            yield DECAYED, keys[seen], np.log(count) - ages / scale
    source, target = adamic_adar_leaders(adjacency, 40 * _MOST_LISTED + min(adjacency.nnz, 200_000))
    kept = allowed(source, target)
    yield ADAMIC_ADAR, pair_key(source, target)[kept], adamic_adar(adjacency, source[kept], target[kept])
    degrees = np.diff(adjacency.indptr).astype(np.float64)
    hubs = [pool[largest(degrees[pool], 300)] for pool in map(features.pool, (0, 1))]
    source, target = (each.ravel() for each in np.meshgrid(*hubs))
    kept = allowed(source, target)
    yield POPULARITY, pair_key(source, target)[kept], (degrees[source] * degrees[target])[kept]


def _next_partner(model: LinkModel, whole: Timeline, rng: np.random.Generator) -> Contest | None:
    """Rank the target of some held-out records among all targets, or among a sample with the source's own."""
    assert model.choice is not None
    cases = np.arange(len(model.timeline), len(whole))
    cases = np.sort(rng.permutation(cases[np.not_equal(*whole.ends[:, cases])])[:_N_RANKED])
    if len(cases) < 10:
        return None
    features, pool = Features(whole, model.scales), model.features.pool(1)
    known, ranks = model.candidates.known, []
    for case in cases.tolist():
        (source, target), now = whole.ends[:, case].tolist(), whole.time[case]
        low, high = np.searchsorted(known, [source << 32, source + 1 << 32])
        others = pool if len(pool) <= _N_RIVALS else pool[rng.integers(len(pool), size=_N_RIVALS)]
        others = np.append(target, np.union1d(others, pair_ends(known[low:high][:_N_RIVALS])[1]))
        at_once = whole.ends[:, np.searchsorted(whole.time, now) : whole.count_until(now)]
        rivals = ~np.isin(others, np.append(source, at_once[1, at_once[0] == source]))
        (rows,) = features.rows(np.array([source]), now, len(others), others)
        column = dict(zip(COLUMNS, rows.values.T, strict=True))
        scores = [
            np.where(
                rows.candidate == UNKNOWN, -np.inf, model.choice.target(features.logarithms(rows.values))
            ),
            -np.minimum(column["forward age"], column["backward age"]),
            adamic_adar(model.end.snapshot.adjacency, np.full(len(others), source), others),
            column["target received degree"],
            *(column[f"forward count {scale}"] for scale in range(N_SCALES)),
        ]
        ranks.append(reciprocal_ranks(np.array(scores), rivals))
    table = np.transpose(ranks)
    best = 4 + table[4:].mean(1).argmax()
    columns = {
        FORECASTER: table[0],
        RECENCY: table[1],
        DECAYED: table[best],
        ADAMIC_ADAR: table[2],
        POPULARITY: table[3],
    }
    errors = {name: float((table[0] - row).std(ddof=1) / len(row) ** 0.5) for name, row in columns.items()}
    return Contest(len(cases), {name: float(row.mean()) for name, row in columns.items()}, errors)
