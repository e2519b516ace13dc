"""The design of a model for links, with a row for each pair of nodes. It is never stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.types import Floats, Ints

_BAND = 128
_ABOVE = ~np.tri(_BAND, dtype=bool)


def _tiles(n_nodes: int) -> Iterator[tuple[slice, slice, slice]]:
    """The order of the pairs i < j: each tile's nodes i, its nodes j, and its places in a vector over pairs.

    Each band of nodes has a triangle on the diagonal and a rectangle beside it. The rectangles hold nearly
    all pairs, and can be multiplied where they lie in the vector.
    """
    place = 0
    for first in range(0, n_nodes, _BAND):
        band, height = slice(first, last := min(first + _BAND, n_nodes)), last - first
        for partners, size in (
            (band, height * (height - 1) // 2),
            (slice(last, None), height * (n_nodes - last)),
        ):
            if size:
                yield band, partners, slice(place, place := place + size)


def _listed(tile: Floats, diagonal: bool) -> Floats:
    return tile[_ABOVE[: len(tile), : len(tile)]] if diagonal else tile.ravel()


def pair_values(square: NDArray[Any]) -> Floats:
    """The entries above the diagonal of a square matrix, in the order of a `PairDesign`'s rows."""
    tiles = [_listed(square[band, partners], band == partners) for band, partners, _ in _tiles(len(square))]
    return np.concatenate([[], *tiles])


@dataclass(frozen=True)
class PairDesign:
    """For the pair i < j, the product t is ``u[i, k] u[j, l] + u[i, l] u[j, k]``, and columns mix products.

    Here u is `attributes` and (k, l) is ``terms[t]``. Column c is the sum over t of ``mixing[t, c]`` times
    the product t.
    """

    attributes: Floats
    terms: Ints
    mixing: Floats

    @property
    def shape(self) -> tuple[int, int]:
        n_nodes = len(self.attributes)
        return n_nodes * (n_nodes - 1) // 2, self.mixing.shape[1]

    def take(self, columns: Ints) -> "PairDesign":
        mixing = self.mixing[:, columns]
        needed = mixing.any(1)
        used, terms = np.unique(self.terms[needed], return_inverse=True)
        return replace(
            self, attributes=self.attributes[:, used], terms=terms.reshape(-1, 2), mixing=mixing[needed]
        )

    def predict(self, coef: Floats) -> Floats:
        half = np.zeros((self.attributes.shape[1],) * 2)
        half[*self.terms.T] = self.mixing @ coef
        left, values = self.attributes @ (half + half.T), np.empty(self.shape[0])
        for band, partners, places in _tiles(len(left)):
            values[places] = _listed(left[band] @ self.attributes[partners].T, band == partners)
        return values

    def correlate(self, values: Floats) -> Floats:
        return self._sandwich(self.attributes, values)[*self.terms.T] @ self.mixing

    @cached_property
    def _squares(self) -> tuple[Floats, Ints]:
        """The products of two attributes of one node, and where each pair of attributes has its own.

        Two levels of a factor never meet in a node, so all such products share one column of zeros.
        """
        sizes = np.abs(self.attributes)
        first, second = np.nonzero(np.triu(sizes.T @ sizes))
        place = np.full((sizes.shape[1],) * 2, len(first))
        place[first, second] = place[second, first] = np.arange(len(first))
        return np.pad(self.attributes[:, first] * self.attributes[:, second], ((0, 0), (0, 1))), place

    def gram(self, weights: Floats) -> Floats:
        # A product of two columns splits into a factor for each node: one of its attributes times another.
        squares, place = self._squares
        sums, (a, b) = self._sandwich(squares, weights), self.terms.T
        straight = sums[place[a[:, None], a], place[b[:, None], b]]
        return self.mixing.T @ (straight + sums[place[a[:, None], b], place[b[:, None], a]]) @ self.mixing

    def cross(self, weights: Floats, columns: Ints) -> Floats:
        return self.gram(weights)[:, columns]

    def by_node(self, values: Floats) -> Floats:
        """For each node and column, the sum of the column times `values` over the node's pairs."""
        own, others, (a, b) = self.attributes, self._over_partners(self.attributes, values), self.terms.T
        return (own[:, a] * others[:, b] + own[:, b] * others[:, a]) @ self.mixing

    def degrees(self, values: Floats) -> Floats:
        """For each node, the sum of `values` over its pairs."""
        return self._over_partners(np.ones((len(self.attributes), 1)), values)[:, 0]

    def _matrices(self, values: Floats) -> Iterator[tuple[slice, slice, Floats]]:
        """The tiles of the upper triangular matrix that holds `values`."""
        for band, partners, places in _tiles(len(self.attributes)):
            height = band.stop - band.start
            if band == partners:
                tile = np.zeros((height, height))
                tile[_ABOVE[:height, :height]] = values[places]
            else:
                tile = values[places].reshape(height, -1)
            yield band, partners, tile

    def _over_partners(self, sides: Floats, values: Floats) -> Floats:
        """V sides, where V is the symmetric matrix of `values`."""
        sums = np.zeros(sides.shape)
        for band, partners, tile in self._matrices(values):
            sums[band] += tile @ sides[partners]
            sums[partners] += tile.T @ sides[band]
        return sums

    def _sandwich(self, sides: Floats, values: Floats) -> Floats:
        """sidesᵀ V sides."""
        half = np.zeros((sides.shape[1],) * 2)
        for band, partners, tile in self._matrices(values):
            half += sides[band].T @ (tile @ sides[partners])
        return half + half.T
