"""The columns that make a series or paths: the values, their times, and what tells the paths apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.calendar import days_without_year, join_calendar
from ergode.core.columns.lookup import bare_name, column_label, column_name, find_column, usual_names
from ergode.core.columns.measurements import SERIES_TIME, Measurements, compact_dates, usable_columns
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Floats, Ints

_PATH = usual_names("path trajectory track trial run replicate particle subject series", "id no") | {"id"}
_AGE = re.compile(r"(?<![a-z])(k?y?r?bp|b2k|ago|before.present|ka|kyr)(?![a-z])", re.IGNORECASE)


class SeveralPathsError(InputError):
    """The rows may hold several paths, and nothing says which row belongs to which."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Values of shape (n_times, n_coordinates) for each path, with NaN where they are missing."""

    values: list[Floats]
    times: list[NDArray[Any]] | None
    names: list[str]
    time: str | None
    backwards: bool
    """Whether the file's times were ages, and so have had their sign changed."""
    rows: Sequence[Ints]
    """Each path's rows of the table."""
    notes: tuple[str, ...] = ()


def read_paths(
    table: Measurements,
    values: Sequence[str],
    time: str | None,
    path: list[str] | None,
    backwards: bool | None,
    *,
    option: str,
    most: int,
) -> Paths:
    """Up to `most` columns of values, which `option` names. Rows are sorted by their times."""
    table.require_rows()
    chosen = [find_column(table, name, option) for name in values]
    clock = None if time is None else find_column(table, time, "time")
    groups = [find_column(table, name, "path") for name in path or ()]
    others = [i for i in range(len(table.names)) if i not in (*chosen, clock, *groups)]
    if not groups:
        timed = (
            clock is not None
            or any(table.kind(i) == "date" for i in others)
            or table.named(SERIES_TIME, others)
        )
        group = _find_path(table, others, bool(chosen or timed))
        groups = [] if group is None else [group]
    free = [i for i in usable_columns(table) if i in others and i not in groups]
    if clock is None and (clock := _find_time(table, free, len(free) + len(chosen) > 1)) is not None:
        free.remove(clock)
    times, joined = (None, []) if clock is None else _times(table, clock, [*chosen, *groups], time is None)
    clocks = table.named(SERIES_TIME, free) if clock is not None and len(free) > 1 else []
    chosen = chosen or [i for i in free if i not in (*joined, *clocks) and table.kind(i) == "number"]
    if not 1 <= len(chosen) <= most:
        raise InputError(
            f"Say which column of {table.name} holds the values, with {spell_options(option)} "
            f"({table.preview()})" + (f"; a path may have up to {most} coordinates." if most > 1 else ".")
        )
    if len({*chosen, clock, *groups}) <= len(chosen) + len(groups):
        raise InputError("One column is named twice; give each column one role.")
    matrix = np.column_stack([table.finite(i) for i in chosen])
    if backwards is None:
        backwards = clock is not None and bool(_AGE.search(table.names[clock]))
    if backwards and times is not None:
        if times.dtype.kind == "M":
            raise InputError(
                f"Dates cannot run backwards; leave out {spell_options('backwards')}, since rows are sorted."
            )
        times = -times
    rows = np.arange(len(matrix))[:: -1 if backwards and times is None else 1]
    if times is not None and clock is not None:
        table.refuse(clock, np.isnan(times) & ~np.isnan(matrix).all(1), "empty")
        rows = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    parts = [rows]
    if groups:
        codes = np.array([table.texts(group)[1][rows] for group in groups])
        order = np.lexsort(codes[::-1])
        parts = np.split(rows[order], np.flatnonzero(np.diff(codes[:, order]).any(0)) + 1)
    if times is not None and clock is not None:
        for part in parts:
            _check_repeats(table, times[part][~np.isnan(matrix[part]).all(1)], clock, backwards)
    return Paths(
        [matrix[part] for part in parts],
        [times[part] for part in parts] if times is not None else None,
        [column_name(table.names, i) for i in chosen],
        None if clock is None else column_name(table.names, clock),
        backwards,
        parts,
        table.notes,
    )


def _find_path(table: Measurements, columns: Sequence[int], sure: bool) -> int | None:
    """Repeated labels with a usual name, or text in unbroken runs. Unless `sure`, other text is refused."""
    named = table.named(_PATH, columns)
    for column in named + [i for i in columns if table.kind(i) == "text" and not table.is_clock(i)]:
        labels, codes = table.texts(column)
        if 1 < len(labels) <= table.n_rows / 2:
            if column in named or np.count_nonzero(np.diff(codes)) < len(labels) <= table.n_rows / 20:
                return column
            if not sure:
                raise SeveralPathsError(
                    f"In {table.name}, {column_label(table.names, column)} may tell several paths apart; "
                    f"name it with {spell_options('path')}, or if it does not, name the column of values."
                )
    return None


def _find_time(table: Measurements, free: Sequence[int], has_company: bool) -> int | None:
    """Dates, a usual name, or a first column that only rises or falls, or is evenly spaced once sorted."""
    dates = [i for i in free if table.kind(i) == "date"]
    if len(dates) > 1:
        raise InputError(
            f"{table.name} has several columns of dates; name the time with {spell_options('time')}."
        )
    if not has_company:
        return None
    if named := dates or table.named(SERIES_TIME, free) or [i for i in free if _AGE.search(table.names[i])]:
        # The year is joined with its month and day, and a true time goes before a count of frames.
        start = {i: bare_name(table.names[i])[:4] for i in named}
        return min(named, key=lambda i: (start[i] != "year", start[i] in ("fram", "step")))
    for column in free[:1]:
        values = table.numbers(column)
        values = values[np.isfinite(values)]
        steps, spaces = np.diff(values), np.diff(np.sort(values))
        if len(steps) and (
            (steps >= 0).all() or (steps <= 0).all() or np.allclose(spaces / (spaces[0] or np.inf), 1)
        ):
            return column
    return None


def _times(
    table: Measurements, column: int, taken: Sequence[int | None], join: bool
) -> tuple[NDArray[Any], list[int]]:
    """With `join`, together with a time of day, or a month and a day, from other columns."""
    others = [i for i in range(len(table.names)) if i != column and i not in taken]
    dated = table.kind(column) == "date"
    clock = next((i for i in others if dated and table.is_clock(i)), None)
    times = compact_dates(table, column, table.times(column, clock=clock, allow_missing=True))
    if not join or clock is not None:
        return times, [] if clock is None else [clock]
    parts = [i for name in ("month", "day") for i in table.named({name}, [column, *others])[:1]]
    numeric = column in parts and [table.kind(i) for i in parts] == ["number"] * 2
    if numeric and (days := days_without_year(*map(table.numbers, parts))) is not None:
        return days, [i for i in parts if i != column]
    return join_calendar(table, times, column, [i for i in taken if i is not None], "time")


def _check_repeats(table: Measurements, times: NDArray[Any], column: int, backwards: bool) -> None:
    if (repeated := times[1:] == times[:-1]).any():
        moment = times[repeated.argmax()]
        shown = str(-moment if backwards else moment).removesuffix("T00:00:00.000000")
        raise SeveralPathsError(
            f"In {table.name}, the time {shown} occurs twice in {column_label(table.names, column)}; remove "
            f"one of the rows, or name each column that tells the paths apart with {spell_options('path')}."
        )
