"""Sufficient statistics for several inputs: the weighted products of a spline basis and a response."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints
from ergode.curves.serial import Order, decays, whiten
from ergode.curves.surface.anchors import Anchors
from ergode.curves.surface.basis import Basis

ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Moments:
    """BᵀWB, BᵀWz and zᵀWz, where z = y - offset, so that a far origin costs no digits."""

    basis: Basis
    gram: Floats
    response: Floats
    squares: float
    offset: float
    anchors: Anchors | None = None
    """If y is the working response of Fisher scoring, and is to be summed with other blocks."""

    @classmethod
    def of(cls, basis: Basis, x: Floats, y: Floats, weight: Floats) -> "Moments":
        parts = (slice(start, start + ROWS_AT_ONCE) for start in range(0, len(x), ROWS_AT_ONCE))
        chunks = ((*basis.rows(x[part]), y[part], weight[part]) for part in parts)
        return cls.of_rows(basis, chunks, weight @ y / weight.sum())

    @classmethod
    def of_rows(
        cls, basis: Basis, chunks: Iterable[tuple[Ints, Floats, Floats, Floats]], offset: float | np.floating
    ) -> "Moments":
        """Each chunk holds the two results of `Basis.rows`, then y and the weights."""
        size = sum(basis.sizes)
        gram, response, squares = np.zeros((size, size)), np.zeros(size), 0.0
        for places, values, y, weight in chunks:
            _accumulate(places, values, y - offset, np.array(weight), gram, response)
            squares += float(weight @ (y - offset) ** 2)
        return cls(basis, gram + np.triu(gram, 1).T, response, squares, float(offset))

    @classmethod
    def whitened(
        cls,
        basis: Basis,
        x: Floats,
        y: Floats,
        weight: Floats,
        order: Order,
        correlation: float,
        nugget: float,
    ) -> tuple["Moments", float]:
        """Those of generalised least squares, and the logarithm of the whitening's determinant."""
        size, offset = sum(basis.sizes), float(weight @ y / weight.sum())
        products, state, total = np.zeros((size + 1, size + 1)), np.zeros(size + 2), 0.0
        decay = decays(order, correlation)
        for start in range(0, len(x), ROWS_AT_ONCE):
            rows = order.rows[part := slice(start, start + ROWS_AT_ONCE)]
            values = np.column_stack((basis.design(x[rows]).toarray(), y[rows] - offset))
            values *= np.sqrt(weight[rows, None])
            total += whiten(values, decay[part], nugget, state)
            products += values.T @ values
        return cls(basis, products[:-1, :-1], products[-1, :-1], products[-1, -1], offset), total

    @classmethod
    def pooled(cls, parts: Sequence["Moments"]) -> "Moments":
        """Their sum, in a basis that spans all their data."""
        if len(parts) == 1:
            return parts[0]
        basis, offset = Basis.pooled([part.basis for part in parts]), parts[0].offset
        size = sum(basis.sizes)
        gram, response, squares = np.zeros((size, size)), np.zeros(size), 0.0
        for part in parts:
            # The first block's functions add up to 1.
            first, shift, change = part.basis.sizes[0], part.offset - offset, part.basis.express(basis)
            totals = part.gram[:first].sum(0)
            gram += change.T @ part.gram @ change
            response += change.T @ (part.response + shift * totals)
            squares += part.squares + shift * (2 * part.response[:first].sum() + shift * totals[:first].sum())
        anchors = [(part.anchors, part.basis.n) for part in parts if part.anchors]
        return cls(basis, gram, response, squares, offset, Anchors.pooled(anchors) if anchors else None)


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(
    places: Ints, values: Floats, y: Floats, weight: Floats, gram: Floats, response: Floats
) -> None:
    """The upper triangle only."""
    for row in range(len(y)):
        for i in range(places.shape[1]):
            value, line = weight[row] * values[row, i], gram[places[row, i]]
            response[places[row, i]] += value * y[row]
            for j in range(np.uint32(i), np.uint32(places.shape[1])):
                line[np.uint32(places[row, j])] += value * values[row, j]
