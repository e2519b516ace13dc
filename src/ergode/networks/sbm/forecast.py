"""The block model's one-step predictions in a backtest, by forward filtering, with and without dynamics."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ergode.core.runtime.simd import padded
from ergode.core.stats.markov import forward_backward
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.blocks.em import refine
from ergode.networks.blocks.model import BlockModel
from ergode.networks.blocks.recency import FLAT, Recency, usual_degree
from ergode.networks.evaluation.backtest import MODEL, PREFERENTIAL, STATIC, Fitted
from ergode.networks.evaluation.baselines import preferential_attachment, with_factors
from ergode.networks.evaluation.replay import Stretch
from ergode.networks.sbm.dynamics.sampler import stationary_weights
from ergode.networks.sbm.updates import grow

# `BlockModel.recency`, or a stand-in for it.
RecencyOf = Callable[..., Recency]


def ageless(model: BlockModel, newcomer: Floats | None = None) -> Recency:
    return FLAT


class BlockForecaster:
    """Grows two fits, with and without dynamics, from one stretch to the next."""

    def __init__(
        self, models: dict[str, BlockModel], recency_of: RecencyOf, rng: np.random.Generator
    ) -> None:
        self.models, self.recency_of, self.rng = dict(models), recency_of, rng

    @classmethod
    def of(cls, model: BlockModel, recency_of: RecencyOf = BlockModel.recency) -> Fitted:
        """The model without dynamics starts from the same communities and is then refined without the order.

        Two separate searches of a real network would differ more by luck than by the dynamics.
        """
        blind = replace(model.problem, breaks=np.ones_like(model.problem.breaks))
        if not model.propagated:
            # Its labels never used the chain, and growing it with these breaks counts no moves.
            return partial(cls, {MODEL: model, STATIC: replace(model, problem=blind)}, recency_of)
        fit = refine(blind, model.membership.astype(np.float32), 200, blind.tolerance)
        return partial(cls, {MODEL: model, STATIC: BlockModel.of(blind, fit)}, recency_of)

    def __call__(self, stretch: Stretch, arrivals: Ints, nodes: Ints) -> dict[str, Floats]:
        known = stretch.known
        for name, breaks in {MODEL: known.breaks, STATIC: np.ones_like(known.breaks)}.items():
            places = np.arange(self.models[name].problem.n_nodes)
            self.models[name] = grow(self.models[name], known.adjacency, breaks, places, self.rng)
        return {
            MODEL: _by_blocks(self.models[MODEL], stretch, stretch.breaks, arrivals, nodes, self.recency_of),
            STATIC: _by_blocks(
                self.models[STATIC], stretch, np.ones_like(stretch.breaks), arrivals, nodes, self.recency_of
            ),
            PREFERENTIAL: preferential_attachment(known, nodes),
        }


def _by_blocks(
    model: BlockModel, stretch: Stretch, breaks: Bools, arrivals: Ints, nodes: Ints, recency_of: RecencyOf
) -> Floats:
    """Filter the communities of the stretch one after another, and predict each from those before it."""
    problem, parameters, (n, k) = model.problem, model.parameters, model.membership.shape
    weights, unlinked = problem.edges.link_odds(parameters.connectivity)
    met = np.unique(stretch.entries.indices)
    logs = unlinked @ model.counts.sizes + stretch.entries[:, met] @ np.log(model.membership[met] @ weights)
    evidence = np.exp(logs - logs.max(1, keepdims=True)) + 1e-15
    transition, shares = _latest_chain(model)
    # The last known node opens the chain, with its membership as its law.
    rows = padded(np.vstack([model.membership[-1] / shares, evidence]))
    chain = forward_backward(rows, transition, shares, np.append(True, breaks))
    filtered = (chain.forward * rows)[:, :k].astype(np.float64)
    filtered /= filtered.sum(1, keepdims=True)
    # Whether an arrival comes with a break is not known before it does.
    laws = (filtered @ transition)[arrivals - n]
    membership = np.where(
        (nodes < n)[:, None], model.membership[nodes.clip(max=n - 1)], filtered[(nodes - n + 1).clip(0)]
    )
    chances = np.einsum("ia,ia->i", membership @ model.connectivity, laws)
    # Without dynamics the newcomer is not taken to be in the latest communities, so it is compared with all.
    newcomer = (
        model.newcomer_theta if problem.has_dynamics else problem.edges.newcomer_factor(np.ones((n, 1)))
    )
    # Age is no part of the dynamics, so the model without them has its factor too.
    degrees = np.append(problem.edges.degrees, usual_degree(problem.edges.degrees))[nodes.clip(max=n)]
    chances *= recency_of(model, newcomer=newcomer * shares)(arrivals - nodes, degrees)
    return with_factors(chances, model.theta, newcomer, nodes).clip(max=problem.edges.ceiling)


def _latest_chain(model: BlockModel) -> tuple[Floats, Floats]:
    """The transition matrix and its shares, moved to the latest ones as far as those differ beyond chance."""
    transition, overall = model.parameters.transition, model.parameters.proportions
    chance, gap = overall @ overall, model.latest_shares - overall
    if not model.problem.has_dynamics or len(overall) == 1:
        return transition, overall
    # A chain that repeats its label with this probability has fewer independent arrivals.
    memory = np.clip((overall @ transition.diagonal() - chance) / (1 - chance + 1e-12), 0, 0.999)
    noise = 4 * (1 - chance) * (1 + memory) / (1 - memory) / model.n_latest
    if gap @ gap <= noise:
        return transition, overall
    shares = overall + gap * (1 - noise / (gap @ gap))
    weights = stationary_weights(transition, shares, shares / overall, 50)
    return transition * weights / (transition @ weights)[:, None], shares
