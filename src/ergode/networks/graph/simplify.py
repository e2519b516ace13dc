"""Simplification: the simple graph of records or of a matrix, with a count of what was merged or dropped."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from ergode.core.columns.factorize import is_new, sort_with_order
from ergode.core.errors import InputError
from ergode.core.runtime.cache import njit
from ergode.core.summary import counted
from ergode.core.types import Ints
from ergode.networks.graph.records import Records

# Each edge stands twice in the adjacency matrix, whose positions are int32.
MOST_ITEMS = 1_000_000_000


@dataclass(frozen=True)
class Folded:
    """What was merged or left out: ``records - duplicates - reciprocal - loops`` edges remain.

    Attributes
    ----------
    records : int
        Edges read. An entry of a matrix and its mirror image are one record.
    duplicates : int
        Records that repeat another with the same source and target.
    reciprocal : int
        Pairs that were given in both directions.
    loops : int
        Records that join a node to itself.
    one_way : int
        Entries of a matrix whose mirror image is zero.
    ignored : tuple of str
        Columns, attributes, weights and title lines that were not used.
    notes : tuple of str
        How the files were read: any encoding but UTF-8.
    """

    records: int
    duplicates: int = 0
    reciprocal: int = 0
    loops: int = 0
    one_way: int = 0
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        steps = [
            ("merged", self.duplicates, "duplicate"),
            ("merged", self.reciprocal, "reciprocal edge"),
            ("dropped", self.loops, "loop"),
            ("mirrored", self.one_way, "one-way link"),
        ]
        done = [f"{verb} {counted(number, noun)}" for verb, number, noun in steps if number]
        if self.ignored:
            done.append("ignored " + ", ".join(self.ignored))
        read = "; ".join([f"Read {counted(self.records, 'record')}", *(done or ["nothing to fold"])])
        return " ".join([*self.notes, f"{read}."])


@dataclass(frozen=True)
class Pairs:
    """The distinct pairs ``source <= target`` in sorted order, each with its first time and its count."""

    source: Ints
    target: Ints
    first: NDArray[Any] | None
    repeats: Ints
    folded: Folded


def simplify_pairs(records: Records, stamps: NDArray[Any] | None) -> Pairs:
    """Merge the records of each pair. The result depends neither on their order nor on their direction."""
    source, target = records.source, records.target
    _check_size(len(records.ids), len(source))
    bits = len(records.ids).bit_length()
    key = _pair_keys(*_as_int32(source, target), bits)
    if stamps is None:
        key.sort()
    else:
        key, by_pair = sort_with_order(key)
        stamps = stamps.take(by_pair)
        del by_pair
    n_directed = int(np.count_nonzero(is_new(key)))
    key >>= 1
    repeats = np.ones(len(key), np.int32)
    if not (new := is_new(key)).all():
        starts = np.flatnonzero(new)
        key, repeats = key[starts], np.diff(starts, append=len(key)).astype(np.int32)
        stamps = None if stamps is None else np.minimum.reduceat(stamps, starts)
    high = np.bitwise_and(key, (1 << bits) - 1, dtype=np.int32)
    key >>= bits
    low = key.astype(np.int32)
    loop = low == high
    loops = int(repeats[loop].sum())
    folded = Folded(
        records=len(source),
        duplicates=len(source) - loops - (n_directed - int(np.count_nonzero(loop))),
        reciprocal=n_directed - len(key),
        loops=loops,
        ignored=records.ignored,
    )
    return Pairs(low, high, stamps, repeats, folded)


def symmetric_adjacency(n_nodes: int, source: Ints, target: Ints) -> csr_array:
    """The matrix of distinct unordered pairs, without their loops."""
    keys = _pair_keys(*_as_int32(source, target), 31)
    keys.sort()
    indptr, indices = (
        np.zeros(n_nodes + 1, np.int32),
        np.empty(2 * np.count_nonzero(source != target), np.int32),
    )
    _mirror(keys, indptr, indices)
    del keys
    return csr_array((np.ones(len(indices)), indices, indptr), shape=(n_nodes, n_nodes))


@njit(cache=True, nogil=True)
def _pair_keys(source: Ints, target: Ints, bits: int) -> NDArray[np.int64]:
    """For each record the lower end, then the higher in so many `bits`, then whether the higher was first."""
    keys = np.empty(len(source), np.int64)
    for e in range(len(source)):
        a, b = np.int64(source[e]), np.int64(target[e])
        keys[e] = (min(a, b) << bits | max(a, b)) << 1 | (a > b)
    return keys


@njit(cache=True, nogil=True)
def _mirror(keys: NDArray[np.int64], indptr: Ints, indices: Ints) -> None:
    """Fill a symmetric CSR matrix from the sorted `_pair_keys` of its upper triangle, with 31 bits.

    Taken in that order, the entries of each row arrive sorted.
    """
    for key in keys:
        row, column = np.uint32(key >> 32), np.uint32(np.uint32(key) >> 1)
        indptr[row] += row != column
        indptr[column] += row != column
    for node in range(1, len(indptr)):
        indptr[node] += indptr[node - 1]
    # Each row is filled from its end, which leaves its pointer at its start.
    for e in range(len(keys) - 1, -1, -1):
        row, column = np.uint32(keys[e] >> 32), np.uint32(np.uint32(keys[e]) >> 1)
        if row != column:
            indptr[row] -= 1
            indptr[column] -= 1
            indices[np.uint32(indptr[row])], indices[np.uint32(indptr[column])] = column, row


def clean_matrix(matrix: Any) -> csr_array:
    """A square matrix with its positive entries stored once each. It is copied only where it must be."""
    given = _as_csr(matrix)
    low, high = (given.data.min(), given.data.max()) if given.nnz else (1, 1)
    if not (low >= 0 and np.isfinite(high)):
        found = "negative" if low < 0 else "NaN or infinite"
        raise InputError(f"The matrix has {found} entries; give 0 for no edge and a positive number for one.")
    if not given.has_canonical_format or low == 0:
        given = given.copy()
        given.sum_duplicates()
        given.eliminate_zeros()
    return given


def simplify_matrix(given: csr_array) -> tuple[csr_array, Folded]:
    """The simple graph of a `clean_matrix`, which shares its memory if it is simple already."""
    weighted = not np.all(given.data == 1)
    ones = np.ones(given.nnz) if weighted else given.data.astype(np.float64, copy=False)
    indices, indptr = (np.ascontiguousarray(part, np.int32) for part in (given.indices, given.indptr))
    adjacency = csr_array((np.ascontiguousarray(ones), indices, indptr), shape=given.shape)
    loops = int(np.count_nonzero(adjacency.diagonal()))
    if not _is_symmetric(adjacency):
        adjacency = adjacency.maximum(adjacency.T)
    one_way = adjacency.nnz - given.nnz
    if loops:
        adjacency = adjacency.copy()
        adjacency.data[
            adjacency.indices == np.repeat(np.arange(given.shape[0]), np.diff(adjacency.indptr))
        ] = 0
        adjacency.eliminate_zeros()
    _check_size(given.shape[0], adjacency.nnz // 2)
    ignored = ("weights",) if weighted else ()
    return adjacency, Folded(adjacency.nnz // 2 + loops, loops=loops, one_way=one_way, ignored=ignored)


def _as_int32(source: Ints, target: Ints) -> tuple[Ints, Ints]:
    """One type and layout, so that a kernel is compiled once."""
    return np.require(source, np.int32, ("C", "W")), np.require(target, np.int32, ("C", "W"))


def _as_csr(matrix: Any) -> csr_array:
    if not issparse(matrix):
        kind = type(matrix).__name__
        try:
            matrix = np.asarray(matrix)
            if matrix.dtype.kind not in "biuc" and matrix.dtype != np.float32:
                matrix = matrix.astype(np.float64, copy=False)
        except (TypeError, ValueError):
            raise InputError(
                f"Expected a square matrix of numbers, not this {kind}; read a file with read_edges, and "
                "convert edges with GrowingGraph.from_edges, from_frame, from_networkx or from_igraph."
            ) from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(
            f"An adjacency matrix is square and not empty, but this has shape {matrix.shape}; "
            "for a list of edges use GrowingGraph.from_edges."
        )
    if matrix.dtype.kind == "c":
        raise InputError("The matrix has complex entries; give 0 for no edge and a positive number for one.")
    _check_size(matrix.shape[0], matrix.nnz // 2 if issparse(matrix) else 0)
    return csr_array(matrix)


def _is_symmetric(pattern: csr_array) -> bool:
    """Freivalds' check, several times faster than a transpose.

    The probe holds integers small enough for exact sums, so a symmetric matrix always passes, and another
    passes with probability at most (largest row or column count) / 2^53.
    """
    n_nodes = pattern.shape[0]
    # A column fuller than every row may round, but then the matrix is not symmetric anyway.
    bound = 2**53 // max(int(np.diff(pattern.indptr).max()), 1)
    probe = np.random.default_rng(0).integers(bound, size=n_nodes).astype(np.float64)
    return np.array_equal(pattern @ probe, pattern.T @ probe)


def _check_size(n_nodes: int, n_edges: int) -> None:
    if max(n_nodes, n_edges) > MOST_ITEMS:
        raise InputError(
            f"The graph has {n_nodes:,} nodes and {n_edges:,} edges, and the limit is {MOST_ITEMS:,} of "
            "each; analyse a part of it, such as a span of time."
        )
