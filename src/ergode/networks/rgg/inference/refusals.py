"""Goodness-of-fit checks: signs that positions would not be those of a geometric graph."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import logit

from ergode.core.errors import InputError
from ergode.core.stats.sphere import gegenbauer, harmonic_dimension
from ergode.core.types import Bools, Floats
from ergode.networks.blocks.edges.bernoulli import BernoulliEdges
from ergode.networks.blocks.edges.poisson import DegreeCorrectedEdges
from ergode.networks.blocks.em import BlockProblem, refine
from ergode.networks.blocks.model import BlockModel
from ergode.networks.blocks.starts import cluster
from ergode.networks.degrees import overdispersed
from ergode.networks.rgg.inference.likelihood import Embedding
from ergode.networks.rgg.inference.pairs import CENTRES, normalised
from ergode.networks.rgg.inference.starts import (
    Start,
    isolation,
    noise_edge,
)
from ergode.networks.rgg.inference.uneven.layout import Layout
from ergode.networks.rgg.inference.uneven.trials import Trials, advantage
from ergode.networks.spectral import Spectrum


class NoGeometryError(InputError):
    """The links are not a function of positions that they could identify."""

    def __str__(self) -> str:
        return f"No geometry can be identified: {self.args[0]}"


def largest_piece(adjacency: csr_array) -> Bools:
    """The nodes of the largest connected component, which must have nine in ten of those with links."""
    # The strong components of a symmetric matrix are the same, and need no transposed copy.
    links = csr_array(
        (np.broadcast_to(1.0, adjacency.nnz), adjacency.indices, adjacency.indptr), adjacency.shape
    )
    pieces = connected_components(links, connection="strong")[1]
    inside: Bools = pieces == np.bincount(pieces).argmax()
    if inside.sum() < 0.9 * np.count_nonzero(np.diff(adjacency.indptr)):
        raise NoGeometryError("the graph falls into pieces, and no link tells how far apart they lie.")
    return inside


def is_uneven(adjacency: csr_array) -> bool:
    """Whether the degrees vary more than among equally active nodes that a quick walk spreads evenly."""
    degrees = np.diff(adjacency.indptr)
    n, mean = len(degrees), degrees.mean()
    chance = mean * (1 - mean / n) * (1 + 4 * np.sqrt(2 / n))
    return bool(degrees.var() - chance > (0.005 + 10 / n) * min(mean, n - mean) ** 2)


def is_even(start: Start, values: Floats, vectors: Floats) -> bool:
    """Whether the positions are harmonics of degree two, whose inner products are skewed in a known way."""
    size = start.positions.shape[1]
    for d in range(3, 12):
        if harmonic_dimension(2, d) == size and not start.patch and isolation(values, start.window) > 1:
            sample = normalised(vectors[:1000, start.window] / vectors[:, start.window].std(0))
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


def clumping(embedding: Embedding) -> Floats:
    """The mean over pairs of the Gegenbauer polynomials from degree 1, less what uniform points give."""
    (n, d), pairs = embedding.positions.shape, embedding.counts[:, 1].sum(0)
    sizes = np.array([harmonic_dimension(degree, d) for degree in range(1, 13)])
    energies = gegenbauer(CENTRES, 12, d)[1:] @ pairs / pairs.sum()
    return energies - (4 + 10 * np.sqrt(2 / sizes)) / n


def refuse_if_blocks_suffice(
    links: csr_array,
    spectrum: tuple[Floats, Floats],
    layout: Layout,
    trials: tuple[Trials, Trials],
    rng: np.random.Generator,
    workers: int,
) -> None:
    """Uneven positions may be a slow walk or a map, but they must predict better than communities do.

    A block model with k communities has up to k - 1 eigenvalues beyond the noise, so few more are tried than
    the spectrum asks for. With many more, any geometry could be paved with them. `links` are the kept ones.
    """
    (values, vectors), (n, d), (kept, held) = spectrum, layout.positions.shape, trials
    by_geometry = layout.scores(held)
    strongest, outliers = np.argsort(-np.abs(values)), int((np.abs(values) > noise_edge(n)).sum())
    degrees = np.diff(links.indptr).astype(np.float32)
    uneven = overdispersed(degrees, np.ones((n, 1)))[0]
    # The degrees are the one eigenvector that the spectrum leaves out.
    features = np.column_stack([degrees - degrees.mean()] * int(uneven) + [vectors[:, strongest]])
    leading = Spectrum(
        np.append([1.5] * int(uneven), np.abs(values[strongest]) * (np.arange(len(values)) < outliers)),
        features / features.std(0).clip(1e-20),
    )
    for k in sorted({d + 1, *(outliers + more for more in ((1, 2, 4) if outliers <= 8 else (1,)))}):
        for edge_model, on_sphere in [(BernoulliEdges, False), (DegreeCorrectedEdges, True)][: 1 + uneven]:
            problem = BlockProblem(links, np.ones(n, np.bool_), edge_model, workers)
            start = cluster(leading, min(k, n, 32), on_sphere, rng)
            model = BlockModel.of(problem, refine(problem, start, 10, problem.tolerance))
            by_blocks = _block_scores(model.membership * model.theta[:, None], kept, held)
            gain, error = advantage(by_geometry, by_blocks)
            # The layout is the best of a dozen on these pairs, which is worth a few nats to it.
            if gain < error + 4:
                count = start.shape[1]
                rival = f"{count} communities explain" if count > 1 else "a single community explains"
                raise NoGeometryError(f"{rival} the links as well.")


def _block_scores(loadings: Floats, kept: Trials, held: Trials) -> Floats:
    """The connectivity is counted again, since to the block model the held-out pairs looked unlinked."""
    n = len(loadings)

    def between(side: Bools, rate: float) -> Floats:
        pairs = csr_array((np.full(side.sum(), 1 / rate), (kept.first[side], kept.second[side])), (n, n))
        return (sums := loadings.T @ (pairs @ loadings)) + sums.T

    weights = loadings.sum(1)
    members = loadings / weights[:, None].clip(1e-12)
    links = csr_array((kept.linked / kept.rates[1], (kept.first, kept.second)), (n, n))
    linked = members.T @ (links @ members)
    pairs = between(~kept.linked, kept.rates[0]) + between(kept.linked, kept.rates[1])
    towards = loadings @ ((linked + linked.T + 0.5) / (pairs + 1))
    chances = np.einsum("ij,ij->i", towards[held.first], loadings[held.second])
    return held.log_likelihoods(logit(chances.clip(1e-12, 1 - 1e-6)))
