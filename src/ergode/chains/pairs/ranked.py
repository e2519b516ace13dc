"""A rank test's sample from a table: a series or its changes in time order, and what it is set against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.lookup import column_label, column_name, find_column
from ergode.core.columns.measurements import Measurements, levels
from ergode.core.columns.paths import SeveralPathsError, read_paths
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import counted, listing
from ergode.core.types import Bools, Floats


@dataclass(frozen=True, eq=False)
class Ranked:
    """Complete rows in time order. `columns` and `names` go by role, and `groups` marks the second label."""

    columns: dict[str, Floats]
    names: dict[str, str]
    times: NDArray[Any] | None
    covariates: Floats | None
    groups: Bools | None
    labels: tuple[str, ...]
    changes: bool
    notes: tuple[str, ...]


def read_ranked(
    table: Measurements,
    roles: Mapping[str, str | None],
    covariates: Sequence[str],
    groups: str | None,
    time: str | None,
    backwards: bool | None,
    changes: bool,
) -> Ranked:
    """`roles` gives each option's column, if any. Unasked, the "value" is the only one besides the time."""
    asked = [(role, name) for role, name in roles.items() if name] + [("covariate", c) for c in covariates]
    # So that a message names the option that is at fault.
    for role, name in [*asked, *[("groups", groups or "")] * bool(groups)]:
        find_column(table, name, role)
    values, divider = [name for _, name in asked], [groups] if groups else None
    try:
        paths = read_paths(table, values, time, divider, backwards, option="value", most=len(values) or 1)
    except SeveralPathsError as error:
        raise InputError(
            f"{str(error).rpartition(';')[0]}; name one series with {spell_options('value')} and its "
            f"distinct times with {spell_options('time')}, or compare two with {spell_options('groups')}."
        ) from None
    matrix, rows = np.concatenate(paths.values), np.concatenate(paths.rows)
    times = np.concatenate(paths.times) if paths.times else None
    order = (
        np.argsort(-rows if paths.backwards else rows) if times is None else np.argsort(times, kind="stable")
    )
    stacked = times is not None and len(np.unique(times)) < len(times)
    own = [role for role, name in roles.items() if name] or ["value"]
    if changes:
        ends = np.cumsum([len(part) for part in paths.values])[:-1]
        series = np.flatnonzero(np.isin(own, ("value", "against")))
        for run in np.split(np.arange(len(rows)), ends) if stacked else [order]:
            matrix[np.ix_(run, series)] = np.diff(matrix[np.ix_(run, series)], axis=0, prepend=np.nan)
    complete = ~np.isnan(matrix).any(1)
    names = dict(zip(own, paths.names, strict=False)) | ({"time": paths.time} if paths.time else {})
    names |= {role: f"changes of {names[role]}" for role in ("value", "against") if changes and role in names}
    if covariates:
        names["covariates"] = listing(paths.names[len(own) :])

    marks, labels = None, tuple[str, ...]()
    if groups:
        column = find_column(table, groups, "groups")
        names["groups"] = column_name(table.names, column)
        labels, marks, labelled = _two_labels(table, column, rows, complete)
        complete &= labelled
    elif len(paths.values) > 1 and (times is None or stacked):
        raise InputError(
            f"{table.name} seems to hold {len(paths.values):,} series under one another; keep the rows of "
            f"one, or compare two with {spell_options('groups')}."
        )
    order = order[complete[order]]
    if len(order) < 2:
        raise InputError(f"{table.name} has {counted(len(order), 'complete row')}; check the columns.")
    notes = paths.notes
    if n_dropped := len(rows) - len(order):
        notes += (f"Left out for a missing {'change' if changes else 'value'}: {counted(n_dropped, 'row')}.",)
    if paths.backwards:
        notes += ("The times were read as ages, so the series runs from the largest to the smallest.",)
    return Ranked(
        dict(zip(own, matrix[order].T, strict=False)),
        names,
        None if times is None else times[order],
        matrix[order, len(own) :] if covariates else None,
        None if marks is None else marks[order],
        labels,
        changes,
        notes,
    )


def _two_labels(
    table: Measurements, column: int, rows: NDArray[Any], used: Bools
) -> tuple[tuple[str, ...], Bools, Bools]:
    """The labels in sorted order, which `rows` have the second, and which have either."""
    if table.kind(column) == "number":
        values = table.finite(column)[rows]
        labelled = ~np.isnan(values)
    else:
        words, codes, _ = levels(table, column, 1)
        spelling = {word.casefold(): word for word in words}
        values = np.array([*(word.casefold() for word in words), ""])[codes[rows]]
        labelled = values != ""
    found = np.unique(values[labelled & used])
    labels = tuple(spelling[each] if isinstance(each, str) else f"{each:g}" for each in found.tolist())
    if len(labels) != 2:
        raise InputError(
            f"In {table.name}, {column_label(table.names, column)} has {counted(len(labels), 'label')} "
            f"({listing(labels, 4)}); give {spell_options('groups')} a column with two."
        )
    return labels, values == found[1], labelled
