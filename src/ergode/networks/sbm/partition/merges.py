"""Agglomeration: join the blocks whose union loses least evidence, and let the nodes settle in between."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from ergode.core.types import Floats, Ints
from ergode.networks.sbm.partition.moves import parents, settle
from ergode.networks.sbm.partition.rates import link_gains
from ergode.networks.sbm.partition.table import Table, log_polya, without_gaps

# Among more blocks than this, a block's union is only scored with the few that look most promising.
_ALL_PAIRS, _NEAREST = 16, 3
# Each merge changes what the others would lose, so a step that loses evidence joins one block in so many.
_ONE_IN = 8
# Sweeps between two steps.
_SWEEPS = 3
# The way down is left after this many steps without a better partition, or thrice as many on a small graph.
_PATIENCE, _SMALL = 1, 100_000


def merge_gains(table: Table, parent: Ints | None, labelled: bool = True) -> tuple[Ints, Ints, Floats]:
    """Pairs of blocks that may be joined, best first, with what each union would add to the evidence.

    Unless `labelled`, the cost of the labels is left out, as it must be where an order predicts them.
    """
    k, of_block, known = table.k, parents(table, parent), np.zeros(table.k, np.bool_)
    known[table.labels[table.links.known >= 0]] = True
    allowed = (of_block[:, None] == of_block) & ~(known[:, None] & known) & ~np.eye(k, dtype=np.bool_)
    if k > _ALL_PAIRS and allowed.sum() > 2 * _NEAREST * k:
        rough = np.where(allowed, _rough_losses(table), np.inf)
        nearest = np.zeros_like(allowed)
        np.put_along_axis(nearest, np.argpartition(rough, _NEAREST, 1)[:, :_NEAREST], True, 1)
        allowed &= nearest | nearest.T
    first, second = (np.ascontiguousarray(ends) for ends in np.nonzero(allowed & ~np.tri(k, dtype=np.bool_)))
    a, b, n = table.masses[first], table.masses[second], table.masses.sum()
    gains = gammaln(a + b + 1) - gammaln(a + 1) - gammaln(b + 1) + np.log((n + k - 1) / max(k - 1, 1))
    gains *= labelled
    link_gains(table.observed, table.expected, table.links.mirror, table.prior, first, second, gains)
    for part in table.links.trait_ranges:
        counts, prior = table.classes[part], table.class_prior[0][part, None]
        apart = log_polya(counts, prior)
        gains += log_polya(counts[:, first] + counts[:, second], prior) - apart[first] - apart[second]
    order = np.argsort(-gains, kind="stable")
    return first[order], second[order], gains[order]


def _rough_losses(table: Table) -> Floats:
    """For all pairs at once: the planted model's loss, or else Ward's criterion on the roots of the rates."""
    mean = table.prior.mean[:, :, None, None]
    if table.planted:
        odds, excess = np.log(mean[:, 0] / mean[:, 1]), mean[:, 0] - mean[:, 1]
        return (excess * table.expected - odds * table.observed).sum(0)
    volumes, losses = table.totals.sum(2), np.zeros((table.k, table.k))
    for c, other in enumerate(table.links.mirror):
        rates = (table.observed[c] + 0.1) / (table.expected[c] + 0.1)
        profiles = np.sqrt(rates * volumes[other].clip(0) / volumes[other].sum()).astype(np.float32)
        products = profiles @ profiles.T
        distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
        losses += distances * np.outer(volumes[c], volumes[c]) / (volumes[c] + volumes[c, :, None] + 1e-9)
    return losses


def merged(table: Table, parent: Ints | None, fewest: int) -> tuple[Table, bool]:
    """One step down: the unions that gain evidence, or else the few that lose least; and which it was."""
    first, second, gains = merge_gains(table, parent)
    gaining = len(gains) > 0 and bool(gains[0] > 0)
    most = min(max(table.k // (3 if gaining else _ONE_IN), 1), table.k - fewest)
    into, taken = np.arange(table.k), set[int]()
    # A block whose best partner is taken waits for the next step, rather than join its second best.
    for r, s, gain in zip(first.tolist(), second.tolist(), gains.tolist(), strict=True):
        if most <= 0 or (gaining and gain <= 0):
            break
        if r not in taken and s not in taken:
            into[s], most = r, most - 1
        taken.update((r, s))
    if len(gains) == 0 or table.k <= fewest:
        return table, False
    return table.joined(without_gaps(into)), gaining


def descent(table: Table, rng: np.random.Generator, parent: Ints | None, fewest: int) -> Iterator[Table]:
    """Ever coarser partitions, each settled, down to `fewest` blocks."""
    while True:
        table = settle(table, rng, _SWEEPS, parent, keep=fewest)
        yield table
        start, gaining = table.k, True
        while gaining and table.k > 0.7 * start:
            coarser, gaining = merged(table, parent, fewest)
            table = coarser if gaining or table.k == start else table
        if table.k == start:
            return


def descend(
    table: Table,
    rng: np.random.Generator,
    parent: Ints | None,
    counts: tuple[int, int],
    scores: dict[int, float],
) -> Table:
    """The best partition on the way down whose number of blocks is in the closed range `counts`.

    `scores` gains the best evidence that was met for each number.
    """
    best, since, large = None, 0, len(table.links.slots.others) > _SMALL
    for found in descent(table, rng, parent, counts[0]):
        table = found
        if found.k <= counts[1]:
            scores[found.k] = max(found.evidence, scores.get(found.k, -np.inf))
            best, since = (found, 0) if best is None or found.evidence > best.evidence else (best, since + 1)
            if since >= (_PATIENCE if large else 3 * _PATIENCE):
                break
    return settle(best or table, rng, 2 * _SWEEPS, parent, keep=counts[0])


def tidied(table: Table, parent: Ints | None, fewest: int) -> Table:
    """Make every union that gains evidence, with no node moved."""
    while (step := merged(table, parent, fewest))[1]:
        table = step[0]
    return table


def unions(table: Table, parent: Ints | None) -> Iterator[Table]:
    """Ever coarser unions of the blocks, with no node moved, so that they nest."""
    while (coarser := merged(table, parent, 1)[0]).k < table.k:
        table = coarser
        yield table


def level_counts(k: int) -> list[int]:
    """The numbers of groups to show above `k`: each up to 12, and then about a quarter more each time."""
    counts = []
    while (k := k - 1 if k <= 13 else max(4 * k // 5, 12)) > 1:
        counts.append(k)
    return counts


def spaced(levels: list[Ints], k: int) -> list[Ints]:
    """Of ever coarser partitions, those nearest to `level_counts`."""
    counts = np.array([labels.max() + 1 for labels in levels])
    nearest = {int(np.abs(counts - wanted).argmin()) for wanted in level_counts(k) if levels}
    return [levels[place] for place in sorted(nearest) if counts[place] > 1]
