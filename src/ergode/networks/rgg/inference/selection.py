"""Model selection for the latent space: its dimension, the start, and whether there is a geometry at all."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ergode.core.runtime.parallel import parallel_map
from ergode.core.stats.sphere import harmonic_dimension
from ergode.core.types import Floats, Progress
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.graph.subgraphs import subgraph
from ergode.networks.rgg.inference.geodesic import geodesic_positions
from ergode.networks.rgg.inference.likelihood import Embedding, embed
from ergode.networks.rgg.inference.pairs import Pairs, normalised
from ergode.networks.rgg.inference.refusals import (
    NoGeometryError,
    clumping,
    is_even,
    is_uneven,
    refuse_if_blocks_suffice,
)
from ergode.networks.rgg.inference.starts import (
    MOST_DIMENSIONS,
    Start,
    isolation,
    noise_edge,
    signed_spectrum,
    source_apart,
    source_within,
    starts_from,
    unmixed,
    windows,
)
from ergode.networks.rgg.inference.uneven.ladder import Ladder, full_trials
from ergode.networks.rgg.inference.uneven.layout import Layout, descended, refined


@dataclass(frozen=True)
class Geometry:
    """A fit, the eigenvalues from `signed_spectrum`, the window of those that stand for its coordinates,
    whether they are one clear group, and whether the links tell the radius of the sphere."""

    embedding: Embedding | Layout
    eigenvalues: Floats
    window: range
    isolated: bool
    curved: bool = True


def find_geometry(
    graph: GrowingGraph,
    dimension: int | None,
    rng: np.random.Generator,
    workers: int,
    report: Progress,
) -> Geometry:
    """Fit a graph without looking at its order, or raise `NoGeometryError`.

    Its links must form one piece. Nodes without a link are left out, and get random positions.
    """
    shuffled = graph.shuffled(rng, workers)
    linked = np.diff(shuffled.adjacency.indptr) > 0
    pairs = Pairs(
        shuffled.adjacency if linked.all() else subgraph(shuffled.adjacency, np.flatnonzero(linked)), workers
    )
    kept = pairs.kept_links()
    if kept.nnz == 0:
        raise NoGeometryError("the graph has too few links.")
    report("Reading the spectrum")
    spectrum = signed_spectrum(kept, 17, rng, workers)
    report("Refining the positions")
    found = None if is_uneven(pairs.adjacency) else _evenly(pairs, *spectrum, dimension, rng)
    found = found or _unevenly(pairs, *spectrum, dimension, rng, report)
    fit, places = found.embedding, shuffled.nodes[linked]
    positions = normalised(rng.standard_normal((graph.n_nodes, fit.positions.shape[1]), np.float32))
    positions = positions.astype(fit.positions.dtype)
    positions[places] = fit.positions
    if isinstance(fit, Layout):
        activity = np.full(graph.n_nodes, fit.activity.min())
        activity[places] = fit.activity
        fit = replace(fit, activity=activity)
    return replace(found, embedding=replace(fit, positions=positions))


def _unevenly(
    pairs: Pairs,
    values: Floats,
    vectors: Floats,
    dimension: int | None,
    rng: np.random.Generator,
    report: Progress,
) -> Geometry:
    """The fit that assumes nothing of how the nodes are spread, or of their degrees."""
    ladder = Ladder.of(pairs, values, vectors, rng)
    if len(vectors) < 2 * MOST_DIMENSIONS or len(np.unique(ladder.held.linked)) < 2:
        raise NoGeometryError("the graph is too small, or too nearly complete, to judge a fit by.")
    # Whether there is a geometry is judged in the dimension that suits the graph best.
    best, layout = ladder.search(dimension, report)
    report("Comparing with communities")
    # Blocks are fitted to all the kept links, so the layout must have seen as much.
    every = full_trials(pairs.adjacency, rng)
    trials = every.split()
    judged = refined(best, *trials, 4)
    refuse_if_blocks_suffice(pairs.kept_links(), (values, vectors), judged, trials, rng, pairs.workers)
    curved, d = ladder.is_curved(layout), layout.positions.shape[1]
    window = range(d) if values[0] >= -values[-1] else range(len(values) - d, len(values))
    # With the envelope fixed, the held-out pairs may now place the nodes too.
    layout = descended(judged if layout is best else refined(layout, *trials, 4), every)
    spread = np.linalg.eigvalsh(np.cov(layout.positions.T))
    isolated = curved and spread[0] > 0.75 / d and _is_group(values, window, len(vectors))
    return Geometry(layout, values, window, bool(isolated), curved)


def _is_group(values: Floats, window: range, n_nodes: int) -> bool:
    """Whether the eigenvalues are alike, stand apart, and are too strong for one more to hide in noise.

    Those of one harmonic differ by the sampling of the positions, each by about one part in √n.
    """
    sizes = np.abs(values[window])
    clear = sizes.min() * (1 - 3 / np.sqrt(n_nodes)) - np.ptp(sizes) > noise_edge(n_nodes)
    return bool(clear and isolation(values, window) > 1 and sizes.max() < 1.5 * sizes.min())


def _evenly(
    pairs: Pairs, values: Floats, vectors: Floats, dimension: int | None, rng: np.random.Generator
) -> Geometry | None:
    """The quicker fit for nodes that are spread evenly, or None if they turn out not to be."""
    by_paths = _by_paths(pairs, values, dimension, rng)
    try:
        found = _by_spectrum(pairs, values, vectors, dimension, rng)
    except NoGeometryError:
        if by_paths is None or not by_paths.isolated:
            raise
        return by_paths
    # Held-out pairs only see whether neighbours are near. When both do that well, paths have the better map.
    if by_paths and (by_paths.isolated if found is None else _gain(by_paths) > 0.95 * _gain(found)):
        return by_paths
    return found


def _gain(found: Geometry) -> float:
    return cast(Embedding, found.embedding).gain


def _by_paths(
    pairs: Pairs, values: Floats, dimension: int | None, rng: np.random.Generator
) -> Geometry | None:
    """The geometry that path lengths give, if the leading eigenvalues crowd and it fills the sphere."""
    crowded = values[5] > 0.6 * max(values[0], -values[-1]) and values[5] > noise_edge(
        pairs.adjacency.shape[0]
    )
    start = geodesic_positions(pairs.kept_links(), dimension, pairs.workers) if crowded else None
    if start is None or clumping(embedding := embed(pairs, start[0], rng)).max() > 0.03:
        return None
    return Geometry(embedding, values, range(start[0].shape[1]), start[1])


def _by_spectrum(
    pairs: Pairs, values: Floats, vectors: Floats, dimension: int | None, rng: np.random.Generator
) -> Geometry | None:
    start = _first_start(pairs, values, vectors, rng)
    # A large group can crowd the one of degree one out of the eigenvalues that were computed.
    if len(start.window) > MOST_DIMENSIONS and (np.abs(values) > noise_edge(len(vectors))).all():
        values, vectors = signed_spectrum(pairs.kept_links(), 48, rng, pairs.workers)
        start = _first_start(pairs, values, vectors, rng)
    if start.positions.shape[1] > MOST_DIMENSIONS:
        if dimension is None or isolation(values, start.window) > 1:
            raise NoGeometryError(
                f"the links need more than {MOST_DIMENSIONS} dimensions, as with many communities or an even "
                "envelope."
            )
        start = _of_dimension(pairs, values, vectors, dimension, rng)
    embedding = embed(pairs, start.positions, rng)
    # A whole sphere can start best as a patch.
    for rival in _spheres_for(pairs, start, vectors, rng) if start.patch else ():
        if (other := embed(pairs, rival.positions, rng)).gain > 0.99 * embedding.gain:
            start, embedding = rival, other
    if clumping(embedding).max() > 0.003:
        return None
    # Whether there is a geometry was judged in the dimension that suits the graph best.
    if dimension is not None and start.positions.shape[1] != dimension:
        start = _of_dimension(pairs, values, vectors, dimension, rng)
        embedding = embed(pairs, start.positions, rng)
    return Geometry(
        embedding, values, start.window, not start.patch and _is_group(values, start.window, len(vectors))
    )


def _first_start(pairs: Pairs, values: Floats, vectors: Floats, rng: np.random.Generator) -> Start:
    """The start of any dimension that the spectrum gives."""
    starts = [
        start for start in _starts(pairs, vectors, windows(values, len(vectors)), rng) if start.score > 0
    ]
    if not starts:
        raise NoGeometryError("the links show no more structure than those of a random graph.")
    # A whole group of eigenvalues is worth more than one with a piece of the next.
    best = max(starts, key=lambda start: start.score * (1.1 if isolation(values, start.window) > 1 else 1))
    if not is_even(best, values, vectors):
        best = source_within(best, starts, vectors) or best
    best = source_apart(best, starts, values, vectors) or best
    if is_even(best, values, vectors):
        raise NoGeometryError(
            "the links show axes but no directions, as with an even envelope or with communities."
        )
    for d in range(2, min(len(best.window), 6)):
        run = range(best.window.start, best.window.start + d + harmonic_dimension(2, d))
        whole = isolation(values, best.window) > 3 or (
            isolation(values, best.window) > 1 and best.spread < 0.1
        )
        if whole and len(best.window) != len(run):
            continue
        beyond_noise = (np.abs(values[run.start : run.stop]) > noise_edge(len(vectors))).sum() == len(run)
        if beyond_noise and (apart := unmixed(vectors, run, d)) is not None:
            return starts_from(pairs, apart, run[:d], False, rng)[0]
    return best


def _starts(pairs: Pairs, vectors: Floats, runs: list[range], rng: np.random.Generator) -> list[Start]:
    """The sweep over dimensions: each run of eigenvectors as a sphere, and perhaps as a patch."""

    def rate(task: tuple[range, np.random.Generator]) -> list[Start]:
        run, generator = task
        return starts_from(pairs, vectors, run, run.start == 0 or run.stop == vectors.shape[1], generator)

    tasks = zip(runs, rng.spawn(len(runs)), strict=True)
    return [start for starts in parallel_map(rate, tasks, pairs.workers) for start in starts]


def _spheres_for(pairs: Pairs, patch: Start, vectors: Floats, rng: np.random.Generator) -> list[Start]:
    """Starts from the patch's window with one more vector, and then from that window alone."""
    low, high = patch.window.start, patch.window.stop
    wider = range(low, high + 1) if low == 0 else range(low - 1, high)
    runs = [run for run in (wider, patch.window) if len(run) > 1 and run.stop <= vectors.shape[1]]
    return [starts_from(pairs, vectors, run, False, rng)[0] for run in runs]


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
