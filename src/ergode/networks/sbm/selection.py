"""The choice between the plain and the degree-corrected model, each searched for as long as it can win."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from ergode.core.types import Bools
from ergode.networks.sbm.em import Fit, Problem, refine
from ergode.networks.sbm.score import degree_score, score
from ergode.networks.sbm.search import Candidate, Search
from ergode.networks.spectral import Spectrum, View, leading_spectrum


@dataclass(frozen=True)
class Selection:
    """The chosen model and fit, and the highest log marginal likelihood met for each number of communities."""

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
    """Fit the model with a number of communities in the closed range `communities`."""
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

    if degree_corrected is not None:
        models = [degree_corrected]
    else:
        models = [False, True] if _overdispersed(adjacency) else [False]
    report("Looking for communities")
    searches = [Search(Problem(adjacency, breaks, model, workers), fewest, most, spectrum, rng) for model in models]
    while True:
        totals = [_total(search.best) if len(searches) > 1 else 0.0 for search in searches]
        # Gains shrink from round to round, so a search that trails by several of its last cannot catch up.
        searches = [s for s, total in zip(searches, totals, strict=True) if total + (0 if s.done else 3 * s.gain) >= max(totals)]
        if all(search.done for search in searches):
            break
        for search in searches:
            if not search.done:
                report(f"Splitting and merging {search.best.fit.k} communities")
                search.improve()
    search = searches[0]
    report("Refining the fit")
    problem, fit = search.problem, search.best.fit
    if not (fit.converged and search.best.settled):
        fit = refine(problem, fit, 300, search.tolerance / 5)
    scores = {k: float(value - search.best.score) for k, value in sorted(search.scores.items())}
    return Selection(problem, fit.by_size(), scores)


def _total(candidate: Candidate) -> float:
    return candidate.score + degree_score(candidate.problem, candidate.fit)


def _overdispersed(adjacency: csr_array) -> bool:
    """Whether the degrees vary more than those of an Erdős-Rényi graph, by three standard errors."""
    degrees, n = np.diff(adjacency.indptr), adjacency.shape[0]
    mean = degrees.mean()
    return degrees.var() > mean * (1 - mean / (n - 1)) * (1 + 3 * np.sqrt(2 / n))
