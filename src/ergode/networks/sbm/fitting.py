"""The default fit: belief propagation where the Markov block model describes the graph, agglomeration else.

Belief propagation averages over the labels and uses their order, which finds communities down to the limit of
detection. But it takes few communities and a graph without short cycles to be right and quick. Agglomeration
takes any number of communities and every kind of link, and is not misled by triangles or by age.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Bools, Floats, Ints, Progress
from ergode.networks.blocks.edges.poisson import DegreeCorrectedEdges
from ergode.networks.blocks.em import conditioned, refine, with_chain
from ergode.networks.blocks.model import BlockModel
from ergode.networks.blocks.starts import soften
from ergode.networks.degrees import overdispersed
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.sbm.attributes import likelihood_of
from ergode.networks.sbm.communities import Communities, from_hierarchy, from_model, partition_problem
from ergode.networks.sbm.partition.age import are_cohorts, seniority, without_cohorts
from ergode.networks.sbm.partition.hubs import without_degree_ranges
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.search import Hierarchy, Search
from ergode.networks.sbm.partition.table import Table, log_partition_prior
from ergode.networks.sbm.partition.triangles import count_triangles
from ergode.networks.sbm.search.candidate import SMALL
from ergode.networks.sbm.search.selection import CROWDED, Selection, select

# The most communities that belief propagation can hold, and the most that it is tried with unasked.
MOST_PROPAGATED, _MOST_TRIED = 128, 32
# With labels this sure, averaging over them and using their order has nothing left to gain.
_SURE = 0.99
# With labels this sure, it has too little to make up for leaving out weights or direction.
_FAIRLY_SURE = 0.9


@dataclass
class Fitting:
    """One fit of a graph, with a number of communities in the closed range `counts`."""

    graph: GrowingGraph
    links: Links
    counts: tuple[int, int]
    degree_corrected: bool | None
    traits: Ints
    known: Ints
    ignore_age: bool
    rng: np.random.Generator
    workers: int
    report: Progress

    def run(self) -> Communities:
        """Use belief propagation where it plainly suits. Otherwise agglomerate, and if in doubt do both."""
        links, (fewest, most) = self.links, self.counts
        if links.adjacency.nnz == 0:
            advice = f"; to take negative ones for links, use {spell_options(ignore='signs')}" * (
                links.n_nodes > 0
            )
            raise InputError(f"No link has a positive weight, so there is nothing to fit{advice}.")
        if most == 1 or fewest > links.n_nodes:
            return self._described(self._propagate(None))
        plain = not links.used
        if self.degree_corrected is False:
            return self._described(self._propagate(self._search.run() if most > CROWDED else None))
        found = self._if_few_blocks() if plain and fewest <= CROWDED else None
        # Attributes may show what the links alone do not.
        if found and not (self.traits.size and found.model.membership.shape[1] == 1):
            return found
        plain = plain and found is None
        hierarchy = self._search.run()
        problem = partition_problem(links.adjacency, self.graph.breaks, self.workers)
        parted = from_hierarchy(hierarchy, problem, self.traits, self.known, self._search.triangles.worth)
        if not self._in_doubt(hierarchy, parted, plain):
            if hierarchy.table.k > 1 or not links.used:
                return parted
            # Weights that are mostly noise can drown what the bare links show.
            bare = replace(self, links=self._bare).run()
            return bare if bare.model.membership.shape[1] > 1 else parted
        self.degree_corrected = self.degree_corrected if plain else True
        self._keep_degrees_apart(hierarchy.table)
        selection, sizes = self._propagate(hierarchy), np.bincount(links.sides) * 1.0
        assert selection is not None
        # Both are Bayes factors against no communities, once the two sides, which must not mix, are given.
        sides = (links.adjacency.nnz / 2 * np.log(2) + log_partition_prior(sizes)) * (len(sizes) > 1)
        cells = np.unique(2 * selection.fit.membership.argmax(1)[links.nodes] + links.sides)
        better = len(sizes) < selection.fit.k >= len(cells) and selection.gain - sides > hierarchy.evidence
        return self._without_cohorts(selection) if plain or better else parted

    @cached_property
    def _ages(self) -> Floats | None:
        return None if self.ignore_age else seniority(self.graph)

    @cached_property
    def _bare(self) -> Links:
        """Only who is linked to whom, which is all that belief propagation uses."""
        return Links.simple(self.links.adjacency) if self.links.used else self.links

    @cached_property
    def _search(self) -> Search:
        links = self.links.with_nodes(self.traits, self.known)
        return Search(links, self._ages, self.counts, self.rng, self.workers, self.report)

    def _if_few_blocks(self) -> Communities | None:
        """Spare the agglomeration where a few blocks, or none, plainly account for all the triangles."""
        small, one = self.graph.n_nodes <= SMALL, np.zeros(self.graph.n_nodes, np.int32)
        if small or count_triangles(self.links.adjacency, one).in_excess(True):
            rough = self._search.first_look
            if rough.k > CROWDED or self._search.triangles.in_excess(_has_communities(rough)):
                return None
            self._keep_degrees_apart(rough)
        selection = self._propagate(None, unless_crowded=not small)
        if selection is None or (self.counts[0] < _MOST_TRIED <= selection.fit.k + 2):
            return None
        return self._without_cohorts(selection)

    def _keep_degrees_apart(self, table: Table) -> None:
        """Correct for degree if it varies within the communities, or levels of it would take their place."""
        if self.degree_corrected is None and _has_communities(table):
            degrees = np.diff(self.links.adjacency.indptr)[self.links.nodes]
            if overdispersed(degrees, np.eye(table.k)[table.labels]) @ table.sizes > len(degrees) / 2:
                self.degree_corrected = True

    def _in_doubt(self, hierarchy: Hierarchy, parted: Communities, plain: bool) -> bool:
        """Whether the Markov block model describes the graph, and belief propagation could add something."""
        table, found = hierarchy.table, _has_communities(hierarchy.table)
        if table.k > _MOST_TRIED:
            return False
        # Blocks that are not close-knit can have triangles that the first look does not predict.
        if hierarchy.close_knit and self._search.triangles.in_excess(found):
            return False
        if self._search.triangles_given(table.labels).in_excess(found):
            return False
        if not found:
            return True
        certainty = parted.model.membership.max(1)[table.links.nodes].mean()
        if plain:
            return table.k <= CROWDED or certainty < _SURE
        return "age" not in parted.used and certainty < _FAIRLY_SURE

    def _propagate(
        self, start: Hierarchy | None, unless_crowded: bool = False, blind: bool = False
    ) -> Selection | None:
        fewest, most = self.counts
        most = min(most, max(fewest, _MOST_TRIED, 3 * start.table.k // 2 if start else 0), MOST_PROPAGATED)
        starts = [self._start(start.table)] if start and 1 < start.table.k <= most else []
        options = (fewest, most), self.degree_corrected, self.rng, self.workers, self.report
        selection = select(self.links.adjacency, self.graph.breaks | blind, *options, starts, unless_crowded)
        return selection and self._without_degree_ranges(selection)

    def _without_degree_ranges(self, selection: Selection) -> Selection:
        """Join the communities that differ by degree alone, and fit again if there are any."""
        problem, fewest = selection.problem, self.counts[0]
        if selection.fit.k == fewest or not isinstance(problem.edges, DegreeCorrectedEdges):
            return selection
        labels = selection.fit.membership.argmax(1)[self._bare.nodes]
        # Direction tells more of a node's degree, if the same nodes have links with it as without.
        strength = (self.links if self.links.n_nodes == len(labels) else self._bare).strength
        joined = without_degree_ranges(Table.of(self._bare, labels), strength, fewest, selection.gain)
        return self._refitted(joined, problem.breaks) if joined else selection

    def _refitted(self, table: Table, breaks: Bools) -> Selection:
        """The degree-corrected fit that starts from a partition."""
        problem = partition_problem(self.links.adjacency, breaks, self.workers)
        fit = refine(problem, self._start(table), 100, problem.tolerance)
        return Selection(problem, fit.by_size(), {table.k: 0.0}, table.evidence)

    def _start(self, table: Table) -> Floats:
        membership = np.full((self.graph.n_nodes, table.k), 1 / table.k, np.float32)
        membership[table.links.nodes] = soften(table.labels, table.k)
        return membership

    def _described(self, selection: Selection | None, used: tuple[str, ...] = ()) -> Communities:
        """A fit by belief propagation as the result, once attributes and known labels have had their say."""
        assert selection is not None
        problem, fit = selection.problem, selection.fit
        if self.traits.size or self.known.max() >= 0:
            fit = conditioned(problem, fit, likelihood_of(fit.membership, self.traits, self.known))
        return from_model(BlockModel.of(problem, fit), selection.scores, used)

    def _without_cohorts(self, selection: Selection) -> Communities:
        """Where age shapes the links, a sticky chain makes communities of eras at no cost in labels.

        So the labels are found again without the chain, and those that differ by age alone are joined.
        """
        if self._ages is None or selection.fit.k == 1:
            return self._described(selection)
        links = self._bare
        labels = selection.fit.membership.argmax(1)[links.nodes]
        if not are_cohorts(links, self._ages, labels):
            return self._described(selection)
        blind = self._propagate(None, blind=True)
        assert blind is not None
        table = without_cohorts(
            links, self._ages, blind.fit.membership.argmax(1)[links.nodes], self.counts[0]
        )
        if table.k < blind.fit.k:
            blind = self._refitted(table, blind.problem.breaks)
        problem = replace(blind.problem, breaks=self.graph.breaks)
        found = self._described(replace(blind, problem=problem, fit=with_chain(problem, blind.fit)), ("age",))
        return replace(found, model=replace(found.model, propagated=False))


def _has_communities(table: Table) -> bool:
    return table.k > table.links.sides.max() + 1 and table.evidence > 0
