"""Degree mixing as a rival to communities, so that hubs and their followers need not pass for them.

Where degrees are very unequal, hubs link to one another less than the product of their degrees predicts: a
pair can be linked only once, and in a growing network each newcomer attaches to a hub. Blocks that are mere
ranges of degree fit this. The rival has a rate for every two octaves of degree instead. A degree-corrected
model takes the degrees as given, so the rival pays for no labels, and the two are compared by their evidence.
"""

from dataclasses import replace
from math import comb

import numpy as np

from ergode.core.types import Bools, Floats, Ints
from ergode.networks.sbm.partition.merges import merge_gains
from ergode.networks.sbm.partition.table import Table


def without_degree_ranges(
    blocks: Table, strength: Floats, fewest: int, evidence: float = -np.inf
) -> Table | None:
    """The partition with the blocks that differ by degree alone joined, or None if the blocks stand.

    `blocks` has no effect of age, and `strength` has each node's degree, or its degrees out and in.
    `evidence` is that of the blocks with their labels averaged over, if it is known.
    """
    links = blocks.links
    if blocks.k <= fewest or np.triu(_close_knit_pairs(blocks), 1).sum() == comb(blocks.k, 2):
        return None
    if _has_gap(np.bincount(_octave(np.diff(links.slots.indptr)))):
        return None
    octaves = Table.of(links, _octave(strength[:, :2]) @ (64 ** np.arange(strength[:, :2].shape[1])))
    if octaves.link_evidence <= 0:
        return None
    affinity = links.affinity * (octaves.observed + 0.5) / (octaves.expected + 0.5)
    plain, mixed = blocks, Table.of(replace(links, era=octaves.labels, affinity=affinity), blocks.labels)
    while plain.k > fewest:
        first, second, gains = merge_gains(mixed, links.sides)
        if len(pairs := np.flatnonzero((gains > 0) & ~_close_knit_pairs(plain)[first, second])) == 0:
            break
        plain, mixed = (table.with_union(first[pairs[0]], second[pairs[0]]) for table in (plain, mixed))
    wins = octaves.link_evidence + mixed.evidence > max(evidence, blocks.evidence)
    return plain if plain.k < blocks.k and wins else None


def _octave(degrees: Floats | Ints) -> Ints:
    return np.log2(1 + 2 * degrees).astype(np.intp)


def _close_knit_pairs(table: Table) -> Bools:
    """Two blocks that each link more within than between them are communities, whatever their degrees."""
    rates = (table.observed.sum(0) + 0.5) / (table.expected.sum(0) + 0.5)
    return rates < np.minimum.outer(rates.diagonal(), rates.diagonal())


def _has_gap(counts: Ints) -> bool:
    """Whether a histogram falls and rises again, by three standard errors, as with two kinds of nodes."""
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool((rim - counts > 3 * np.sqrt(rim + counts)).any())
