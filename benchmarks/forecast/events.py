"""Average precision and reciprocal rank, in the protocol of Poursafaei et al. (2022), beside EdgeBank."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.common import row, table
from benchmarks.forecast.data import graph_of, networks
from ergode.networks import LinkForecaster

BATCH, MOST_SCORES = 200, 4_000_000


def split(time):
    """Where the records to fit end, and where those to test begin."""
    return np.searchsorted(time, np.quantile(time, [0.7, 0.85]), "right")


def precision(positive, negative):
    """The mean over batches, in percent."""
    batches = ((positive[i : i + BATCH], negative[i : i + BATCH]) for i in range(0, len(positive), BATCH))
    return 100 * np.mean(
        [average_precision_score(np.arange(2 * len(a)) < len(a), np.append(a, b)) for a, b in batches]
    )


def historical(keys, time, start, rng):
    """For each batch, pairs that were seen by its start and are absent from it."""
    pairs, first = np.unique(keys, return_index=True)
    drawn = []
    for low in range(start, len(keys), BATCH):
        high = min(low + BATCH, len(keys))
        present = keys[np.searchsorted(time, time[low]) : np.searchsorted(time, time[high - 1], "right")]
        absent = np.setdiff1d(pairs[time[first] <= time[low]], present)
        drawn.append(rng.choice(absent, high - low, replace=len(absent) < high - low))
    return np.divmod(np.concatenate(drawn), 2**32)


def edge_bank(keys, asked, start):
    """Whether each pair was seen before its batch."""
    pairs, first = np.unique(keys, return_index=True)
    place = np.searchsorted(pairs, asked).clip(max=len(pairs) - 1)
    return (pairs[place] == asked) & (first[place] < start + np.arange(len(asked)) // BATCH * BATCH)


def reciprocal_ranks(model, history, source, target, time, start, rng):
    """Of the model and of "whom did this node meet last", among all targets, for a sample of the records."""
    pool, ranks = np.unique(target), []
    for i in np.sort(start + rng.permutation(len(time) - start)[: max(MOST_SCORES // len(pool), 400)]):
        before, after = np.searchsorted(time, time[i]), np.searchsorted(time, time[i], "right")
        met = np.full(max(source.max(), target.max()) + 1, -np.inf)
        for own, other in ((source, target), (target, source)):
            rows = np.flatnonzero(own[:before] == source[i])
            np.maximum.at(met, other[rows], time[rows])
        scores = np.array([model.score_links(source[i], pool, time[i], history), met[pool]])
        own = scores[:, [np.searchsorted(pool, target[i])]]
        rivals = scores[:, ~np.isin(pool, target[before:after][source[before:after] == source[i]])]
        ranks.append(1 / (1 + (rivals > own).sum(1) + (rivals == own).sum(1) / 2))
    return np.mean(ranks, 0)


def run(seed):
    columns = "random", "EdgeBank", "historical", "with new pairs first", "reciprocal rank", "met last"
    table("Average precision and reciprocal rank", "network", *columns)
    for name, source, target, time in networks("PubMed"):
        (stop, start), rng = split(time), np.random.default_rng(seed)
        model = LinkForecaster(seed).fit(graph_of(name, source, target, time, stop))
        history, keys, later = graph_of(name, source, target, time), source << 32 | target, time[start:]
        true, false = (
            (source[start:], target[start:]),
            (source[start:], rng.choice(np.unique(target), len(later))),
        )
        random = precision(*(model.score_links(*pairs, later, history) for pairs in (true, false)))
        bank = precision(*(1.0 * edge_bank(keys, u << 32 | v, start) for u, v in (true, false)))
        rates = [
            model.score_links(*pairs, later, history, False)
            for pairs in (true, historical(keys, time, start, rng))
        ]
        # No historical negative is a new pair, so this raises the figure, though it is no rate.
        gamed = precision(rates[0] + 100 * ~edge_bank(keys, keys[start:], start), rates[1])
        ranks = reciprocal_ranks(model, history, source, target, time, start, rng)
        figures = (f"{value:.2f}" for value in (random, bank, precision(*rates), gamed))
        row(name, *figures, *(f"{rank:.3f}" for rank in ranks))
