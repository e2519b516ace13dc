"""The design of a regression from a table: its inputs, coded factors and response, in complete rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.lookup import column_label, column_name, find_column
from ergode.core.columns.measurements import SERIES_TIME, Measurements, compact_dates, levels, usable_columns
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import counted, listing
from ergode.core.types import Floats


@dataclass(frozen=True, eq=False)
class Points:
    """Complete rows. An input that is `dated` counts days from 1970."""

    x: Floats
    y: Floats
    inputs: list[str]
    response: str
    dated: list[bool]
    n_dropped: int
    notes: tuple[str, ...] = ()
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    """For each factor, and for a response of two outcomes, the words that its values count from 0."""
    others: Mapping[str, Floats] = field(default_factory=dict)
    """The columns of weights, exposure and time, where they were asked for."""

    def as_written(self) -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
        """The inputs by name and the response, with words for codes."""
        columns = {
            name: np.array(self.labels[name], object)[values.astype(int)] if name in self.labels else values
            for name, values in zip((*self.inputs, self.response), (*self.x.T, self.y), strict=True)
        }
        return {name: columns[name] for name in self.inputs}, columns[self.response]


def read_points(
    table: Measurements,
    inputs: Sequence[str],
    response: str | None,
    factors: Sequence[str] = (),
    **roles: str | None,
) -> Points:
    """Unasked, columns named x and y are taken, or else the only two: a time, or the first, is the input.

    Inputs that hold words are factors, as are the further inputs in `factors`. `roles` may name the
    columns of `weights`, `exposure` and `time`.
    """
    coded = [find_column(table, name, "factor") for name in factors]
    others = {role: find_column(table, name, role) for role, name in roles.items() if name is not None}
    xs = [find_column(table, name, "x") for name in inputs]
    y = None if response is None else find_column(table, response, "y")
    free = [i for i in usable_columns(table) if i not in (*xs, y, *coded, *others.values())]
    timely = [i for i in free if table.kind(i) == "date" or i in table.named(SERIES_TIME, free)]
    if not xs and y is None and len(free) == 2 and len(timely) == 1:
        free.remove((xs := timely)[0])
    if y is None and (named := table.named({"y"}, free)):
        free.remove(y := named[0])
    if not xs and (named := table.named({"x"}, free)):
        free.remove((xs := named[:1])[0])
    if len(free) == (not xs) + (y is None):
        free.sort(key=lambda i: i not in timely)
        xs, y = xs or free[:1], free[-1] if y is None else y
    xs += [i for i in dict.fromkeys(coded) if i not in xs]
    both = f"{spell_options('x')} and {spell_options('y')}"
    if not xs or y is None:
        table.require_rows()
        hint = f"; for one series, use {spell_options(steps=10)}" if len(free) == 1 else ""
        raise InputError(f"Say which columns of {table.name} to fit, with {both} ({table.preview()}){hint}.")
    if len({*xs, y}) <= len(xs):
        raise InputError(f"{both} name one column twice; give each column once.")
    used = [*xs, y, *others.values()]
    if len({*used}) < len(used) - (others.get("time") in xs):
        raise InputError("One column is named twice; give each column one role.")
    notes = list(table.notes)
    read = [
        _labels(table, i, notes, 3) if i in coded or table.kind(i) == "text" else _measures(table, i)
        for i in xs
    ]
    read.append(_outcomes(table, y, notes) if table.kind(y) == "text" else _Column(table.finite(y)))
    for role, i in others.items():
        read.append(_measures(table, i) if role == "time" else _Column(table.finite(i)))
        if role != "time":
            table.refuse(i, read[-1].values < 0, "negative")
    matrix = np.column_stack([column.values for column in read])
    missing, d = np.isnan(matrix), len(xs)
    kept = matrix[~missing.any(1)]
    names = [column_name(table.names, i) for i in (*xs, y)]
    return Points(
        kept[:, :d],
        kept[:, d],
        names[:-1],
        names[-1],
        [column.dated for column in read[:d]],
        int(np.count_nonzero(missing.any(1) & ~missing.all(1))),
        tuple(notes),
        {name: column.labels for name, column in zip(names, read, strict=False) if column.labels is not None},
        dict(zip(others, kept[:, d + 1 :].T, strict=True)),
    )


class _Column(NamedTuple):
    values: Floats
    dated: bool = False
    labels: list[str] | None = None


def _measures(table: Measurements, column: int) -> _Column:
    dated = table.kind(column) == "date"
    values = (
        table.times(column, allow_missing=True)
        if dated
        else compact_dates(table, column, table.finite(column))
    )
    if values.dtype.kind != "M":
        return _Column(values)
    return _Column((values - np.datetime64("1970")) / np.timedelta64(1, "D"), True)


def _labels(table: Measurements, column: int, notes: list[str], shortest: int) -> _Column:
    labels, codes, merged = levels(table, column, shortest)
    if merged:
        notes.append(
            f"In {column_label(table.names, column)}, words that differ only in letter case are one level."
        )
    return _Column(np.where(codes < 0, np.nan, codes), labels=labels)


def _outcomes(table: Measurements, column: int, notes: list[str]) -> _Column:
    found = _labels(table, column, notes, 1)
    if len(labels := found.labels or []) != 2:
        raise InputError(
            f"In {table.name}, {column_label(table.names, column)} holds {counted(len(labels), 'word')} "
            f"({listing(labels, 4)}); a response is numbers, or two outcomes."
        )
    return found
