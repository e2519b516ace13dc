"""A permutation test for dependence between consecutive labels that holds its level while the shares drift.

Labels are shuffled within short stretches. That is exact if the shares are constant in each, but a stretch
that holds a change of shares looks like succession. So the table of consecutive labels is also compared with
the tables at longer lags, extrapolated along a line: a sudden change makes agreement fall linearly with the
lag, and a smooth one more slowly than that. Each cell counts by the less extreme of the two comparisons.
"""

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.runtime.simd import Rows, full, load, packed, padded, store, zeros
from ergode.core.runtime.threads import checkpoint
from ergode.core.types import Floats, Ints
from ergode.networks.evaluation.null_orders import largest_score
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.sbm.dynamics.ties import Batches

# Shares that change within this many arrivals cannot be told from succession.
STRETCH = 16
# Nor can the shares of a batch with more nodes than this, which therefore says nothing of succession.
LARGEST_BATCH = 32
_FEWEST_ARRIVALS = 8
# A longer sequence is sampled in pieces. This many arrivals show an excess of repeats of two in a hundred.
_MOST_ARRIVALS, _PIECE = 2**14, 2**10
_PILOT, _CHUNK = 50, 200


def succession_scores(
    graph: GrowingGraph, batches: Batches, labels: Ints, n_resamples: int, rng: np.random.Generator
) -> Floats | None:
    """Scores of the graph's order and, below it, of shuffled ones. None if ties leave too few arrivals.

    `labels` are those of the nodes of `batches`, and few.
    """
    usable = ~batches.open | (batches.sizes <= LARGEST_BATCH)
    if batches.sizes[usable].sum() < len(batches) / 10:
        return None
    if graph.edge_times is None:
        sequences = [usable[batches.number]]
    else:
        # Records that follow one another can be one event too, like the rows of a paper's authors. But those
        # that only seem so are repeats, whose removal looks like alternation. Both readings must reject.
        leaders = batches.event_leaders(graph.edge_times, usable)
        joined = np.zeros_like(leaders)
        joined[batches.bounds[1:-1]] = batches.breaks[batches.bounds[1:-1]]
        sequences = [leaders & ~joined, leaders] if (leaders & joined).any() else [leaders]
    if sequences[0].sum() < _FEWEST_ARRIVALS:
        return None
    scores = []
    for kept in sequences:
        sizes = np.bincount(batches.number[kept])
        span = float(sizes @ sizes / sizes.sum())
        # Likewise, the events of one batch are told apart by not being linked, so they may look unlike.
        repeats_only = graph.edge_times is not None and span > 1.5
        scores.append(_scores(labels[kept], span, n_resamples, rng)[:, : 2 - repeats_only])
    return max(scores, key=lambda each: largest_score(each)[1])


def _scores(labels: Ints, span: float, n_resamples: int, rng: np.random.Generator) -> Floats:
    """The excess of repeats, and the size of the excess of all pairs. A batch has about `span` nodes."""
    if len(labels) > _MOST_ARRIVALS:
        starts = np.linspace(0, len(labels) - _PIECE, _MOST_ARRIVALS // _PIECE).astype(np.intp)
        labels = labels[(starts[:, None] + np.arange(_PIECE)).ravel()]
    # In a shuffled batch, the node that came before is anywhere among the nearest few.
    near, length = max(round(span / 3), 1), max(STRETCH, round(2.5 * span))
    far = np.arange(near + 1, length + 1)
    slope = ((near + 1) / 2 - far.mean()) / (far.var() * len(far))
    line = near * (1 / len(far) - slope * far.mean()), near * slope

    def cells(count: int, shuffle: int) -> Floats:
        """For each order and comparison, the table's cells and then its trace."""
        checkpoint()
        tables = pair_tables(labels, near, length, line, shuffle, count, rng)
        return np.concatenate([tables.reshape(count, 2, -1), tables.trace(0, 2, 3)[..., None]], axis=2)

    # The pilot knows only what each stretch holds, so the graph's order stays exchangeable with the others.
    pilot = cells(_PILOT, length)
    mean, spread = pilot.mean(0), np.sqrt(pilot.var(0) + near)

    def scored(values: Floats) -> Floats:
        plain, extrapolated = ((values - mean) / spread).swapaxes(0, 1)
        lesser = np.median([plain, extrapolated, np.zeros_like(plain)], axis=0)[:, :-1]
        return np.column_stack([np.minimum(plain, extrapolated)[:, -1], np.sqrt((lesser**2).sum(1))])

    chunks = (min(_CHUNK, n_resamples - done) for done in range(0, n_resamples, _CHUNK))
    return np.concatenate([scored(cells(1, 1)), *(scored(cells(count, length)) for count in chunks)])


def pair_tables(
    labels: Ints,
    near: int,
    length: int,
    line: tuple[float, float],
    shuffle: int,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """For `count` shuffles within stretches of `shuffle`, two tables of pairs by (later, earlier) label.

    The first has the pairs at lags up to `near`. The second has those less the pairs at longer lags up to
    `length`, each weighted by the intercept of `line` plus its slope times the lag.
    """
    k = int(labels.max()) + 1
    # The label k, whose row is empty, stands before the start.
    units, sequence = padded(np.eye(k + 1, k)), np.append(np.full(length, k), labels).astype(np.uint8)
    tables = zeros(count * 2 * k, units.shape[1])
    _count_pairs(sequence, near, length, *line, shuffle, rng, packed(units), packed(tables))
    return tables[:, :k].reshape(count, 2, k, k).astype(np.float64)


@njit(cache=True, nogil=True)
def _count_pairs(
    labels: Ints,
    near: int,
    length: int,
    intercept: float,
    slope: float,
    shuffle: int,
    rng: np.random.Generator,
    units: Rows,
    tables: Rows,
) -> None:
    """Running counts of the labels within each reach keep the cost free of `length`."""
    n, k = len(labels), len(units) - 1
    for first in range(0, len(tables), 2 * k):
        for low in range(length, n, shuffle):
            # One uniform number has the bits for several swaps.
            uniform = 0.0
            for i in range(1, min(shuffle, n - low)):
                uniform = (rng.random() if i & 3 == 1 else uniform) * (i + 1)
                j = int(uniform)
                uniform -= j
                one, other = np.uint32(low + i), np.uint32(low + j)
                labels[one], labels[other] = labels[other], labels[one]
        close, distant, lags = full(units, 0), full(units, 0), full(units, 0)
        for i in range(length, n):
            b = labels[np.uint32(i)]
            store(tables, first + b, load(tables, first + b) + close)
            excess = close - distant * intercept - lags * slope
            store(tables, first + k + b, load(tables, first + k + b) + excess)
            passing, leaving = (
                load(units, labels[np.uint32(i - near)]),
                load(units, labels[np.uint32(i - length)]),
            )
            close = close + (load(units, b) - passing)
            lags = lags + (distant + passing * (near + 1.0) - leaving * (length + 1.0))
            distant = distant + (passing - leaving)
