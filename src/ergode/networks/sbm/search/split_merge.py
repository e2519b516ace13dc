"""Split-and-merge EM for one edge model: several spectral starts, then splits and merges while they pay.

Effort follows doubt. A fit whose communities are all plainly distinct is only disturbed where a spectrum
shows more structure; a small graph, or one with a weak signal, gets every start and every move. No choice
depends on the clock or on the number of workers.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice
from math import ceil
from typing import Self

import numpy as np

from ergode.core.runtime.parallel import Resident, parallel_map
from ergode.core.types import Floats, Ints, Progress
from ergode.networks.blocks.em import BlockFit, BlockProblem, refine
from ergode.networks.blocks.starts import cluster
from ergode.networks.sbm.search import proposals
from ergode.networks.sbm.search.candidate import SMALL, Candidate, cheapest_pairs
from ergode.networks.sbm.search.evidence import link_differences
from ergode.networks.spectral import Spectrum, View

# After the plain spectrum: sticky, cyclic, very sticky, alternating and long cyclic chains.
_START_VIEWS = (View(memory=0.5), View(reach=2), View(memory=0.85), View(memory=-0.5), View(reach=5))
_CUT_VIEWS = (View(), View(memory=0.6), View(reach=2))
# The memory with which numbers of links are smoothed along the order.
_RUNS = 0.75
# Sweeps for a first look at a start, and for one that is still in the race.
_GLANCE, _SWEEPS = 10, 40

# The thresholds below are set by hand. All but the bonus only decide what is tried, not what is kept.
# A backstop against rounds that keep gaining a little.
_MOST_ROUNDS = 30
# A round must gain more than this, in nats and in tolerances of EM, or the gain may be mere convergence.
_LEAST_GAIN, _LEAST_GAIN_IN_TOLERANCES = 1, 10
# From so many communities a round is costly: it cuts by the plain spectrum alone, and may stop early.
_MANY = 12
# A real network has ever finer structure, so it stops at a gain below this share of all that was gained.
_LEAST_GAIN_SHARE = 0.01
# Up to so many communities, it is cheap to split one too many and merge another pair.
_MOST_TO_SWAP = 16
# From so many communities, only the proposals that look best at a glance are run to the end.
_RACE_FROM, _FINALISTS = 8, 2
# Each merge changes the others' losses, so a step takes one in so many communities, or of those in excess.
_MERGE_ONE_IN, _SHRINK_ONE_IN = 6, 3
# Ties are broken by a bonus for the labels expected right: so many nats in all, and so many at most for each.
_PURITY_BONUS, _BONUS_FOR_EACH = 40, 0.01
# With this purity in every community, the noise in the members' links is that of known labels.
_SURE_PURITY = 0.97
# A settled community of more than so many nodes has a sharp edge of the noise, which a cut must clear.
_SHARP_SIZE = 100
# Chance moves that edge by a multiple of size^(-2/3) (Tracy-Widom), and the solver by the smaller margin.
_CLEAR_MARGIN, _LEAST_MARGIN = 1.7, 0.01
# Otherwise an eigenvalue may hide structure up to this many times size^(-1/3) below that edge.
_EDGE_BLUR = 1.2
# With fewer good cuts than this, the second best is also worth a run on its own.
_FEW_CUTS = 6
# Among more good cuts than this, most are needless; those at this multiple of the median gain go together.
_MANY_CUTS, _STANDS_OUT = 24, 2


class Search:
    """Looks for a fit with `fewest` to `most` communities. Call `begin` or `begin_from`, then `complete`.

    Attributes
    ----------
    best : Candidate
    gain : float
        What the last round added to the score.
    done : bool
    scores : dict
        The highest score met for each number of communities.
    """

    best: Candidate

    def __init__(
        self,
        problem: BlockProblem,
        fewest: int,
        most: int,
        rng: np.random.Generator,
        report: Progress,
    ) -> None:
        self.problem, self.fewest, self.most, self.rng, self.report = problem, fewest, most, rng, report
        self.scores: dict[int, float] = {}
        self._refine = Resident(partial(_refined, problem))
        self.gain, self.done, self._rounds = np.inf, most == 1, 0
        self._found = [self._undivided] if fewest == 1 else []

    @cached_property
    def _undivided(self) -> Candidate:
        return self._run([np.ones((self.problem.n_nodes, 1), np.float32)], 1)[0]

    @property
    def baseline(self) -> float:
        """The score of one community."""
        return self._undivided.score

    def sibling(self, problem: BlockProblem) -> "Search":
        """A new search of another model of the same graph."""
        return Search(problem, self.fewest, self.most, self.rng, self.report)

    def begin_from(self, starts: list[Floats]) -> Self:
        """Start from given memberships."""
        self._keep(self._into_range(self._found + self._run(starts)))
        self.done = self.most == 1 or (self.fewest == self.most and self.best.settled)
        return self

    def begin(self, spectrum: Callable[[View], Spectrum], given: Sequence[Floats] = ()) -> Self:
        """Start from the plain spectrum and, unless that settles it, from those that use the order."""
        found, complete = self._found + self._run(given), True
        if self.most > 1:
            found += self._run(self._starts(spectrum(View()), first=True))
            complete = (spectrum(View()).values > 1).sum() < self.most
            if not (found[-1].settled and (complete or self.fewest < self.most)):
                starts = self._starts(spectrum(View()), first=False)
                for view in _START_VIEWS if self.problem.has_dynamics else ():
                    starts += self._starts(spectrum(view), first=False)
                found += self._run(starts)
        self._keep(self._into_range(found))
        self.done = self.most == 1 or (self.fewest == self.most and self.best.settled and complete)
        return self

    def complete(self) -> Self:
        while not self.done:
            self.improve()
        return self

    def improve(self) -> None:
        """Try one round of splits and merges."""
        current, k = self.best, self.best.fit.k
        self.report(f"Splitting and merging {k} communities")
        if not current.fit.converged:
            current = self._run([current.fit])[0]
        starts = self._splits(current) if k < self.most or k <= _MOST_TO_SWAP else []
        if k > self.fewest and not current.settled:
            by_loss = list(cheapest_pairs(current.losses))[: k - self.fewest]
            batches = {tuple(by_loss[:1]), tuple(islice(cheapest_pairs(-current.confusion), 1))}
            batches |= {
                tuple(pair for pair in by_loss if current.losses[pair] < 0),
                tuple(by_loss[: k // _MERGE_ONE_IN]),
            }
            starts += [
                proposals.merge(current.fit.membership, list(pairs)) for pairs in sorted(batches) if pairs
            ]
        self._keep([current] + [self._shrink(found) for found in self._race(starts, current)])
        self.gain, self._rounds = self.best.score - current.score, self._rounds + 1
        untidy = k >= _MANY and self.problem.edges.inflated and not self.best.settled
        enough = _LEAST_GAIN_SHARE * (self.best.score - min(self.scores.values())) if untidy else 0
        least = _LEAST_GAIN + _LEAST_GAIN_IN_TOLERANCES * self.problem.tolerance
        self.done = self.gain < max(least, enough) or self._rounds == _MOST_ROUNDS

    def merge_lookalikes(self) -> None:
        """Join communities that link alike, whatever the score says.

        When the chain changes over time, two copies of a community, one for each era, raise the likelihood.
        """
        while (
            self.best.fit.k > self.fewest
            and (differences := link_differences(self.best.fit.counts)).min() < 0
        ):
            self.scores.pop(self.best.fit.k, None)
            self._keep(
                self._run([proposals.merge(self.best.fit.membership, [next(cheapest_pairs(differences))])])
            )
        # Larger numbers that score higher were such copies, and are no alternative.
        self.scores = {k: value for k, value in self.scores.items() if value <= self.scores[self.best.fit.k]}

    def _keep(self, found: list[Candidate]) -> None:
        self.best = self._choose(found)
        self._found = [self.best]

    def _run(self, starts: Sequence[Floats | BlockFit], sweeps: int = _SWEEPS) -> list[Candidate]:
        fits = parallel_map(self._refine, [(start, sweeps) for start in starts], self.problem.fits_at_once)
        return [Candidate(self.problem, fit) for fit in fits]

    def _race(self, starts: list[Floats], current: Candidate) -> list[Candidate]:
        """Run every start, or with many communities only those that look best at a glance."""
        if current.fit.k < _RACE_FROM or self.problem.n_nodes <= SMALL:
            return self._run(starts)
        ranked = sorted(self._run(starts, _GLANCE), key=lambda candidate: -candidate.score)[:_FINALISTS]
        unfinished = [candidate.fit for candidate in ranked if not candidate.fit.converged]
        return [candidate for candidate in ranked if candidate.fit.converged] + self._run(
            unfinished, 2 * _GLANCE
        )

    def _choose(self, found: list[Candidate]) -> Candidate:
        for candidate in found:
            self.scores[candidate.fit.k] = max(candidate.score, self.scores.get(candidate.fit.k, -np.inf))
        if self.fewest < self.most:
            return max(found, key=lambda candidate: candidate.score)
        if self.problem.n_nodes <= SMALL:
            # On so few nodes the Occam factor would rather leave communities empty than guess at them.
            return max(found, key=lambda candidate: candidate.fit.log_likelihood)
        # When the data have no use for all the communities asked for, many fits tie. One that leaves a
        # community nearly empty mislabels fewer nodes than one that halves a community at random.
        weight = min(_PURITY_BONUS / self.problem.n_nodes, _BONUS_FOR_EACH)
        return max(found, key=lambda c: c.score + weight * c.purity @ c.fit.counts.sizes)

    def _starts(self, spectrum: Spectrum, first: bool) -> list[Floats]:
        n, shown = self.problem.n_nodes, int((spectrum.values > 1).sum()) + 1
        if not _promising(spectrum.values[0], n) and (self.fewest == 1 or not first):
            return []
        # A spectrum can show too many communities or too few, so later starts lie on both sides of it.
        if self.fewest == self.most:
            sizes = [self.most] if first else [self.most, min(shown, 2 * self.most + 2)]
        else:
            sizes = [min(k, self.most) for k in ([shown] if first else [min(shown, 2), max(shown + 1, 4)])]
        spheres = [True] if first or n > SMALL else [True, False]
        return [
            cluster(spectrum, k, on_sphere, self.rng)
            for k in sorted({min(max(k, 2), n) for k in sizes})
            for on_sphere in spheres
        ]

    def _into_range(self, found: list[Candidate]) -> list[Candidate]:
        """Bring the best of the fits with too few communities, and of those with too many, to the number."""
        inside = [c for c in found if self.fewest <= c.fit.k <= self.most]
        if few := [c for c in found if c.fit.k < self.fewest]:
            inside.append(self._grow(self._choose(few)))
        many = sorted((c for c in found if c.fit.k > self.most), key=lambda c: -c.score)
        return inside + [self._shrink(c) for c in many[:_FINALISTS]]

    def _grow(self, candidate: Candidate) -> Candidate:
        while candidate.fit.k < self.fewest:
            candidate = self._choose(self._race(self._splits(candidate, forced=True), candidate))
        return self._shrink(candidate)

    def _shrink(self, candidate: Candidate) -> Candidate:
        while (excess := candidate.fit.k - self.most) > 0:
            pairs = list(cheapest_pairs(candidate.losses))[: ceil(excess / _SHRINK_ONE_IN)]
            choices = [pairs]
            if excess == 1 and [confused := next(cheapest_pairs(-candidate.confusion))] != pairs:
                choices += [] if candidate.settled else [[confused]]
            starts = [proposals.merge(candidate.fit.membership, each) for each in choices]
            candidate = max(self._run(starts, _SWEEPS if excess == 1 else _GLANCE), key=lambda c: c.score)
        return candidate

    def _splits(self, current: Candidate, forced: bool = False) -> list[Floats]:
        """Cut all communities at once in each way, let EM judge the cuts briefly, and propose the best."""
        problem, fit = self.problem, current.fit
        strict, sure = current.settled and not forced, current.purity.min() >= _SURE_PURITY

        def wanted(strength: float, size: int) -> bool:
            if strict and size > _SHARP_SIZE:
                return strength > 1 + max(_CLEAR_MARGIN * size ** (-2 / 3), _LEAST_MARGIN)
            return forced or _promising(strength, size)

        cuts = proposals.Cuts(problem, fit, wanted)
        n_views = 1 if not problem.has_dynamics or fit.k >= _MANY else 2 if strict and sure else 3
        trials = [cuts.by_profile(not sure)]
        by_runs = n_views == 3 and not sure and problem.n_nodes > SMALL
        trials += [cuts.by_spectrum(view, self.rng) for view in _CUT_VIEWS[:n_views]]
        chosen = [np.flatnonzero(shares.any(0)) for shares in trials]
        starts = [
            proposals.split(fit.membership, *cut) for cut in zip(trials, chosen, strict=True) if len(cut[1])
        ]
        # Among uncertain labels the estimates favour halving a large community at random, so the community
        # with fewest links is also cut by its runs, whatever they say.
        sparsest = (fit.counts.edges.sum(1) / (fit.counts.sizes + 1) + 1e9 * (fit.counts.sizes < 30)).argmin()
        extra = (
            [proposals.split(fit.membership, cuts.by_profile(True, _RUNS), sparsest[None])] if by_runs else []
        )
        gains, shares = np.full(fit.k, -np.inf), np.full_like(fit.membership, 0.5)
        for communities, trial in zip([c for c in chosen if len(c)], self._run(starts, _GLANCE), strict=True):
            for second, first in enumerate(communities.tolist(), fit.k):
                if trial.losses[first, second] > gains[first]:
                    gains[first], halves = (
                        trial.losses[first, second],
                        trial.fit.membership[:, [first, second]],
                    )
                    shares[:, first] = halves[:, 1] / (halves.sum(1) + 1e-30)
        # The estimates err high, so a cut that they rate below zero is not worth a run.
        order: Ints = np.argsort(-gains)[: fit.k if forced else (gains > (0 if strict else -np.inf)).sum()]
        good = min(int((gains > 0).sum()), self.most - fit.k + (fit.k == self.most))
        batches = [order[i : i + 1] for i in range(min(2 if good < _FEW_CUTS else 1, len(order)))]
        bar = _STANDS_OUT * np.median(gains[order[:good]]) if good > _MANY_CUTS else np.inf
        clear = min(int((gains > bar).sum()), good)
        batches += [order[:count] for count in sorted({good, good // 2, clear}) if count > 1]
        return [proposals.split(fit.membership, shares, batch) for batch in batches] + extra


def _refined(problem: BlockProblem, task: tuple[Floats | BlockFit, int]) -> BlockFit:
    return refine(problem, *task, problem.tolerance)


def _promising(strength: float, size: int) -> bool:
    """Whether an eigenvalue may hide structure: the edge of the noise is blurred over size^(-1/3)."""
    return size <= SMALL or strength > 1 - _EDGE_BLUR * size ** (-1 / 3)
