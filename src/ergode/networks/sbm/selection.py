"""The whole fit: the choice between the plain and the degree-corrected model, and the last refinement."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from ergode.core.types import Bools
from ergode.networks.sbm.degrees import overdispersed
from ergode.networks.sbm.em import Fit, Problem, count_classes, refine
from ergode.networks.sbm.proposals import halve
from ergode.networks.sbm.score import association, degree_score
from ergode.networks.sbm.search import Search
from ergode.networks.spectral import Spectrum, View, leading_spectrum


@dataclass(frozen=True)
class Selection:
    """The chosen model and fit. `scores` has the best score met for each number of communities, less theirs."""

    problem: Problem
    fit: Fit
    scores: dict[int, float]


def select(
    adjacency: csr_array,
    breaks: Bools,
    communities: tuple[int, int],
    degree_corrected: bool | None,
    rng: np.random.Generator,
    workers: int,
    progress: Callable[[str], None] | None = None,
) -> Selection:
    """Fit the model with a number of communities in the closed range `communities`.

    With `degree_corrected` None, degrees that vary beyond chance get the corrected model, unless the plain
    one scores higher with about as many communities. Given many more, the plain model would imitate the
    correction by cutting every community into levels of degree.
    """
    fewest, most = communities
    report = progress or (lambda _: None)

    @cache
    def spectrum(view: View) -> Spectrum:
        count = most - 1 if fewest == most else 8
        while True:
            found = leading_spectrum(adjacency, count, view, rng, workers)
            if count >= min(most - 1, 16) or found.values[-1] < 1:
                return found
            count *= 2

    def improve(search: Search) -> None:
        report(f"Splitting and merging {search.best.fit.k} communities")
        search.improve()

    def complete(search: Search) -> Search:
        while not search.done:
            improve(search)
        return search

    plain = Problem(adjacency, breaks, False, workers)
    corrected = degree_corrected
    if corrected is None:
        corrected = bool(overdispersed(plain.degrees, np.ones((plain.n_nodes, 1), np.float32))[0])
    report("Looking for communities")
    search = complete(Search(replace(plain, degree_corrected=corrected), fewest, most, rng).begin(spectrum))
    if corrected:
        informed, membership = replace(search.problem, by_degree=True), search.best.fit.membership
        if association(count_classes(informed, membership)) > 0:
            rival = complete(Search(informed, fewest, most, rng).begin_from([membership]))
            search = max(search, rival, key=lambda search: search.best.score)
    if corrected and degree_corrected is None:
        report("Comparing with equal degrees")
        best = search.best
        target, k = best.score + degree_score(best.problem, best.fit), best.fit.k
        # The correction hides communities that differ only in degree, such as a core and its periphery.
        starts = [best.fit.membership] + ([] if best.settled or most == 1 else [halve(plain.degrees)])
        rival = Search(plain, fewest, min(most, k + 2 + k // 4), rng).begin_from(starts)
        # Each spare community can take up the spread of degrees in one other, and each round gains less.
        if overdispersed(plain.degrees, best.fit.membership).sum() <= rival.most - k + (not best.settled):
            while not rival.done and rival.best.score < target < rival.best.score + 3 * rival.gain:
                improve(rival)
        if rival.best.score >= target:
            rival.most = most
            search = complete(rival.begin(spectrum))
            if search.best.fit.k > k:
                # Some of the communities that it added may be mere levels of degree.
                rival = complete(Search(informed, fewest, most, rng).begin_from([search.best.fit.membership]))
                best = rival.best
                if best.fit.k < search.best.fit.k and best.score + degree_score(informed, best.fit) > search.best.score:
                    search = rival
    report("Refining the fit")
    fit = search.best.fit
    if not search.best.settled:
        fit = refine(search.problem, fit, 200, search.tolerance / 3)
    scores = {k: value - search.scores[fit.k] for k, value in sorted(search.scores.items())}
    return Selection(search.problem, fit.by_size(), scores)
