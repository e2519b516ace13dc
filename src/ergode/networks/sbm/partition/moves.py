"""Moves of single nodes between blocks: classification EM, with each node left out of its block's rates."""

import math
from typing import NamedTuple

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.runtime.threads import checkpoint
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.sbm.partition.links import Slots
from ergode.networks.sbm.partition.rates import POINT, Prior
from ergode.networks.sbm.partition.table import Table

# Up to this many blocks a node weighs them all; among more, only those that its links point to.
_FEW = 24
# How many of its likeliest blocks a node keeps a probability for.
KEPT = 4
_NO_RECORD = np.empty((0, KEPT), np.int32), np.empty((0, KEPT))


class _Nodes(NamedTuple):
    """An entry or a row for each node. A sweep visits those that are `awake`, and wakes their neighbours."""

    labels: Ints
    strength: Floats
    era: Ints
    traits: Ints
    free: Bools
    awake: Bools


class _Blocks(NamedTuple):
    """What a sweep keeps up to date. A node only moves among the blocks of one parent."""

    edges: Floats
    totals: Floats
    sizes: Floats
    parent: Ints


class _Rates(NamedTuple):
    """What a sweep takes from the table at its start, by channel.

    Attributes
    ----------
    events, exposure : arrays of shape (n_channels, k, k)
        The gamma posterior of each rate.
    logs : array of shape (n_channels, k, k)
        The logarithm of its mean. If `pooled`, only the diagonal is set, relative to the rate between blocks.
    pressure : array of shape (n_channels, n_eras, k)
        The weight that a node of strength 1 expects in all, by its era and block. Moves add to it by
        `crowding`.
    crowding : array of shape (n_channels,)
        By how much the rate within a block exceeds that between, if both are pooled.
    partner : int array of shape (n_channels, k)
        The block with the highest rate towards each.
    bias : array of shape (n_classes, k)
    """

    events: Floats
    exposure: Floats
    logs: Floats
    pressure: Floats
    crowding: Floats
    partner: Ints
    bias: Floats
    field: Floats
    affinity: Floats
    mirror: Ints
    worth: float
    pooled: bool
    by_size: bool


def settle(
    table: Table,
    rng: np.random.Generator,
    sweeps: int,
    parent: Ints | None = None,
    free: Bools | None = None,
    keep: int = 1,
    by_size: bool = False,
) -> Table:
    """Move nodes to their likeliest blocks. Blocks that lose all their nodes go, as long as `keep` remain.

    `parent` has an entry for each node that no move may change, and only `free` nodes move. With `by_size` a
    node also prefers large blocks, as the model says; early in a search, one would swallow the rest.
    """
    links = table.links
    free = links.known < 0 if free is None else free & (links.known < 0)
    awake, order = free.copy(), _visits(links.n_nodes, rng)
    sizes, of_block = table.sizes.copy(), parents(table, parent)
    for _ in range(sweeps if table.k > 1 else 0):
        checkpoint()
        moved = Table(links, table.labels.copy(), table.edges.copy(), table.totals.copy(), table.planted)
        nodes = _Nodes(moved.labels, links.strength, links.era, links.traits, free, awake)
        blocks = _Blocks(moved.edges, moved.totals, sizes, of_block)
        count = _sweep(links.slots, nodes, blocks, _rates(table, by_size), order, table.k - keep, *_NO_RECORD)
        if count == 0:
            break
        table = moved
        if not sizes.all():
            left = sizes > 0
            table, sizes, of_block = (
                moved.joined(np.maximum(left.cumsum() - 1, 0)),
                sizes[left],
                of_block[left],
            )
        if count < 1e-3 * links.n_nodes:
            break
    return table


def log_odds(table: Table, parent: Ints | None = None) -> tuple[Ints, Floats]:
    """For each node, its own block and the likeliest others, with their log odds against its own."""
    links, n = table.links, table.links.n_nodes
    blocks, logs = np.repeat(table.labels[:, None], KEPT, 1), np.full((n, KEPT), -np.inf)
    logs[:, 0], free = 0, links.known < 0
    nodes = _Nodes(table.labels, links.strength, links.era, links.traits, free, free.copy())
    state = _Blocks(table.edges, table.totals, table.sizes, parents(table, parent))
    _sweep(links.slots, nodes, state, _rates(table, True), np.arange(n, dtype=np.int32), 0, blocks, logs)
    return blocks, logs


def parents(table: Table, parent: Ints | None) -> Ints:
    """The parent of each block, from that of each node."""
    of_block = np.zeros(table.k, np.int32)
    if parent is not None:
        of_block[table.labels] = parent
    return of_block


def _visits(n: int, rng: np.random.Generator) -> Ints:
    """A random order. On a large graph runs of nodes stay together, as their links are in memory."""
    if (run := 1 + n // 4096) == 1:
        return rng.permutation(n).astype(np.int32)
    order = (rng.permutation(-(-n // run))[:, None] * run + np.arange(run)).ravel()
    return order[order < n].astype(np.int32)


def _rates(table: Table, by_size: bool) -> _Rates:
    links, shape, bias = table.links, table.edges.shape, np.empty((0, table.k))
    if links.traits.size:
        bias, prior = table.classes + table.class_prior[0][:, None], table.class_prior[0]
        for part in links.trait_ranges:
            bias[part] /= table.classes[part].sum(0) + prior[part].sum()
        bias = np.log(bias)
    events, exposure, logs = np.empty(shape), np.empty(shape), np.empty(shape)
    pressure, crowding = np.empty(table.field.shape), np.empty(shape[0])
    partner = np.empty(shape[:2], np.uint32)
    given = table.field, links.affinity, links.mirror, links.worth, table.planted, by_size
    rates = _Rates(events, exposure, logs, pressure, crowding, partner, bias, *given)
    _fill_rates(table.observed, table.expected, table.prior, rates)
    return rates


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _fill_rates(observed: Floats, expected: Floats, prior: Prior, rates: _Rates) -> None:
    events, exposure, logs, pressure, crowding, partner, _, field = rates[:8]
    (n_channels, n_eras, k), (shape, mean) = pressure.shape, prior
    row = np.zeros(k)
    for c in range(n_channels):
        crowding[c] = mean[c, 0] - mean[c, 1] if min(shape[c, 0], shape[c, 1]) > POINT else 0.0
        other, contrast = rates.mirror[c], math.log(mean[c, 0] / mean[c, 1])
        inner, outer = shape[c, 0] / mean[c, 0], shape[c, 1] / mean[c, 1]
        for a in range(k):
            for b in range(k):
                events[c, a, b] = observed[c, a, b] + shape[c, 1]
                exposure[c, a, b] = expected[c, a, b] + outer
            events[c, a, a], exposure[c, a, a] = observed[c, a, a] + shape[c, 0], expected[c, a, a] + inner
            for b in range(k):
                row[b] = events[c, a, b] / exposure[c, a, b]
            best, highest = 0, 0.0
            for b in range(k):
                if row[b] > highest:
                    best, highest = b, row[b]
            partner[other, a] = best
            if rates.pooled:
                for b in range(k):
                    row[b] = mean[c, 1]
                row[a], logs[c, a, a] = mean[c, 0], contrast
            elif c <= other:
                for b in range(a if c == other else 0, k):
                    logs[c, a, b] = logs[other, b, a] = math.log(row[b])
            for era in range(n_eras):
                total = 0.0
                for b in range(k):
                    total += row[b] * field[c, era, b]
                pressure[c, era, a] = total


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    slots: Slots,
    nodes: _Nodes,
    blocks: _Blocks,
    rates: _Rates,
    order: Ints,
    spare: int,
    top: Ints,
    odds: Floats,
) -> int:
    """Visit the nodes, empty `spare` blocks at most, and count the moves.

    If `top` has rows, nothing moves: each gets the node's best other blocks, and `odds` their log odds.
    """
    indptr, others, channels, weights = slots
    labels, strength, era, traits, free, awake = nodes
    edges, totals, sizes, parent = blocks
    events, exposure, logs, pressure, crowding, partner, bias, field = rates[:8]
    affinity, mirror, worth, pooled, by_size = rates[8:]
    n_channels, n_eras, k = pressure.shape
    weight, scores, log_sizes = np.zeros((n_channels, k)), np.zeros(k + 1), np.zeros(k)
    # Unsigned positions spare the check for negative ones.
    met_channel, met_block = np.zeros(n_channels * k + 1, np.uint32), np.zeros(n_channels * k + 1, np.uint32)
    tried, stamp, moves = np.zeros(k + 1, np.uint32), np.zeros(k, np.uint32), 0
    for block in range(k if by_size else 0):
        log_sizes[block] = math.log(sizes[block] + 1)
    for visit in range(len(order)):
        i = np.uint32(order[visit])
        own, age = np.uint32(labels[i]), np.uint32(era[i])
        if not awake[i] or (sizes[own] == 1 and spare <= 0 and len(top) == 0):
            continue
        awake[i], n_met, n_tried, family = False, 0, 1, parent[own]
        for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            c, b = channels[e], np.uint32(labels[np.uint32(others[e])])
            met_channel[np.uint64(n_met)], met_block[np.uint64(n_met)] = c, b
            n_met += weight[c, b] == 0
            weight[c, b] += weights[e]

        tried[0] = own
        if k <= _FEW:
            for block in range(k):
                tried[np.uint64(n_tried)] = block
                n_tried += (block != own) & (parent[block] == family) & (sizes[block] > 0)
        else:
            heaviest, stamp[own] = 0.0, visit + 1
            for m in range(n_met):
                heaviest = max(heaviest, weight[met_channel[m], met_block[m]])
            for m in range(n_met):
                c, b = met_channel[m], met_block[m]
                if 4 * weight[c, b] >= heaviest:
                    for a in (b, partner[c, b]):
                        tried[np.uint64(n_tried)] = a
                        n_tried += (stamp[a] != visit + 1) & (parent[a] == family) & (sizes[a] > 0)
                        stamp[a] = visit + 1

        best = own
        if n_tried > 1:
            for t in range(n_tried):
                scores[t] = 0
            for channel in range(n_channels):
                load = strength[i, channel]
                scores[0] += (
                    load * crowding[channel] * strength[i, mirror[channel]] * affinity[channel, age, age]
                )
                for t in range(n_tried):
                    a = tried[t]
                    scores[t] -= load * pressure[channel, age, a]
                    if pooled:
                        scores[t] += weight[channel, a] * logs[channel, a, a]
            for m in range(0 if pooled else n_met):
                c, b = met_channel[m], met_block[m]
                load, back = weight[c, b], np.uint32(mirror[c])
                for t in range(n_tried):
                    scores[t] += load * logs[back, b, tried[t]]
            for t in range(n_tried):
                scores[t] = worth * scores[t] + log_sizes[tried[t]]
            if by_size:
                scores[0] += math.log(sizes[own]) - log_sizes[own]
            for column in range(traits.shape[1]):
                for t in range(n_tried if traits[i, column] >= 0 else 0):
                    scores[t] += bias[traits[i, column], tried[t]]
            rival, highest = own, -np.inf
            for t in range(1, n_tried):
                if scores[t] > highest + 1e-9:
                    rival, highest = tried[t], scores[t]

            # Leave the node out of its block's rates. Most nodes stay even by the bound log x ≥ 1 - 1/x.
            stay = scores[0]
            for exact in range(min(len(top), 1), 0 if pooled else 2):
                stay = scores[0]
                for m in range(n_met):
                    c, b = met_channel[m], met_block[m]
                    seen, due = worth * weight[c, b], worth * strength[i, c] * field[c, age, b]
                    count, span = events[c, own, b], exposure[c, own, b]
                    ratio = count * max(span - due, 0.1 * span) / (span * max(count - seen, min(count, 0.25)))
                    stay -= seen * (math.log(ratio) if exact else ratio - 1)
                if stay >= highest:
                    break
            best = rival if highest > stay + 1e-9 and len(top) == 0 else own
            for t in range(1, n_tried if len(top) else 0):
                weakest = 1
                for place in range(2, KEPT):
                    weakest = place if odds[i, place] < odds[i, weakest] else weakest
                if scores[t] - stay > odds[i, weakest]:
                    top[i, weakest], odds[i, weakest] = tried[t], scores[t] - stay

        for m in range(n_met):
            c, b = met_channel[m], met_block[m]
            if best != own:
                edges[c, own, b] -= weight[c, b]
                edges[mirror[c], b, own] -= weight[c, b]
                edges[c, best, b] += weight[c, b]
                edges[mirror[c], b, best] += weight[c, b]
            weight[c, b] = 0
        if best != own:
            labels[i], moves, spare = best, moves + 1, spare - (sizes[own] == 1)
            for a, step in ((own, -1.0), (best, 1.0)):
                sizes[a] += step
                if by_size:
                    log_sizes[a] = math.log(sizes[a] + 1)
                for channel in range(n_channels):
                    totals[channel, a, age] += step * strength[i, channel]
                    added = step * crowding[channel] * strength[i, mirror[channel]]
                    for other in range(n_eras if added else 0):
                        pressure[channel, other, a] += added * affinity[channel, other, age]
            for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                awake[np.uint32(others[e])] = free[np.uint32(others[e])]
    return moves
