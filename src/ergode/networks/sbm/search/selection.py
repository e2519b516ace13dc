"""Bayesian model selection among the edge models, and the last refinement of the winner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from ergode.core.types import Bools, Floats, Progress
from ergode.networks.blocks.edges.bernoulli import BernoulliEdges
from ergode.networks.blocks.edges.poisson import DegreeCorrectedEdges, DegreeGeneratedEdges
from ergode.networks.blocks.em import BlockFit, BlockProblem, averaged, refine
from ergode.networks.degrees import association, overdispersed
from ergode.networks.sbm.search.proposals import halve
from ergode.networks.sbm.search.split_merge import Search
from ergode.networks.spectral import Spectrum, View, leading_spectrum

# From this many communities, a search by splits and merges is slow.
CROWDED = 16


@dataclass(frozen=True)
class Selection:
    """The chosen model and fit.

    `scores` has the best score met for each number of communities, relative to that of the chosen number.
    `gain` is the log Bayes factor against one community, which only a degree-corrected fit needs and has.
    """

    problem: BlockProblem
    fit: BlockFit
    scores: dict[int, float]
    gain: float = 0.0


def select(
    adjacency: csr_array,
    breaks: Bools,
    communities: tuple[int, int],
    degree_corrected: bool | None,
    rng: np.random.Generator,
    workers: int,
    progress: Progress | None = None,
    starts: Sequence[Floats] = (),
    unless_crowded: bool = False,
) -> Selection | None:
    """Fit the model with a number of communities in the closed range `communities`.

    With `degree_corrected` None, the correction is considered when the degrees vary beyond chance.
    `starts` are tried beside the spectral ones. With `unless_crowded`, a graph whose spectrum shows more than
    `CROWDED` communities is not fitted.
    """
    fewest, most = communities
    report = progress or (lambda _: None)

    @cache
    def spectrum(view: View) -> Spectrum:
        count = most - 1 if fewest == most else 8
        while True:
            found = leading_spectrum(adjacency, count, view, rng, workers)
            if count >= min(most - 1, CROWDED) or found.values[-1] < 1:
                return found
            count *= 2

    if unless_crowded and fewest < most and (spectrum(View()).values > 1).sum() >= CROWDED:
        return None
    corrected = degree_corrected
    if corrected is None:
        corrected = overdispersed(np.diff(adjacency.indptr), np.ones((len(breaks), 1)))[0]
    problem = BlockProblem(adjacency, breaks, DegreeCorrectedEdges if corrected else BernoulliEdges, workers)
    report("Looking for communities")
    search = Search(problem, fewest, most, rng, report).begin(spectrum, starts).complete()
    if corrected:
        informed = _informed_by_degree(search, search.best.fit.membership)
        search = informed if informed and informed.best.score > search.best.score else search
        if degree_corrected is None:
            report("Comparing with equal degrees")
            search = _plain_if_better(search, spectrum)
    report("Refining the fit")
    search.merge_lookalikes()
    problem, fit = search.problem, search.best.fit
    if not search.best.settled:
        fit = refine(problem, fit, 200, problem.tolerance / 3)
    while fit.k > fewest and not (held := np.bincount(fit.membership.argmax(1), minlength=fit.k) > 0).all():
        held[np.flatnonzero(~held)[fit.k - fewest :]] = True
        start = fit.membership[:, held] + np.float32(1e-9)
        fit = refine(problem, start / start.sum(1, keepdims=True), 200, problem.tolerance / 3)
    fit = _occupied(averaged(problem, fit, rng))
    scores = {k: value - search.best.score for k, value in search.scores.items() if k != search.best.fit.k}
    scores = dict(sorted((scores | {fit.k: 0.0}).items()))
    gain = search.best.score - search.baseline if isinstance(problem.edges, DegreeCorrectedEdges) else 0.0
    return Selection(problem, fit.by_size(), scores, gain)


def _occupied(fit: BlockFit) -> BlockFit:
    """A community that was asked for, and is likeliest for no node, gets the node that leans to it most."""
    labels, membership = fit.membership.argmax(1), fit.membership
    for empty in np.flatnonzero(np.bincount(labels, minlength=fit.k) == 0):
        membership = membership.copy() if membership is fit.membership else membership
        node = np.where(
            np.bincount(labels)[labels] > 1, membership[:, empty] / membership.max(1), -1
        ).argmax()
        labels[node], membership[node, empty] = empty, 1.001 * membership[node].max()
        membership[node] /= membership[node].sum()
    return replace(fit, membership=membership)


def _informed_by_degree(corrected: Search, membership: Floats) -> Search | None:
    """Search on from `membership` with a law of degrees for each community, if their degrees differ."""
    problem = replace(corrected.problem, edge_model=DegreeGeneratedEdges)
    if association(problem.edges.count_classes(membership)) <= 0:
        return None
    return corrected.sibling(problem).begin_from([membership]).complete()


def _plain_if_better(corrected: Search, spectrum: Callable[[View], Spectrum]) -> Search:
    """The plain model must win with about as many communities as the corrected one has.

    Given many more, it would imitate the correction by cutting every community into levels of degree.
    """
    best, k, degrees = corrected.best, corrected.best.fit.k, corrected.problem.edges.degrees
    target = _total(corrected)
    plain = corrected.sibling(replace(corrected.problem, edge_model=BernoulliEdges))
    plain.most = min(corrected.most, k + 2 + k // 4)
    # The correction hides communities that differ only in degree, such as a core and its periphery.
    plain.begin_from([best.fit.membership] + ([] if best.settled or plain.most == 1 else [halve(degrees)]))
    # Each spare community can take up the spread of degrees in one other, and each round gains less.
    if overdispersed(degrees, best.fit.membership).sum() <= plain.most - k + (not best.settled):
        while not plain.done and plain.best.score < target < plain.best.score + 3 * plain.gain:
            plain.improve()
    if plain.best.score < target:
        return corrected
    plain.most = corrected.most
    fit = plain.begin(spectrum).complete().best.fit
    # Some of the communities that it added may be mere levels of degree.
    merged = _informed_by_degree(corrected, fit.membership) if fit.k > k else None
    return merged if merged and merged.best.fit.k < fit.k and _total(merged) > _total(plain) else plain


def _total(search: Search) -> float:
    fit = search.best.fit
    return search.best.score + search.problem.edges.simple_graph_term(
        fit.membership, fit.counts, fit.parameters
    )
