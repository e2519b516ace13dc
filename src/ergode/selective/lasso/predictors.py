"""From arrays, data frames and mappings to a matrix of numbers with names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergode.core.errors import InputError
from ergode.core.summary import counted, listing, printable
from ergode.core.types import Ints

MOST_CELLS = 200_000_000
MOST_LEVELS = 1000
_NOTHING = {"nan", "<NA>", "NaT"}


@dataclass(frozen=True)
class Predictors:
    """Numeric columns, dense or CSC. A factor has one for each level but its commonest.

    `sources` holds, for each, the position of the user's column that it came from, and `factors` the names
    of those that are factors, by position.
    """

    values: Any
    names: tuple[str, ...]
    sources: Ints
    notes: tuple[str, ...] = ()
    factors: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Factor:
    """Marks a column in a mapping as categories, even if they look like numbers."""

    labels: Any


@dataclass(frozen=True)
class Measurement:
    """Marks a column in a mapping, or a `Factor`, as a predictor even if it looks like an id."""

    values: Any


@dataclass(frozen=True)
class Aside:
    """Marks a column in a mapping as no predictor. It may still show how the rows depend on one another."""

    values: Any


class NamedColumn(NamedTuple):
    """`factor`, `measured` and `aside` say what the user declared it to be."""

    name: str
    values: NDArray[Any]
    factor: bool = False
    measured: bool = False
    aside: bool = False


def read_predictors(X: Any, what: str = "X") -> Predictors:
    if hasattr(X, "tocsc"):
        from scipy.sparse import csc_array

        values = csc_array(X, dtype=float)
        _check_cells(values.nnz, what)
    elif (columns := named_columns(X, what)) is not None:
        return expand(columns, what)
    else:
        values = as_array(X, what)
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2:
            raise InputError(f"{what} must be a table with a row for each case; its shape is {values.shape}.")
        _check_cells(values.size, what)
        if values.dtype.kind not in "biuf":
            return expand([NamedColumn(f"x{j}", column) for j, column in enumerate(values.T)], what)
        values = values.astype(float, copy=False)
    names = tuple(f"x{j}" for j in range(values.shape[1]))
    return _checked(Predictors(values, names, np.arange(len(names))), what)


def as_array(values: Any, what: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise InputError(f"{what} has masked values, which are missing; remove those rows or fill them.")
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {what} differ in length; give each the same columns.") from None


def _check_cells(n_cells: int, what: str) -> None:
    if n_cells > MOST_CELLS:
        raise InputError(f"{what} has {n_cells:,} cells and the limit is {MOST_CELLS:,}; use fewer rows.")


def _checked(predictors: Predictors, what: str) -> Predictors:
    values = predictors.values
    if values.shape[0] < 2 or values.shape[1] < 1:
        raise InputError(f"{what} needs at least 2 rows and a usable column; it has shape {values.shape}.")
    dense = isinstance(values, np.ndarray)
    if not np.isfinite(values if dense else values.data).all():
        if dense:
            rows, columns = np.nonzero(~np.isfinite(values))
        else:
            cells = values.tocoo()
            rows, columns = (index[~np.isfinite(cells.data)] for index in (cells.row, cells.col))
        raise missing_error(
            f"Column {printable(predictors.names[columns[0]], 80)!r}", rows[columns == columns[0]]
        )
    return predictors


def missing_error(subject: str, rows: Ints) -> InputError:
    return InputError(
        f"{subject} has {counted(len(rows), 'missing or infinite value')}, the first in row "
        f"{rows[0]} (from 0); remove those rows or fill them."
    )


def named_columns(X: Any, what: str) -> list[NamedColumn] | None:
    """The columns of a mapping or a data frame; None for a plain array."""
    if isinstance(X, Mapping):
        columns = []
        for name, column in X.items():
            measured, aside = isinstance(column, Measurement), isinstance(column, Aside)
            inner = column.values if measured or aside else column
            values = as_array(inner.labels if (factor := isinstance(inner, Factor)) else inner, what)
            columns.append(NamedColumn(str(name), values, factor, measured, aside))
        if len({column.values.shape for column in columns}) != 1 or columns[0].values.ndim != 1:
            raise InputError(f"{what} needs one or more columns, all of the same length.")
        return columns
    if not hasattr(type(X), "columns"):
        return None
    import narwhals

    try:
        frame = narwhals.from_native(X)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be an array or a data frame with distinct column names.") from None
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return [
        NamedColumn(
            str(series.name), series.to_numpy(), series.dtype in (narwhals.Categorical, narwhals.Enum)
        )
        for series in frame.iter_columns()
    ]


def _is_missing(cell: Any) -> bool:
    # The spelling covers pandas' NA, which refuses to be compared.
    return cell is None or (not str(cell).strip() if isinstance(cell, str) else str(cell) in _NOTHING)


def numbers_or_texts(column: NDArray[Any], subject: str, factor: bool = False) -> NDArray[Any]:
    """A column as floats if it holds numbers, and otherwise as text."""
    if column.dtype.kind in "biuf" and not factor:
        return column.astype(float, copy=False)
    if column.dtype.kind in "cmM":
        raise InputError(f"{subject} holds dates, durations or complex numbers; convert it to plain numbers.")
    cells = column.tolist()
    if missing := [row for row, cell in enumerate(cells) if _is_missing(cell)]:
        raise missing_error(subject, np.array(missing))
    if not factor:
        try:
            # Text that spells numbers is a factor only beside other text.
            return np.array(cells, dtype=float)
        except (TypeError, ValueError):
            odd = [cell for cell in cells if not isinstance(cell, Real)]
            if len(odd) < len(cells):
                raise InputError(
                    f"{subject} mixes numbers with {printable(odd[0], 40)!r}; mend it, or use all text."
                ) from None
    return np.array(list(map(str, cells)), dtype=object)


def factor_levels(texts: NDArray[Any]) -> tuple[list[str], Ints]:
    levels = sorted(set(texts))
    code = {level: place for place, level in enumerate(levels)}
    return levels, np.fromiter(map(code.__getitem__, texts), np.intp, len(texts))


def expand(
    columns: list[NamedColumn], what: str, skip: Collection[int] = (), every_level: bool = False
) -> Predictors:
    """All columns but those at the positions `skip`. With `every_level`, factors keep their commonest."""
    n_rows = len(columns[0].values) if columns else 0
    parts: list[NDArray[Any]] = []
    names: list[str] = []
    sources, baselines, labels, factors = [], [], [], {}
    for source, (name, column, factor, _, aside) in enumerate(columns):
        if aside or source in skip:
            continue
        cells = numbers_or_texts(column, f"Column {printable(name, 80)!r}", factor)
        if cells.dtype != object:
            new = {name: cells}
        else:
            levels, codes = factor_levels(cells)
            if len(levels) > min(max(n_rows / 2, 2), MOST_LEVELS):
                labels.append(name)
                continue
            _check_cells(n_rows * (len(parts) + len(levels)), f"With its factors, {what}")
            base = int(np.bincount(codes, minlength=1).argmax())
            new = {
                f"{name}={level}": codes == k for k, level in enumerate(levels) if every_level or k != base
            }
            baselines += [f"{name}={levels[base]}"] if new and not every_level else []
            factors[source] = name
            new = new or {name: np.zeros(n_rows)}
        parts += new.values()
        names += new
        sources += [source] * len(new)
    _check_cells(n_rows * len(parts), what)
    notes = []
    if baselines:
        notes.append(
            f"A level of a factor is compared with the levels that were not selected, among them always the "
            f"commonest: {listing(baselines)}."
        )
    if labels:
        notes.append(f"Left out as labels, with too many different texts for a factor: {listing(labels)}.")
    values = np.array(parts, dtype=float).reshape(len(parts), n_rows).T
    return _checked(Predictors(values, tuple(names), np.array(sources), tuple(notes), factors), what)
