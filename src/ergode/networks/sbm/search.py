"""The search for the best fit of one model: several starts, then splits and merges while they pay.

Effort follows doubt. A fit whose communities are all plainly distinct is only disturbed where a spectrum
shows more structure; a small graph, or one with a weak signal, gets every start and every move. No choice
depends on the clock or on the number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ergode.core.threads import thread_map
from ergode.core.types import Floats, Ints
from ergode.networks.sbm import proposals
from ergode.networks.sbm.em import Fit, Problem, refine
from ergode.networks.sbm.score import merge_losses, score
from ergode.networks.spectral import Spectrum, View

# After the plain spectrum: sticky, cyclic, very sticky, alternating and long cyclic chains.
_START_VIEWS = (View(memory=0.5), View(reach=2), View(memory=0.85), View(memory=-0.5), View(reach=5))
_CUT_VIEWS = (View(memory=0.6), View(reach=2))
_SMALL = 500
_MOST_ROUNDS = 30
V = False


@dataclass(frozen=True)
class Candidate:
    """A fit with what the search asks of it."""

    problem: Problem
    fit: Fit

    @cached_property
    def score(self) -> float:
        return score(self.problem, self.fit)

    @cached_property
    def losses(self) -> Floats:
        return merge_losses(self.problem, self.fit.counts, self.fit.membership)

    @cached_property
    def purity(self) -> Floats:
        """For each community, the share of its expected members that are expected to be labelled so."""
        sample = self.fit.membership[:: self.problem.n_nodes // 100_000 + 1]
        return np.bincount(sample.argmax(1), sample.max(1), self.fit.k) / (sample.sum(0) + 1e-9)

    @cached_property
    def settled(self) -> bool:
        """Whether every community is well told from the others, in a graph large enough to trust that."""
        fit = self.fit
        clear = fit.k > 1 and self.purity.min() > 0.8 and self.losses.min() > 100
        return clear and fit.converged and self.problem.n_nodes > _SMALL

    def merges(self) -> Iterator[tuple[int, int]]:
        """Disjoint pairs of communities, the cheapest to merge first."""
        losses = self.losses.copy()
        for _ in range(self.fit.k // 2):
            a, b = divmod(int(losses.argmin()), self.fit.k)
            losses[[a, b]] = losses[:, [a, b]] = np.inf
            yield a, b


class Search:
    """Looks for a fit with `fewest` to `most` communities.

    Attributes
    ----------
    best : Candidate
    gain : float
        What the last round added to the score.
    done : bool
    scores : dict
        The highest score met for each number of communities.
    """

    def __init__(
        self,
        problem: Problem,
        fewest: int,
        most: int,
        spectrum: Callable[[View], Spectrum],
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.fewest, self.most, self.rng = problem, fewest, most, rng
        self.tolerance = 0.03 + 1e-5 * problem.n_nodes
        self.scores: dict[int, float] = {}
        self.gain, self.done, self._rounds = np.inf, most == 1, 0
        single = self._run([np.ones((problem.n_nodes, 1), np.float32)], 2) if fewest == 1 else []
        if self.done:
            self.best = self._choose(single)
            return
        found = single + self._run(self._starts(spectrum(View()), plain=True))
        more_structure = (spectrum(View()).values > 1).sum() >= most
        if not (found[-1].settled and not more_structure):
            views = _START_VIEWS if problem.has_dynamics else ()
            starts = self._starts(spectrum(View()), plain=False)
            found += self._run(starts + [start for view in views for start in self._starts(spectrum(view), False)])
        self.best = self._choose(self._into_range(found or single))
        self.done = fewest == most and self.best.settled and not more_structure

    def improve(self) -> None:
        """Try one round of splits and merges."""
        current = self.best
        if not current.fit.converged:
            current = self._run([current.fit], 100)[0]
        starts = self._splits(current)
        if current.fit.k > self.fewest and not current.settled:
            pairs = list(current.merges())[: current.fit.k - self.fewest]
            cheap = sum(current.losses[pair] < 0 for pair in pairs)
            starts += [proposals.merge(current.fit.membership, pairs[:count]) for count in sorted({1, max(cheap, 1)})]
        self.best = self._choose([current] + [self._shrink(found) for found in self._run(starts)])
        self.gain, self._rounds = self.best.score - current.score, self._rounds + 1
        self.done = self.gain < 1 + 10 * self.tolerance or self._rounds == _MOST_ROUNDS

    def _run(self, starts: Sequence[Floats | Fit], sweeps: int = 40) -> list[Candidate]:
        problem = self.problem
        # On a tiny graph threads only wait for the GIL, and a large one is swept on threads already.
        workers = problem.workers if problem.adjacency.nnz > 10_000 and not problem.wiring.threaded else 1
        fits = thread_map(lambda start: refine(problem, start, sweeps, self.tolerance), starts, workers)
        return [Candidate(problem, fit) for fit in fits]

    def _choose(self, found: list[Candidate]) -> Candidate:
        for candidate in found:
            self.scores[candidate.fit.k] = max(candidate.score, self.scores.get(candidate.fit.k, -np.inf))
        if V: print("   ", self.problem.degree_corrected, [(c.fit.k, round(c.score - max(c.score for c in found)), c.fit.converged) for c in found], round(max(c.score for c in found)))
        if self.fewest < self.most:
            return max(found, key=lambda candidate: candidate.score)
        # When the data have no use for all the communities asked for, many fits tie. One that leaves a
        # community nearly empty mislabels fewer nodes than one that halves a community at random.
        return max(found, key=lambda c: c.score + 20 * c.purity @ c.fit.counts.sizes / self.problem.n_nodes)

    def _starts(self, spectrum: Spectrum, plain: bool) -> list[Floats]:
        n, outliers = self.problem.n_nodes, int((spectrum.values > 1).sum())
        if V: print(spectrum.values.round(2))
        if not _promising(spectrum.values[0], n) and (self.fewest == 1 or not plain):
            return []
        if self.fewest == self.most:
            sizes = [self.most] if plain else [self.most, min(outliers + 1, 2 * self.most + 2)]
        else:
            sizes = [min(outliers + 1 if plain else max(outliers + 2, 4), self.most)]
        sizes = sorted({min(max(k, 2), n) for k in sizes})
        repeats = 1 if plain or n > _SMALL else 2
        return [proposals.cluster(spectrum, k, plain or bool(again), self.rng) for k in sizes for again in range(repeats)]

    def _into_range(self, found: list[Candidate]) -> list[Candidate]:
        """Bring the best of the fits with too few communities, and of those with too many, to the number."""
        inside = [c for c in found if self.fewest <= c.fit.k <= self.most]
        if few := [c for c in found if c.fit.k < self.fewest]:
            inside.append(self._grow(self._choose(few)))
        many = sorted((c for c in found if c.fit.k > self.most), key=lambda c: -c.score)
        return inside + [self._shrink(c) for c in many[:2]]

    def _grow(self, candidate: Candidate) -> Candidate:
        while candidate.fit.k < self.fewest:
            starts = self._splits(candidate, forced=True)
            candidate = self._choose(self._run([start for start in starts if start.shape[1] <= self.most]))
        return candidate

    def _shrink(self, candidate: Candidate) -> Candidate:
        while (excess := candidate.fit.k - self.most) > 0:
            pairs = list(candidate.merges())[: (excess + 2) // 3]
            start = proposals.merge(candidate.fit.membership, pairs)
            candidate = self._run([start], 40 if excess == 1 else 10)[0]
        return candidate

    def _splits(self, current: Candidate, forced: bool = False) -> list[Floats]:
        """Cut all communities at once in each way, let EM judge the cuts briefly, and propose the best."""
        problem, fit = self.problem, current.fit
        strict = current.settled and not forced
        cuts = proposals.Cuts(problem, fit, lambda strength, size: forced or (strength > 1.01 if strict and size > 100 else _promising(strength, size)))
        views = (View(), *_CUT_VIEWS[: 1 if strict else None]) if problem.has_dynamics else (View(),)
        trials = [cuts.by_profile()] + [cuts.by_spectrum(view, self.rng) for view in views]
        chosen = [np.flatnonzero(shares.any(0)) for shares in trials]
        starts = [proposals.split(fit.membership, *cut) for cut in zip(trials, chosen, strict=True) if len(cut[1])]
        gains, shares = np.full(fit.k, -np.inf), np.full_like(fit.membership, 0.5)
        for communities, trial in zip(filter(len, chosen), self._run(starts, 12), strict=True):
            for second, first in enumerate(communities, fit.k):
                if trial.losses[first, second] > gains[first]:
                    gains[first], halves = trial.losses[first, second], trial.fit.membership[:, [first, second]]
                    shares[:, first] = halves[:, 1] / (halves.sum(1) + 1e-30)
        if V: print("gains", gains.round())
        order: Ints = np.argsort(-gains)[: fit.k if forced else np.isfinite(gains).sum()]
        good = min(int((gains > 0).sum()), self.most - fit.k + 2)
        batches = [order[i : i + 1] for i in range(min(2, len(order)))] if good < 6 else [order[:1]]
        batches += [order[:count] for count in sorted({good, good // 2}) if count > 1]
        return [proposals.split(fit.membership, shares, batch) for batch in batches]


def _promising(strength: float, size: int) -> bool:
    """Whether an eigenvalue may hide structure: the edge of the noise is blurred over size^(-1/3)."""
    return size <= _SMALL or strength > 1 - 1.2 * size ** (-1 / 3)
