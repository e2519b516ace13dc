"""The whole geometric fit: the dimension, the positions, and whether there is a geometry at all."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from ergode.core.errors import InputError
from ergode.core.sphere import gegenbauer, harmonic_dimension
from ergode.core.types import Floats
from ergode.networks.graph import GrowingGraph
from ergode.networks.rgg.likelihood import Embedding, embed
from ergode.networks.rgg.pairs import CENTRES, Pairs
from ergode.networks.rgg.starts import (
    MOST_DIMENSIONS,
    Start,
    isolation,
    noise_edge,
    signed_spectrum,
    source_of,
    starts_from,
    unmixed,
    windows,
)
from ergode.networks.sbm.degrees import overdispersed
from ergode.networks.sbm.em import Problem, refine
from ergode.networks.sbm.model import Model
from ergode.networks.sbm.proposals import cluster
from ergode.networks.spectral import Spectrum


class NoGeometryError(InputError):
    """The links are not a function of positions that they could identify."""

    def __str__(self) -> str:
        return f"No geometry can be identified: {self.args[0]}"


@dataclass(frozen=True)
class Geometry:
    """An embedding, the eigenvalues from `signed_spectrum`, and the window of those that started it."""

    embedding: Embedding
    eigenvalues: Floats
    window: range


def find_geometry(
    graph: GrowingGraph,
    dimension: int | None,
    rng: np.random.Generator,
    workers: int,
    report: Callable[[str], None],
) -> Geometry:
    """Fit a graph without looking at its order, or raise `NoGeometryError`."""
    shuffled = graph.shuffled(rng)
    pairs = Pairs(shuffled.adjacency, workers)
    report("Reading the spectrum")
    values, vectors, start = _first_start(pairs, rng)
    if start.positions.shape[1] > MOST_DIMENSIONS:
        if dimension is None or isolation(values, start.window) > 1:
            raise NoGeometryError(
                f"the links need more than {MOST_DIMENSIONS} dimensions, as with many communities or an even "
                "envelope."
            )
        start = _of_dimension(pairs, values, vectors, dimension, rng)
    report("Refining the positions")
    embedding = embed(pairs, start.positions, rng)
    if _is_clumped(embedding):
        report("Comparing with communities")
        if k := _blocks_suffice(pairs, embedding, values, vectors, rng):
            raise NoGeometryError(f"{k} communities explain the links as well; use the block model.")
        largest = np.bincount(connected_components(graph.adjacency, directed=False)[1]).max()
        if largest < 0.9 * np.count_nonzero(np.diff(graph.adjacency.indptr)):
            raise NoGeometryError("the graph falls into pieces, and no link tells how far apart they lie.")
    # Whether there is a geometry was judged in the dimension that suits the graph best.
    if dimension is not None and start.positions.shape[1] != dimension:
        start = _of_dimension(pairs, values, vectors, dimension, rng)
        embedding = embed(pairs, start.positions, rng)
    positions = embedding.positions[np.argsort(shuffled.nodes)]
    return Geometry(replace(embedding, positions=positions), values, start.window)


def _first_start(pairs: Pairs, rng: np.random.Generator, count: int = 17) -> tuple[Floats, Floats, Start]:
    """The spectrum of the graph without its held-out pairs, and the start of any dimension that it gives."""
    kept, n = pairs.kept_links(), pairs.adjacency.shape[0]
    values, vectors = (
        signed_spectrum(kept, count, rng, pairs.workers) if kept.nnz else (np.zeros(1), np.zeros((n, 1)))
    )
    starts = [start for start in _starts(pairs, vectors, windows(values, n), rng) if start.score > 0]
    if not starts:
        raise NoGeometryError("the links show no more structure than those of a random graph.")
    # A whole group of eigenvalues is worth more than one with a piece of the next.
    best = max(starts, key=lambda start: start.score * (1.1 if isolation(values, start.window) > 1 else 1))
    best = source_of(best, starts, vectors, inside=False) or best
    # A large group can crowd the one of degree one out of the eigenvalues that were computed.
    if count < 48 and len(best.window) > MOST_DIMENSIONS and (np.abs(values) > noise_edge(n)).all():
        return _first_start(pairs, rng, 48)
    if not _is_even(best, values):
        best = _reduced(pairs, best, starts, values, vectors, rng)
    if _is_even(best, values):
        raise NoGeometryError(
            "the links show axes but no directions, as with an even envelope or with communities."
        )
    return values, vectors, best


def _starts(pairs: Pairs, vectors: Floats, runs: list[range], rng: np.random.Generator) -> list[Start]:
    last = vectors.shape[1]
    return [
        start
        for run in runs
        for start in starts_from(pairs, vectors, run, run.start == 0 or run.stop == last, rng)
    ]


def _reduced(
    pairs: Pairs, best: Start, starts: list[Start], values: Floats, vectors: Floats, rng: np.random.Generator
) -> Start:
    """A window may hold higher harmonics beside the coordinates. Drop those that the others explain."""
    window, outliers = best.window, np.abs(values) > noise_edge(len(vectors))
    while not _is_even(best, values) and (source := source_of(best, starts, vectors, inside=True)):
        best = source
    for d in range(2, min(len(best.window), 6)):
        size = d + harmonic_dimension(2, d)
        run = range(window.start, window.start + size)
        clean = isolation(values, best.window) > 3 and len(best.window) != size
        if (
            not clean
            and outliers[run.start : run.stop].sum() == size
            and (apart := unmixed(vectors, run, d)) is not None
        ):
            return starts_from(pairs, apart, run[:d], False, rng)[0]
    return best


def _of_dimension(
    pairs: Pairs, values: Floats, vectors: Floats, dimension: int, rng: np.random.Generator
) -> Start:
    """The best start of a dimension that was asked for, even if some of its eigenvalues are noise."""
    if dimension > min(len(values), len(vectors) - 1):
        raise NoGeometryError(f"the graph is too small for {dimension} dimensions.")
    runs = [run for run in windows(values, len(vectors)) if len(run) in (dimension, dimension - 1)]
    runs += [range(dimension), range(len(values) - dimension, len(values))]
    starts = [start for start in _starts(pairs, vectors, runs, rng) if start.positions.shape[1] == dimension]
    return max(starts, key=lambda start: start.score)


def _is_even(start: Start, values: Floats) -> bool:
    """Whether the positions are harmonics of degree two, whose inner products are skewed in a known way."""
    size = start.positions.shape[1]
    for d in range(3, 12):
        if harmonic_dimension(2, d) == size and not start.patch and isolation(values, start.window) > 1:
            sample = start.positions[:1000]
            products = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
            # The third moment of (d t² - 1) / (d - 1) for the inner product t of two uniform points.
            skew = (15 * d**2 / ((d + 2) * (d + 4)) - 9 * d / (d + 2) + 2) / (d - 1) ** 3
            return bool(
                (products**3).mean() > 0.25 * skew
                and (products**2).mean() < 1.3 / size
                and _hollow(products, d)
            )
    return False


def _hollow(products: Floats, d: int) -> bool:
    """Such harmonics are never opposite: their inner products stop at -1 / (d - 1), give or take noise."""
    return bool(np.quantile(products, 0.01) > -0.75 * np.quantile(products, 0.99))


def _is_clumped(embedding: Embedding) -> bool:
    """Whether the positions are much less even than independent uniform ones, in a harmonic of low degree."""
    (n, d), pairs = embedding.positions.shape, embedding.counts[:, 1].sum(0)
    sizes = np.array([harmonic_dimension(degree, d) for degree in range(1, 13)])
    energies = gegenbauer(CENTRES, 12, d)[1:] @ pairs / pairs.sum()
    return bool((energies > (4 + 10 * np.sqrt(2 / sizes)) / n + 0.003).any())


def _blocks_suffice(
    pairs: Pairs, embedding: Embedding, values: Floats, vectors: Floats, rng: np.random.Generator
) -> int:
    """A number of communities that predicts the held-out pairs about as well as the positions do, or 0.

    A block model with k communities has at most k - 1 eigenvalues beyond the noise, so no more are tried than
    the spectrum asks for. With many more, any geometry could be paved with them.
    """
    adjacency, (n, d), sample = pairs.adjacency, embedding.positions.shape, pairs.held_out(rng)
    by_geometry = sample.log_likelihood(embedding.chances(sample.first, sample.second))
    by_chance = sample.log_likelihood(np.full(len(sample.first), adjacency.nnz / (n * (n - 1))))
    strongest, outliers = np.argsort(-np.abs(values)), int((np.abs(values) > noise_edge(n)).sum())
    spectrum = Spectrum(np.abs(values[strongest]), vectors[:, strongest])
    uneven = overdispersed(np.diff(adjacency.indptr), np.ones((n, 1)))[0]
    for k in sorted({d, d + 1, outliers + 1 if outliers < 16 else d}):
        for corrected in (False, True) if uneven else (False,):
            problem = Problem(adjacency, np.ones(n, np.bool_), corrected, pairs.workers)
            model = Model.of(
                problem, refine(problem, cluster(spectrum, k, corrected, rng), 8, problem.tolerance)
            )
            if (
                sample.log_likelihood(model.pair_chances(sample.first, sample.second))
                > 0.97 * by_geometry + 0.03 * by_chance
            ):
                return k
    return 0
