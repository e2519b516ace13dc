"""The Markov random geometric graph as an estimator."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.utils.validation import check_is_fitted

from ergode.core.errors import InputError, check_choice, check_count, is_count
from ergode.core.runtime.seeds import draw_seed
from ergode.core.runtime.threads import count_threads, single_threaded_blas
from ergode.core.stats import sphere
from ergode.core.summary import Summary
from ergode.core.types import Floats, Progress, Seed
from ergode.networks.base import GraphEstimator
from ergode.networks.evaluation.backtest import Backtest, Fitted, backtest
from ergode.networks.evaluation.null_orders import MOST_RESAMPLES
from ergode.networks.graph.growing import GrowingGraph, as_graph
from ergode.networks.rgg.forecast import GeometricForecaster, RecentArrivals, gap_of, needs_resampling
from ergode.networks.rgg.inference.pairs import normalised
from ergode.networks.rgg.inference.refusals import largest_piece
from ergode.networks.rgg.inference.selection import Geometry, find_geometry
from ergode.networks.rgg.inference.smoothing import series_density
from ergode.networks.rgg.inference.starts import MOST_DIMENSIONS
from ergode.networks.rgg.inference.uneven.layout import Layout
from ergode.networks.rgg.jumps import JumpTest, jump_test, jumps_of, linked_steps, links_among
from ergode.networks.rgg.links import posterior_links
from ergode.networks.rgg.shapes import UniformLatitude
from ergode.networks.rgg.summary import summarize

MOST_EDGES = 200_000_000


class MarkovRGG(GraphEstimator):
    """The Markov random geometric graph: a latent space model on the sphere, fitted by maximum likelihood.

    It finds the hidden positions of a growing network, and how each arrival jumps from the last.

    Nodes i and j are linked with probability p(⟨x_i, x_j⟩), where p is the envelope. Each arrival lies in a
    uniform direction from the one before, at an inner product drawn from a density, the latitude.
    Where the data ask for it, positions may cluster, and a_i + a_j is added to the log-odds of a link.

    Parameters
    ----------
    dimension : int from 2 to 12 or "auto", default "auto"
        The number of coordinates: 2 is a circle, 3 an ordinary sphere.
    method : {"likelihood", "spectral"}, default "likelihood"
        The second is the published procedure, for up to 5,000 nodes. It never says that there is no geometry.
    random_state : int, numpy.random.Generator or None, default 0
    n_jobs : int, default -1
        Threads; -1 is one for each core. The result does not depend on it.

    Attributes
    ----------
    graph_ : GrowingGraph
        Arrays over nodes follow ``graph_.nodes``.
    dimension_ : int
    positions_ : array of shape (n_nodes, dimension_)
        Unit vectors, known up to a rotation or a reflection of them all. They have not seen the order.
        Those of nodes outside the largest connected component are NaN, and take no part in the jumps.
    activity_ : array of shape (n_nodes,)
        The a_i; all 0 unless nodes differ in degree by more than their positions explain.
    scale_identified_ : bool
        Whether the links show the curvature of the sphere. If not, angles are known only up to a common
        factor, and so are the scales of `envelope_`, `latitude_` and `jumps_`.
    envelope_, latitude_ : callables on [-1, 1]
        The envelope is that of nodes of activity 0, and is NaN at angles that no two nodes reach. For a graph
        without an order, the latitude is that of independent uniform points. Both describe the fitted
        positions, so noise in those draws the latitude towards that of independent points.
    spectral_gap_ : float
        The absolute spectral gap of the walk: 1 for independent points, near 0 for a slow one. It is NaN
        without an order, without the scale, or if the nodes cluster in a way that no such walk explains.
    jumps_ : array
        The inner products of consecutive positions, without the steps into ``graph_.breaks``.
    spectrum_, coordinates_ : array and bool array
        Leading eigenvalues from the highest down, and which of them gave the positions. By default they are
        those of the normalised graph, in units of the edge of the noise; by "spectral", those of A / n.
    isolated_ : bool
        Whether those eigenvalues are one clear group, as on a whole sphere. If not, near neighbours may be
        placed rightly while the dimension and the far distances are wrong.
    converged_ : bool

    References
    ----------
    - Duchemin and De Castro (2022). Markov random geometric graph, MRGG: A growth model for temporal dynamic
      networks. Electronic Journal of Statistics 16.

    Examples
    --------
    >>> from ergode.networks.rgg import heaviside, rising_latitude, simulate_rgg
    >>> rgg = MarkovRGG().fit(simulate_rgg(400, 3, heaviside, rising_latitude, rng=0).graph)
    >>> rgg.dimension_, rgg.envelope_([-0.5, 0.5]).round(2).tolist(), rgg.dynamics_test().pvalue
    (3, [0.0, 1.0], 0.001)
    """

    positions_: Floats

    def __init__(
        self,
        dimension: int | Literal["auto"] = "auto",
        method: Literal["likelihood", "spectral"] = "likelihood",
        random_state: Seed = 0,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        self.dimension = dimension
        self.method = method
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, *, progress: Progress | None = None) -> Self:
        """Fit a `GrowingGraph`, or a square sparse or dense matrix whose rows are in arrival order.

        Raises `NoGeometryError` for a random graph, a block model or, above dimension 2, an even envelope.
        `progress` is called with a few words at each stage of the work.
        """
        graph, rng = as_graph(X), np.random.default_rng(self.random_state)
        self._check(graph)
        seed = draw_seed(rng)
        if self.method == "spectral":
            self._fit_published(graph)
        else:
            piece = links_among(graph, largest_piece(graph.adjacency))
            self._keep(self._find(piece, rng, progress), piece)
        self.graph_, self.dimension_, self._seed = graph, self.positions_.shape[1], seed
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Fit the whole graph as it has grown, and turn the sphere so that the old nodes move least.

        This takes as long as `fit`. If the dimension changes, the coordinates cannot be compared.
        """
        if not hasattr(self, "graph_"):
            return self.fit(X)
        graph, old = as_graph(X), self.positions_
        place = {str(node): i for i, node in enumerate(graph.nodes.tolist())}
        if missing := [node for node in self.graph_.nodes.tolist() if str(node) not in place]:
            raise InputError(
                f"The graph lacks {len(missing):,} of the model's nodes, such as {missing[0]!r}; give the "
                "whole graph as it has grown, or fit afresh."
            )
        linked = np.diff(self._placed.adjacency.indptr) > 0
        places = [place[str(node)] for node in self.graph_.nodes[linked].tolist()]
        if self.fit(graph).dimension_ == old.shape[1]:
            turn = orthogonal_procrustes(np.nan_to_num(self.positions_[places]), old[linked])[0]
            self.positions_ = self.positions_ @ turn
        return self

    def _keep(self, found: Geometry, graph: GrowingGraph) -> None:
        fit, linked = found.embedding, np.flatnonzero(np.diff(graph.adjacency.indptr))
        self._layout: Layout | None = fit if isinstance(fit, Layout) else None
        self.positions_, self.converged_ = normalised(fit.positions.astype(np.float64)), fit.converged
        self.positions_[np.diff(graph.adjacency.indptr) == 0] = np.nan
        self.activity_ = fit.activity if isinstance(fit, Layout) else np.zeros(graph.n_nodes)
        self.envelope_: sphere.Zonal = fit.seen_envelope(linked) if isinstance(fit, Layout) else fit.envelope
        self.jumps_ = jumps_of(self.positions_, linked_steps(graph).breaks)
        self.latitude_: sphere.Zonal = (
            series_density(self.jumps_) if len(self.jumps_) else UniformLatitude(self.positions_.shape[1])
        )
        self.spectrum_ = found.eigenvalues
        self.coordinates_ = np.isin(range(len(found.eigenvalues)), found.window)
        self.isolated_, self.scale_identified_ = found.isolated, found.curved
        self.spectral_gap_ = gap_of(found, graph)

    def _check(self, graph: GrowingGraph) -> None:
        check_choice(self.method, "method", ("likelihood", "spectral"))
        if self.dimension != "auto" and not (
            is_count(self.dimension) and 2 <= self.dimension <= MOST_DIMENSIONS
        ):
            raise InputError(
                f'The dimension must be "auto" or from 2 to {MOST_DIMENSIONS}; got {self.dimension!r}.'
            )
        if not 0 < graph.n_edges <= MOST_EDGES:
            raise InputError(f"The graph must have from 1 to {MOST_EDGES:,} edges; it has {graph.n_edges:,}.")

    @property
    def _placed(self) -> GrowingGraph:
        """The graph without the links of nodes that have no position."""
        return links_among(self.graph_, ~np.isnan(self.positions_[:, 0]))

    @property
    def _given_dimension(self) -> int | None:
        return None if self.dimension == "auto" else int(self.dimension)

    def _find(self, graph: GrowingGraph, rng: np.random.Generator, progress: Progress | None) -> Geometry:
        with single_threaded_blas():
            return find_geometry(
                graph, self._given_dimension, rng, count_threads(self.n_jobs), progress or (lambda _: None)
            )

    def _fit_published(self, graph: GrowingGraph) -> None:
        # Imported late: the default method has no use for it, nor time.
        from ergode.networks.rgg.published.spectral import fit_spectral

        fit = fit_spectral(graph.adjacency, graph.breaks, self._given_dimension)
        self.positions_, self.envelope_, self.latitude_ = (
            normalised(fit.positions),
            fit.envelope,
            fit.latitude,
        )
        self.jumps_, self.converged_ = fit.jumps, True
        self.spectrum_, self.coordinates_, self.isolated_ = fit.spectrum, fit.degrees == 1, True
        self.activity_, self.scale_identified_, self._layout = np.zeros(graph.n_nodes), True, None
        self.spectral_gap_ = sphere.spectral_gap(fit.latitude, fit.dimension)

    def predict_links(self, steps: int = 1) -> Floats:
        """For each node, the probability of a link to the node that comes `steps` arrivals after the last."""
        check_is_fitted(self)
        graph, latitude = self._placed, self.latitude_ if len(self.jumps_) else None
        linked = np.flatnonzero(np.diff(graph.adjacency.indptr))
        # A node without a position is given the chance of one link in as many tries.
        chances = np.full(graph.n_nodes, 1 / graph.n_nodes)
        check_count(steps, "steps")
        ahead = steps + graph.n_nodes - 1 - int(linked[-1])
        if self._layout and needs_resampling(self._layout, self.spectral_gap_):
            recent = RecentArrivals(self._layout, graph)
            chances[linked] = np.einsum("i,ij->j", recent.ahead(ahead), recent.chances(graph.n_nodes))[linked]
        else:
            envelope = self._layout.envelope if self._layout else self.envelope_
            chances[linked] = posterior_links(self.positions_[linked], envelope, latitude, ahead)
        return chances

    def link_probability(self, source: Any, target: Any) -> Floats:
        """The probability of a link for each of some pairs of fitted nodes, by their ids."""
        check_is_fitted(self)
        first, second = self.graph_.pair_positions(source, target)
        products = np.einsum("ij,ij->i", self.positions_[first], self.positions_[second])
        chances = (
            self._layout.chances(first, second) if self._layout else self.envelope_(np.nan_to_num(products))
        )
        # As in `predict_links`, a node without a position gets the chance of one link in as many tries.
        return np.where(np.isnan(products), 1 / self.graph_.n_nodes, chances)

    def dynamics_test(self, n_resamples: int | None = None) -> JumpTest:
        """Test whether consecutive arrivals lie otherwise to each other than any two nodes do.

        By default there are 999 shuffles, or 199 or 99 on large graphs.
        """
        check_is_fitted(self)
        if n_resamples is not None:
            check_count(n_resamples, "n_resamples", MOST_RESAMPLES)
        rng = np.random.default_rng([self._seed, 0])
        return jump_test(
            linked_steps(self._placed), self.positions_, n_resamples, rng, count_threads(self.n_jobs)
        )

    def backtest(self, share: float = 0.2, *, progress: Progress | None = None) -> Backtest:
        """Play the last `share` of the arrivals again, and score the links that would have been predicted.

        Only this model's options are used: it is fitted afresh to what came before.
        """
        check_is_fitted(self)
        if self.method != "likelihood":
            raise InputError('A backtest places new nodes one by one, which only method="likelihood" can do.')
        rng, sampler = np.random.default_rng([self._seed, 1]).spawn(2)

        def fit(known: GrowingGraph) -> Fitted:
            known = links_among(known, largest_piece(known.adjacency))
            found = self._find(known, rng, progress)
            return partial(GeometricForecaster, found.embedding, gap=gap_of(found, known))

        return backtest(self.graph_, fit, share, sampler, count_threads(self.n_jobs))

    def summary(self, test: JumpTest | None = None, steps: int = 1) -> Summary:
        """The result in words, with the links `steps` arrivals ahead. Runs the test unless given it."""
        check_is_fitted(self)
        return summarize(self, test or self.dynamics_test(), steps)

    def _untested_summary(self) -> Summary:
        return summarize(self, None)
