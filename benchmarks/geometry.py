"""The geometric model on evenly spread nodes: its errors beside other estimators', and its dimension."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from benchmarks.common import row, table
from benchmarks.walks import slow_latitude
from ergode.core.stats.sphere import spectral_gap, uniform_latitude
from ergode.networks import MarkovRGG, NoGeometryError, simulate_rgg
from ergode.networks.rgg import THESIS_PAIRS, posterior_links, rayleigh
from ergode.networks.sbm import link_risk

GRID = np.linspace(-1, 1, 4001)[1:-1]
CASES = {f"pair {i + 1}": (1500, 4, *pair) for i, pair in enumerate(THESIS_PAIRS)}
CASES["links beyond a right angle"] = (600, 3, lambda t: 1.0 * (t <= 0), THESIS_PAIRS[0][1])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def embed_by_sknetwork(graph, d=4):
    from sknetwork.embedding import Spectral

    return unit(Spectral(d).fit_transform(csr_matrix(graph.adjacency)))


def likelihood_by_scipy(graph, d=4):
    """Maximum likelihood for log-odds a + b⟨xᵢ, xⱼ⟩ on the sphere, by L-BFGS from the spectral embedding."""
    links, n = graph.adjacency.toarray(), graph.n_nodes

    def loss(flat):
        (level, slope), raw = flat[:2] / np.sqrt(n), flat[2:].reshape(n, d)
        points = unit(raw)
        products = points @ points.T
        odds = level + slope * products
        np.fill_diagonal(odds, -50)
        excess = expit(odds) - links
        pull = slope * excess @ points
        pull = (pull - points * (pull * points).sum(1, keepdims=True)) / (raw * points).sum(1, keepdims=True)
        ends = np.array([excess.sum(), np.vdot(excess, products)]) / 2 / np.sqrt(n)
        return (np.logaddexp(0, odds).sum() - np.vdot(links, odds)) / 2, np.append(ends, pull)

    start = np.append(np.sqrt(n) * np.array([np.log(links.mean()), 1]), embed_by_sknetwork(graph, d))
    fit = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-4})
    return unit(fit.x[2:].reshape(n, d))


def _jump_error(jumps, drawn):
    return np.sqrt(np.mean((jumps - (drawn.positions[1:] * drawn.positions[:-1]).sum(1)) ** 2))


def _errors(case, rgg, drawn):
    _, d, envelope, latitude = case
    truth = posterior_links(drawn.positions, envelope, latitude)
    return (
        _jump_error(rgg.jumps_, drawn),
        np.sqrt(np.average((rgg.envelope_(GRID) - envelope(GRID)) ** 2, weights=uniform_latitude(GRID, d))),
        np.sqrt(2 * np.mean((rgg.latitude_(GRID) - latitude(GRID)) ** 2)),
        link_risk(rgg.predict_links() >= 0.5, truth) - link_risk(truth >= 0.5, truth),
    )


def _accuracy(seed, n_graphs=5):
    columns = "model", "estimator", "jumps", "envelope", "latitude", "risk above the best possible"
    table(f"Mean errors in {n_graphs} graphs", *columns)
    for name, case in CASES.items():
        graphs = [simulate_rgg(*case, rng=seed + i) for i in range(n_graphs)]
        for label, rgg in ("default", MarkovRGG(n_jobs=1)), ("published", MarkovRGG(case[1], "spectral")):
            means = np.mean([_errors(case, rgg.fit(drawn.graph), drawn) for drawn in graphs], 0)
            row(name, label, *(f"{mean:.3f}" for mean in means))
        for label, peer in (
            ("spectral embedding", embed_by_sknetwork),
            ("SciPy's L-BFGS", likelihood_by_scipy),
        ):
            fits = [peer(drawn.graph, case[1]) for drawn in graphs]
            errors = [
                _jump_error((x[1:] * x[:-1]).sum(1), drawn) for x, drawn in zip(fits, graphs, strict=True)
            ]
            row(name, label, f"{np.mean(errors):.3f}", "", "", "")


def _fit(*model, **options):
    try:
        return MarkovRGG(n_jobs=1).fit(simulate_rgg(*model, **options).graph)
    except NoGeometryError:
        return None


def _dimension(seed, n_graphs=9):
    table(f"Right dimension in {n_graphs} graphs of the three pairs", *(f"d = {d}" for d in range(2, 9)))
    fits = {
        d: [_fit(1500, d, *THESIS_PAIRS[i % 3], rng=seed + i) for i in range(n_graphs)] for d in range(2, 9)
    }
    row(*(sum(rgg is not None and rgg.dimension_ == d for rgg in found) for d, found in fits.items()))


def _weak_signal(seed, n_graphs=20):
    columns = "refused", "right dimension", "wrong and flagged", "wrong and not flagged", "gap over the truth"
    table(f"A fading signal, {n_graphs} graphs a row", "dimension", "sparsity", *columns)
    for d, sparsity in (4, 0.2), (4, 0.12), (4, 0.09), (6, 0.4), (6, 0.22):
        latitude = slow_latitude(0.3, d)
        fits = [
            _fit(1000, d, rayleigh(0.5, 1), latitude, sparsity=sparsity, rng=seed + i)
            for i in range(n_graphs)
        ]
        fits = [rgg for rgg in fits if rgg is not None]
        wrong = [rgg.isolated_ for rgg in fits if rgg.dimension_ != d]
        ratios = [
            rgg.spectral_gap_ / spectral_gap(latitude, d) for rgg in fits if np.isfinite(rgg.spectral_gap_)
        ]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}" if ratios else ""
        row(
            d,
            sparsity,
            n_graphs - len(fits),
            len(fits) - len(wrong),
            len(wrong) - sum(wrong),
            sum(wrong),
            spread,
        )


def run(seed):
    for part in (_accuracy, _dimension, _weak_signal):
        part(seed)
