"""What each column of X is for: a candidate, a covariate, a cluster, a time, a status or a mere id."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.factorize import factorize
from ergode.core.columns.lookup import TIME, bare_name
from ergode.core.columns.times import as_times, is_missing
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import listing, printable
from ergode.core.types import Bools, Floats, Ints
from ergode.selective.lasso.identifiers import FEWEST_GROUPS, is_group_id, is_row_id, names_a_unit
from ergode.selective.lasso.predictors import (
    NamedColumn,
    Predictors,
    as_array,
    expand,
    missing_error,
    named_columns,
    read_predictors,
)
from ergode.selective.lasso.survival import find_status, read_events
from ergode.selective.rows.grouping import Grouping, groupings


@dataclass(frozen=True)
class Layout:
    """The predictors, with `free` marking the covariates, and the columns that describe the rows.

    Without known `groups`, the data may still show that one of the `possible` groupings gives clusters.
    """

    predictors: Predictors
    free: Bools
    groups: Ints | None = None
    cluster: str = ""
    times: Floats | None = None
    clock: str = ""
    events: Floats | None = None
    possible: Sequence[Grouping] = ()


def read_layout(
    X: Any,
    covariates: Any = None,
    cluster: Any = None,
    time: Any = None,
    event: Any = None,
    *,
    duration: str = "",
    find_dependence: bool = False,
) -> Layout:
    """`cluster`, `time` and `event` are arrays or the names of columns.

    `duration` is the response's name, if a status column may be looked for.
    """
    columns = named_columns(X, "X")
    plain = read_predictors(X) if columns is None else None
    columns = columns or []
    n_rows = len(columns[0].values) if plain is None else plain.values.shape[0]
    names = [column.name for column in columns]
    if plain is not None:
        names = [f"x{j}" for j in range(plain.sources.max() + 1)]
    if covariates is None or isinstance(covariates, str | Integral):
        covariates = [] if covariates is None else [covariates]
    forced = {_position(names, column, "covariates") for column in covariates}
    skip: set[int] = set()
    notes: list[str] = []

    def role(given: Any, option: str) -> tuple[NDArray[Any], str]:
        if isinstance(given, str):
            skip.add(place := _position([column.name for column in columns], given, option))
            return columns[place].values, names[place]
        if (values := as_array(given, option)).shape != (n_rows,):
            raise InputError(
                f"{option} needs one value for each of the {n_rows:,} rows; its shape is {values.shape}."
            )
        return values, ""

    events = None
    if event is None and duration:
        event = find_status(duration, {c.name: c.values for j, c in enumerate(columns) if j not in forced})
    if event is not None:
        value = None
        if isinstance(event, str) and event not in names and "=" in event:
            event, _, value = event.rpartition("=")
        events, note = read_events(*role(event, "event"), value)
        notes.append(note)
    grouping = None if cluster is None else role(cluster, "cluster")
    timing = None if time is None else role(time, "time")
    open_to_doubt = [j for j, column in enumerate(columns) if j not in skip | forced]
    dates, ids, units = _not_predictors(columns, open_to_doubt, bool(forced))
    possible: list[Grouping] = []
    if find_dependence:
        # Every column may tell of the rows, whether it is a candidate, a covariate or neither.
        others = [j for j in range(len(columns)) if j not in skip]
        clocks = dates or [j for j in others if _counts_time(columns[j])]
        stamps = timing[0] if timing else columns[clocks[0]].values if clocks else None
        if grouping is None:
            others = [j for j in others if j not in clocks + ids]
            wanted = {j for j in others if j in forced or columns[j].measured}
            if (unit := _unit(columns, others, units, wanted, stamps)) is None:
                possible = groupings({j: columns[j] for j in others})
            else:
                labels = columns[unit].values
                grouping = factorize([labels])[1][0] if columns[unit].aside else labels, names[unit]
                skip |= {unit} - wanted
                notes.append(
                    f"{printable(names[unit], 80)} seems to say whose row each is, so it gives the clusters"
                    f"{' and is no predictor' * (unit not in wanted)}; "
                    f"{spell_options(errors='independent')} takes the rows as independent."
                )
        if (
            timing is None
            and stamps is not None
            and (dates or grouping or len(np.unique(stamps)) >= 0.8 * n_rows)
        ):
            with suppress(InputError):
                timing = as_times(stamps, "time"), names[clocks[0]]
    for reason, places in (("dates", dates), ("ids", [j for j in ids + units if j not in skip])):
        if places := [j for j in places if not columns[j].aside]:
            notes.append(f"Left out as {reason}: {listing([names[j] for j in places])}.")
    predictors = plain or expand(columns, "X", (skip | {*dates, *ids, *units}) - forced)
    layout = Layout(
        replace(predictors, notes=(*notes, *predictors.notes)),
        np.isin(predictors.sources, list(forced)),
        events=events,
        possible=possible,
    )
    if grouping is not None:
        layout = replace(layout, groups=_groups(grouping[0]), cluster=grouping[1])
    if timing is not None:
        times = np.unique(as_times(timing[0], "time"), return_inverse=True)[1].astype(float)
        layout = replace(layout, times=times, clock=printable(timing[1] or "time", 80))
    return layout


def _not_predictors(
    columns: list[NamedColumn], among: list[int], any_other: bool
) -> tuple[list[int], list[int], list[int]]:
    """The positions of dates, of ids of rows and of ids of groups. The only predictor is meant as one."""
    dates = [j for j in among if _holds_dates(columns[j].values)]
    unmarked = [j for j in among if j not in dates and not columns[j].measured]
    ids = [j for j in unmarked if not columns[j].factor and _is_row_id(columns[j], j == 0)]
    units = [j for j in unmarked if j not in ids and is_group_id(*columns[j][:3])]
    if any_other or {j for j in among if not columns[j].aside} - {*dates, *ids, *units}:
        return dates, ids, units
    return dates, [], [j for j in units if columns[j].aside]


def _unit(
    columns: list[NamedColumn],
    among: list[int],
    units: list[int],
    wanted: set[int],
    stamps: NDArray[Any] | None,
) -> int | None:
    """The column that says whose row each is: the coarsest of the ids of groups, or the unit of a panel.

    One that is `wanted` as a predictor counts only beside others, since clusters leave its levels no test.
    """
    if sum(not columns[j].aside for j in among) < 2:
        among = [j for j in among if j not in wanted]
    named = [
        j for j in among if j in wanted and names_a_unit(columns[j].name) and is_group_id(*columns[j][:3])
    ]
    if units or named:
        return min(units + named, key=lambda j: len(set(columns[j].values.tolist())))
    return None if stamps is None else _panel_unit(columns, sorted(among, key=wanted.__contains__), stamps)


def _position(names: Sequence[str], column: Any, option: str) -> int:
    if isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) < len(names):
        return int(column)
    if isinstance(column, str) and column in names:
        return names.index(column)
    known = f"its columns are {listing(names)}" if names else "it has no names"
    raise InputError(f"{option} names {column!r:.60}, which is no column of X; {known}.")


def _groups(labels: NDArray[Any]) -> Ints:
    distinct, (codes,) = factorize([labels])
    if (gaps := np.array([is_missing(label) for label in distinct.tolist()])[codes]).any():
        raise missing_error("cluster", np.flatnonzero(gaps))
    if len(distinct) < 3:
        raise InputError(
            f"There are {len(distinct)} clusters, too few to measure how clusters vary; name their column in "
            f"{spell_options('covariates')} instead."
        )
    return codes


def _is_row_id(column: NamedColumn, first: bool) -> bool:
    values = column.values
    return values.dtype.kind in "iuf" and is_row_id(column.name, values.astype(float, copy=False), first)


def _holds_dates(values: NDArray[Any]) -> bool:
    """Datetimes, or ISO 8601 dates that are too many for the levels of a factor."""
    if values.dtype.kind not in "OUT" or not len(values):
        return values.dtype.kind == "M"
    if not re.match(r"\d{4}-\d\d-\d\d", str(values[0])):
        return False
    return not isinstance(values[0], str) or len(set(values.tolist())) > 2 * FEWEST_GROUPS


def _counts_time(column: NamedColumn) -> bool:
    """Whether numbers give the time of a row. A column called time that is not on a grid is a duration."""
    if column.values.dtype.kind not in "iuf" or (name := bare_name(column.name)) not in TIME:
        return False
    steps = np.diff(np.unique(column.values))
    return name not in ("time", "t") or (
        len(steps) > 0 and bool(np.isclose(steps, steps[0], 1e-2).mean() > 0.5)
    )


def _panel_unit(columns: list[NamedColumn], candidates: list[int], stamps: NDArray[Any]) -> int | None:
    """The first column whose values, with the times, make a grid that is mostly filled, once in each cell."""
    moments, (when,) = factorize([stamps])
    if not 2 <= len(moments) <= len(stamps) / FEWEST_GROUPS * 2:
        return None
    for j in candidates:
        values = columns[j].values
        if values.dtype.kind == "f" and (values != np.floor(values))[np.isfinite(values)].any():
            continue
        units, (who,) = factorize([values])
        filled = len(units) >= FEWEST_GROUPS and len(stamps) > 0.6 * len(units) * len(moments)
        if filled and len(np.unique(who.astype(np.int64) * len(moments) + when)) == len(stamps):
            return j
    return None
