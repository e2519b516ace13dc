"""One search for groups that link among themselves: the best partition under the planted partition model."""

from dataclasses import dataclass, replace

import numpy as np

from ergode.core.types import Ints
from ergode.networks.sbm.partition.diffusion import Walks, cut
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.louvain import Path
from ergode.networks.sbm.partition.merges import descend, level_counts, tidied
from ergode.networks.sbm.partition.moves import settle
from ergode.networks.sbm.partition.splits import MOST_DIVIDED, divided, lumped
from ergode.networks.sbm.partition.table import MOST_BLOCKS, Table

# A tree starts from about this many blocks, where they have this many nodes each.
_LEAVES, _IN_A_LEAF = 150, 8
# Close-knit groups are cohorts if, given age, they keep less than this share of the best evidence.
_NOT_COHORTS = 0.75
# With fewer slots than this, more cuts of the tree are settled.
_SMALL = 60_000


@dataclass(frozen=True)
class Found:
    """One search's groups, and the best evidence that it met for each number of them.

    Close-knit groups come with the walks from the small blocks that they were made of.
    """

    table: Table
    scores: dict[int, float]
    walks: Walks | None = None

    def tree(self) -> Ints:
        assert self.walks is not None
        return self.walks.regrouped(self.table.labels, self.table.links.strength.sum(1)).tree()


def close_knit(
    ageless: Links, links: Links, path: Path, counts: tuple[int, int], rng: np.random.Generator
) -> Found:
    """A number of groups in the closed range `counts`. `links` are `ageless` with any effect of age.

    A given number is cut from the tree of the best groups, if those are more, so as to agree with them.
    """
    fewest, most = counts
    if fewest == most <= 2 * path.best(ageless.worth).k and not links.sides.any():
        found = _best(ageless, links, path, (1, MOST_BLOCKS), rng)
        if found.table.k >= fewest:
            table = settle(found.table.joined(cut(found.tree(), fewest)), rng, 4, keep=fewest)
            return replace(found, table=table, scores={})
    return _best(ageless, links, path, counts, rng)


def _best(
    ageless: Links, links: Links, path: Path, asked: tuple[int, int], rng: np.random.Generator
) -> Found:
    """The best cut of a tree of small blocks. Age only merges its groups, unless they are mere cohorts."""
    (fewest, most), likely = asked, path.best(ageless.worth).k
    wanted = max(min(_LEAVES, links.n_nodes // _IN_A_LEAF), likely + 8, 3 * fewest // 2)
    leaves = settle(Table.of(ageless, path.labels(wanted, MOST_BLOCKS), True), rng, 2, keep=fewest)
    if leaves.k < fewest:
        leaves = Table.of(ageless, divided(ageless, leaves.labels, rng, fewest, fewest), True)
    walks, sided = Walks.of(leaves), bool(links.sides.any())
    # Both sides of a bipartite graph share each planted group, and are parted afterwards.
    counts = ((fewest + 1) // 2, most) if sided else asked
    tree, scores = walks.tree(), dict[int, float]()
    table = _best_cut(leaves, tree, rng, counts, scores)
    # In a dense graph with faint groups, small blocks are mostly noise, and Louvain's own best is better.
    if counts[0] <= likely <= min(most, 2 * table.k) and likely < _LEAVES // 2:
        direct = settle(Table.of(ageless, path.labels(likely, most), True), rng, 4, keep=counts[0])
        table = max(table, tidied(direct, None, counts[0]), key=lambda each: each.evidence)
    if links is not ageless:
        table, scores = tidied(Table.of(links, table.labels, True), None, counts[0]), {}
        aged = _best_cut(Table.of(links, leaves.labels, True), tree, rng, counts, scores)
        table = aged if table.evidence < min(_NOT_COHORTS * aged.evidence, aged.evidence) else table
    for column in links.traits.T:
        start = np.unique(column, return_inverse=True)[1]
        if counts[0] <= start.max() + 1 <= MOST_DIVIDED:
            other = descend(Table.of(links, start, True), rng, None, counts, scores)
            table = other if other.k <= most and other.evidence > table.evidence else table
    if sided:
        parted, scores = divided(links, 2 * table.labels + links.sides, rng, fewest, fewest), {}
        table = descend(Table.of(links, lumped(parted, links.sides)), rng, links.sides, asked, scores)
    return Found(table, scores | {table.k: table.evidence}, walks)


def _best_cut(
    leaves: Table, tree: Ints, rng: np.random.Generator, counts: tuple[int, int], scores: dict[int, float]
) -> Table:
    """Score the tree at each height, and let the best cuts settle."""
    fewest, most = counts[0], min(counts[1], leaves.k)
    cuts, table, into = [], leaves, cut(tree, leaves.k)
    for k in [k for k in [most, *level_counts(most), 1] if k > fewest] + [fewest]:
        # Each cut is made from the last, whose table is smaller.
        coarser, step = cut(tree, k), np.empty(table.k, np.intp)
        step[into] = coarser
        table, into = table.joined(step), coarser
        cuts.append(table)
    best, small = int(np.argmax([each.evidence for each in cuts])), len(leaves.links.slots.others) < _SMALL
    settled = []
    # Moves gain most where blocks are many, and unions can still follow, so finer cuts get the chance.
    for table in cuts[max(best - 1 - 2 * small, 0) : best + 1 + small]:
        table = settle(table, rng, 4, keep=fewest)
        if (joined := tidied(table, None, fewest)).k < table.k:
            settled.append(settle(joined, rng, 4, keep=fewest))
        settled.append(table)
    for table in cuts + settled:
        scores[table.k] = max(table.evidence, scores.get(table.k, -np.inf))
    return max([cuts[best], *settled], key=lambda each: each.evidence)
