"""The search for nested partitions, and the choice of the level to lead with.

People mean by a community a set of nodes that link among themselves, so the leading level is the best planted
partition, unless blocks that link in any way have more than twice its evidence. Finer levels divide its
groups, and coarser ones join them. Several searches run where the graph is small enough; the best is kept,
and the others show how far to trust it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from ergode.core.runtime.parallel import parallel_map
from ergode.core.types import Floats, Ints, Progress
from ergode.networks.sbm.partition.age import with_age
from ergode.networks.sbm.partition.close_knit import Found, close_knit
from ergode.networks.sbm.partition.diffusion import cut
from ergode.networks.sbm.partition.hubs import without_degree_ranges
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.louvain import Path, louvain_path
from ergode.networks.sbm.partition.merges import descend, level_counts, spaced, unions
from ergode.networks.sbm.partition.moves import settle
from ergode.networks.sbm.partition.seeds import seeded
from ergode.networks.sbm.partition.splits import MOST_DIVIDED, grown, lumped
from ergode.networks.sbm.partition.table import MOST_BLOCKS, Table
from ergode.networks.sbm.partition.triangles import Triangles, count_triangles

# As many searches run as take this much work in all, counted in slots, within these bounds.
_EFFORT, _MOST_SEARCHES, _MOST_RIVALS = 600_000, 6, 3
# Blocks of any kind lead if they have this many times the evidence of close-knit ones.
_OUTWEIGHS = 2.0
# No restart will get them there if the first has less than this many times, less so many nats.
_HOPELESS, _LUCK = 1.7, 20
# The random numbers of one search, and whether it is the first, which starts from the blocks at hand.
Restart = tuple[np.random.Generator, bool]


@dataclass(frozen=True)
class Hierarchy:
    """Nested partitions of the nodes that have links.

    Attributes
    ----------
    levels : list of int arrays
        From the coarsest to that of `table`.
    lead : int
        The place in `levels` of the one to lead with.
    rivals : list of int arrays
        The finest partitions of other searches.
    evidence : float
        The log Bayes factor of the best level against no communities.
    scores : dict
        For each number of groups that was met in choosing the leading level, the best evidence.
    close_knit : bool
        Whether the leading level is a planted partition.
    """

    table: Table
    levels: list[Ints]
    lead: int
    rivals: list[Ints]
    evidence: float
    scores: dict[int, float]
    close_knit: bool


@dataclass
class Search:
    """Looks for a partition whose number of blocks is in the closed range `counts`."""

    given: Links
    ages: Floats | None
    counts: tuple[int, int]
    rng: np.random.Generator
    workers: int = 1
    report: Progress = field(default=lambda _: None)

    @cached_property
    def _path(self) -> Path:
        return louvain_path(self.given, self.rng)

    @cached_property
    def first_look(self) -> Table:
        """A rough planted partition, by which the triangles and the effect of age are measured."""
        labels = self._path.labels(self._path.best(self.given.worth).k, MOST_BLOCKS)
        return settle(Table.of(self._unseeded(self.given), labels, True), self.rng, 3)

    @cached_property
    def triangles(self) -> Triangles:
        return self.triangles_given(self.first_look.labels)

    def triangles_given(self, labels: Ints) -> Triangles:
        everywhere = np.zeros(self.given.adjacency.shape[0], np.int32)
        everywhere[self.given.nodes] = labels
        return count_triangles(self.given.adjacency, everywhere)

    def run(self) -> Hierarchy:
        ageless = replace(self._unseeded(self.given), worth=self.given.worth * self.triangles.worth)
        links = with_age(ageless, self.ages, self.first_look.labels)
        n_searches = int(np.clip(_EFFORT // (len(links.slots.others) + 4 * links.n_nodes), 1, _MOST_SEARCHES))

        self.report("Looking for close-knit groups")
        search = knit = partial(_close_knit, ageless, links, self._path, self.counts)
        found = self._ranked(knit, n_searches)
        best = replace(found[0].table, planted=False).evidence
        # A gain of a nat for each link leaves no room for another kind of structure to have twice as much.
        if best < links.worth * links.strength.sum() / 2:
            self.report("Looking for groups that link in other ways")
            free = partial(_any_blocks, ageless, links, self.counts)
            hopeless = _HOPELESS * best - _LUCK if self.counts[0] < self.counts[1] else -np.inf
            others = self._ranked(free, n_searches, hopeless if hopeless > 0 else None)
            if others[0].table.evidence > _OUTWEIGHS * max(best, 0):
                search, found = free, others
            elif self.counts[0] == self.counts[1] and found[0].scores:
                found = self._if_better_knit(found, others[0].table)
        if (self.given.known >= 0).any():
            start = seeded(replace(links, known=self.given.known), found[0].table, self.counts)
            found = [
                replace(found[0], table=descend(start, self.rng, links.sides, self.counts, {}), scores={})
            ]
        self.report("Arranging the levels")
        tasks = zip(found[: 1 + _MOST_RIVALS], self.rng.spawn(1 + _MOST_RIVALS), strict=False)
        divide = partial(_finer, self.counts, self.given.worth)
        finer = parallel_map(divide, tasks, self._threads)
        groups, table = finer[0][0], finer[0][-1]
        if len(found) == 1 and table.k > groups.k:
            finer.append(divide((search((self.rng, False)), self.rng)))
        levels = self._coarser(replace(found[0], table=groups))[::-1]
        lead = len(levels)
        for upper, lower in pairwise(finer[0]):
            between = [each.labels for each in unions(replace(lower, planted=False), upper.labels)]
            levels += [
                upper.labels,
                *[each for each in spaced(between, lower.k) if each.max() >= upper.k][::-1],
            ]
        evidence = max(groups.evidence, replace(table, links=groups.links).evidence)
        rivals = [each[-1].labels for each in finer[1:]]
        return Hierarchy(
            table, [*levels, table.labels], lead, rivals, evidence, found[0].scores, search is knit
        )

    @property
    def _threads(self) -> int:
        """On a small graph threads only wait for the GIL."""
        return self.workers if len(self.given.slots.others) > 50_000 else 1

    @staticmethod
    def _unseeded(links: Links) -> Links:
        return replace(links, known=np.full_like(links.known, -1))

    def _ranked(
        self, search: Callable[[Restart], Found], count: int, hopeless: float | None = None
    ) -> list[Found]:
        """The results of `count` searches from the best, or only the first if its evidence is `hopeless`."""
        restarts = [(rng, place == 0) for place, rng in enumerate(self.rng.spawn(count))]
        found = [] if hopeless is None else [search(restarts.pop(0))]
        if hopeless is None or found[0].table.evidence > hopeless:
            found += parallel_map(search, restarts, self._threads)
        return sorted(found, key=lambda each: -each.table.evidence)

    def _if_better_knit(self, found: list[Found], other: Table) -> list[Found]:
        """A second candidate, since the planted model cannot choose more groups than it supports.

        It is the best blocks of any kind, made close-knit. The evidence with a rate for every pair decides.
        """
        table = settle(
            replace(other, planted=found[0].table.planted), self.rng, 6, other.links.sides, keep=other.k
        )
        ours, theirs = (replace(each, planted=False).evidence for each in (found[0].table, table))
        return [replace(found[0], table=table), *found] if theirs > ours else found

    def _coarser(self, found: Found) -> list[Ints]:
        table, sides = found.table, found.table.links.sides
        if found.walks is None or sides.any():
            return spaced([each.labels for each in unions(replace(table, planted=False), sides)], table.k)
        tree = found.tree()
        return [cut(tree, k)[table.labels] for k in level_counts(table.k)]


def _close_knit(ageless: Links, links: Links, path: Path, counts: tuple[int, int], restart: Restart) -> Found:
    rng, first = restart
    found = close_knit(ageless, links, path if first else louvain_path(ageless, rng), counts, rng)
    return _without_degree_ranges(found, ageless, counts[0])


def _any_blocks(ageless: Links, links: Links, counts: tuple[int, int], restart: Restart) -> Found:
    scores = dict[int, float]()
    table = grown(Table.of(links, links.sides), restart[0], links.sides, counts, scores)
    return _without_degree_ranges(Found(table, scores), ageless, counts[0])


def _without_degree_ranges(found: Found, ageless: Links, fewest: int) -> Found:
    table = found.table
    blocks = replace(table, links=ageless, totals=table.totals.sum(2, keepdims=True))
    if joined := without_degree_ranges(blocks, ageless.strength, fewest):
        return replace(found, table=Table.of(table.links, joined.labels, table.planted), scores={})
    return found


def _finer(asked: tuple[int, int], worth: float, task: tuple[Found, np.random.Generator]) -> list[Table]:
    """The groups and their divisions: first into close-knit parts, then into parts that link differently.

    Whether groups are divided at all is judged with links discounted for triangles. The parts are then
    left to the plain evidence, since the discount was measured without them, and the weights only count
    as noise as far as they vary within the groups.
    """
    found, rng = task
    groups, links, most = found.table, found.table.links, min(asked[1], MOST_DIVIDED)
    start = parts = replace(groups, planted=False)
    counts, most = (groups.k, most), 0 if (links.known >= 0).any() or groups.k == 1 else most
    if asked[0] < asked[1] and 2 * groups.k <= most:
        parts = grown(start, rng, groups.labels, counts, {}, rounds=1)
    if parts.k == groups.k:
        return [settle(groups, rng, 3, links.sides, keep=groups.k, by_size=True)]
    tables, full = [groups], replace(links, worth=worth / groups.variance_left)
    if found.walks is not None and not links.sides.any():
        cells = groups.labels.astype(np.int64) * MOST_BLOCKS + found.walks.labels
        pieces = lumped(cells, groups.labels, max(4 * groups.k, 64))
        knit = descend(Table.of(full, pieces, True), rng, groups.labels, counts, {})
        tables += [knit] if groups.k < knit.k <= most else []
    last = tables[-1]
    start = Table.of(full, parts.labels if last is groups else last.labels)
    finest = grown(start, rng, last.labels, (last.k, most), {}, rounds=2)
    return [*tables, finest] if finest.k > last.k else tables
