"""The design matrix as the solvers see it: columns of mean square 1, and then the intercept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from ergode.core.errors import InputError
from ergode.core.summary import listing
from ergode.core.types import Bools, Floats, Ints

# Indicator columns can tie exactly, and the lasso then has many solutions. Their penalties differ by this
# share at most, which picks one solution whatever the order of the columns.
_TIE_BREAK = 1e-9
_BLOCK = 2**18


class Design(Protocol):
    """A matrix Z that need not be stored."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def take(self, columns: Ints) -> Self: ...

    def predict(self, coef: Floats) -> Floats:
        """Z coef."""

    def correlate(self, values: Floats) -> Floats:
        """Zᵀ values."""

    def gram(self, weights: Floats) -> Floats:
        """Zᵀ diag(weights) Z."""

    def cross(self, weights: Floats, columns: Ints) -> Floats:
        """Some columns of `gram`."""


@dataclass(frozen=True)
class Matrix:
    """A stored design. A sparse one is centred on the fly, by `shift`.

    `products` is ZᵀZ where that is known, which spares a linear model most passes over the rows.
    """

    values: Any
    shift: Floats | None = None
    products: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def take(self, columns: Ints) -> "Matrix":
        products = None if self.products is None else self.products[columns[:, None], columns]
        if self.shift is not None:
            return Matrix(self.values[:, columns], self.shift[columns], products)
        by_rows = self.values.flags.c_contiguous
        return Matrix(self.values.take(columns, 1) if by_rows else self.values[:, columns], None, products)

    def rows(self, rows: Ints) -> "Matrix":
        return Matrix(self.values[rows], self.shift)

    def dense(self) -> Floats:
        return self.values if self.shift is None else self.values.toarray() - self.shift

    def row_squares(self) -> Floats:
        if self.shift is None:
            return np.einsum("ij,ij->i", self.values, self.values)
        return (
            self.values.multiply(self.values).sum(1) - 2 * self.values @ self.shift + self.shift @ self.shift
        )

    def predict(self, coef: Floats) -> Floats:
        return self.values @ coef - (0.0 if self.shift is None else self.shift @ coef)

    def correlate(self, values: Floats) -> Floats:
        product = self.values.T @ values
        return product if self.shift is None else product - np.multiply.outer(self.shift, values.sum(0))

    def gram(self, weights: Floats) -> Floats:
        if (weights == 1).all() and (self.products is not None or self.shift is None):
            return self.values.T @ self.values if self.products is None else self.products.copy()
        if self.shift is not None:
            raw = (self.values.T @ self.values.multiply(weights[:, None])).toarray()
            cross = np.outer(self.values.T @ weights - self.shift * weights.sum() / 2, self.shift)
            return raw - cross - cross.T
        n_rows, n_columns = self.shape
        total, root = np.zeros((n_columns, n_columns)), np.sqrt(weights)
        step = max(_BLOCK // max(n_columns, 1), 2048)
        for start in range(0, n_rows, step):
            block = self.values[start : start + step] * root[start : start + step, None]
            total += block.T @ block
        return total

    def cross(self, weights: Floats, columns: Ints) -> Floats:
        if self.products is not None and (weights == 1).all():
            return self.products[:, columns]
        return self.correlate(self.take(columns).dense() * weights[:, None])


@dataclass(frozen=True)
class LassoProblem:
    """A design with what ties it to the user's columns.

    Attributes
    ----------
    design : Design
        With `intercept`, its last column is ones.
    kept : int array
        For each other column, its position before constant and repeated ones were left out.
    scale : array
        What each was divided by.
    loads : array
        The penalty on each coefficient of `design` when the user's penalty is 1; 0 for the intercept
        and the covariates.
    """

    design: Design
    intercept: bool
    kept: Ints
    scale: Floats
    loads: Floats
    notes: tuple[str, ...]

    def with_intercept(self, columns: Ints) -> Ints:
        return np.append(columns, len(self.kept)) if self.intercept else columns

    def support(self, coef: Floats) -> Ints:
        """The selected columns and the covariates."""
        return np.flatnonzero(((coef != 0) | (self.loads == 0))[: len(self.kept)])

    def without_intercept(self) -> "LassoProblem":
        """The same centred columns, for a model that has no intercept."""
        design = self.design.take(np.arange(len(self.kept)))
        return replace(self, design=design, intercept=False, loads=self.loads[: len(self.kept)])


def prepare(
    values: Any, names: Sequence[str], intercept: bool, standardize: bool, free: Bools | None = None
) -> LassoProblem:
    """Centre and scale a dense or CSC matrix, and leave out its constant and repeated columns.

    The `free` ones get no penalty.
    """
    n_columns = values.shape[1]
    dense = isinstance(values, np.ndarray)
    low, high = (end if dense else end.toarray().ravel() for end in (values.min(0), values.max(0)))
    peak = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)
    low, high = low / peak, high / peak
    constant = high - low <= 1e-14 if intercept else (low == 0) & (high == 0)
    design, spread, mean = (_scale_dense if dense else _scale_sparse)(values, peak, constant, intercept)
    variance = spread**2 if intercept else spread**2 - mean**2
    two_valued = variance >= (mean - low) * (high - mean) * (1 - 1e-9)
    loads = np.ones(n_columns) if standardize else 1 / (spread * peak)
    loads = loads if free is None else np.where(free, 0.0, loads)
    kept, loads, notes = screen(design, names, loads, constant, two_valued)
    if len(kept) < n_columns:
        design = design.take(np.append(kept, n_columns) if intercept else kept)
    return LassoProblem(
        design, intercept, kept, (spread * peak)[kept], np.pad(loads, (0, int(intercept))), notes
    )


def _scale_dense(
    values: Floats, peak: Floats, constant: Bools, intercept: bool
) -> tuple[Matrix, Floats, Floats]:
    whole = np.empty((len(values), len(peak) + intercept), order="F" if values.flags.f_contiguous else "C")
    whole[:, len(peak) :] = 1.0
    body = whole[:, : len(peak)]
    # A distant origin is removed before any rounding, and `peak` keeps the squares within range.
    origin = values[0] if intercept else np.zeros(len(peak))
    np.subtract(values, origin, out=body)
    body /= peak
    mean = body.mean(0)
    if intercept:
        body -= mean
    spread = np.where(constant, 1.0, np.sqrt(np.einsum("ij,ij->j", body, body) / len(body)))
    body /= spread
    return Matrix(whole), spread, mean + origin / peak


def _scale_sparse(
    values: Any, peak: Floats, constant: Bools, intercept: bool
) -> tuple[Matrix, Floats, Floats]:
    from scipy import sparse

    # Only a column without zeros can lie far from its origin, and moving that one stores nothing more.
    body, origin = values.copy(), np.zeros(len(peak))
    body.sum_duplicates()
    if intercept:
        counts = np.diff(body.indptr)
        full = counts == body.shape[0]
        origin[full] = body.data[body.indptr[:-1][full]]
        body.data -= np.repeat(origin, counts)
    body = body @ sparse.diags_array(1 / peak)
    mean = body.mean(0)
    shift = mean * intercept
    spread = np.sqrt(np.where(constant, 1.0, body.multiply(body).mean(0) - shift**2))
    parts = [body @ sparse.diags_array(1 / spread), *[np.ones((body.shape[0], 1))] * intercept]
    whole = sparse.hstack(list(map(sparse.csc_array, parts)), format="csc")
    return Matrix(whole, np.pad(shift / spread, (0, int(intercept)))), spread, mean + origin / peak


def screen(
    design: Design, names: Sequence[str], loads: Floats, constant: Bools, may_tie: Bools
) -> tuple[Ints, Floats, tuple[str, ...]]:
    """The columns that are neither constant nor multiples of another, their loads, and notes on the rest."""
    n_rows = design.shape[0]
    if constant.all():
        raise InputError("Every predictor is constant, so there is nothing to select; give one that varies.")
    probe = np.random.default_rng(0).standard_normal(n_rows)
    marks = np.abs(design.correlate(probe - probe.mean()))[: len(loads)] / np.sqrt(n_rows)
    varying = np.flatnonzero(~constant)
    varying = varying[np.argsort(marks[varying], kind="stable")]
    close = np.diff(marks[varying], prepend=-1.0) < 1e-7
    starts = np.append(np.flatnonzero(~close), len(varying))
    copies: dict[int, int] = {}
    for group in np.flatnonzero(np.diff(starts) > 1):
        # Of proportional columns the lasso takes the one with the lightest load.
        members = np.sort(varying[starts[group] : starts[group + 1]])
        members = members[np.argsort(loads[members].astype(np.float32), kind="stable")]
        while len(members) > 1:
            first = design.take(members[:1]).predict(np.ones(1))
            same = np.abs(design.take(members[1:]).correlate(first / (first @ first))) > 1 - 1e-13
            copies |= dict.fromkeys(members[1:][same].tolist(), members[0])
            members = members[1:][~same]
    kept = np.setdiff1d(varying, list(copies))
    notes = []
    if constant.any():
        notes.append(
            f"Left out as constant: {listing([names[j] for j in np.flatnonzero(constant).tolist()])}."
        )
    if copies:
        pairs = [f"{names[copy]} (as {names[original]})" for copy, original in sorted(copies.items())]
        notes.append(f"Left out because they repeat another column, up to units: {listing(pairs)}.")
    return kept, (loads * (1 + _TIE_BREAK * may_tie * marks / (1 + marks)))[kept], tuple(notes)
