"""The design of the lasso from a table: its candidates, factors and response, by listwise deletion."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.lookup import Column, column_name, find_column
from ergode.core.columns.measurements import Measurements, levels
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import listing
from ergode.selective.lasso.identifiers import is_row_id, names_a_unit
from ergode.selective.lasso.predictors import Aside, Factor, Measurement
from ergode.selective.lasso.survival import find_status, names_a_duration, names_a_status

_RESPONSES = "y", "response", "outcome", "target"
_IDS = "id", "node", "nodeid", "vertex", "name"
# Dates and groups are looked for among this many first columns, besides the candidates.
_SEARCHED = 200


@dataclass(frozen=True)
class Roles:
    """The user's choice of columns, each by name or by position from 1. Without `columns`, all are used.

    `event` may end in ``=VALUE``. Without it, a status column beside a time is looked for if
    `may_be_censored`.
    """

    columns: Sequence[Column] = ()
    exclude: Sequence[Column] = ()
    factors: Sequence[Column] = ()
    covariates: Sequence[Column] = ()
    cluster: Column | None = None
    time: Column | None = None
    event: Column | None = None
    may_be_censored: bool = False

    def named(self) -> list[Column | None]:
        return [*self.columns, *self.exclude, *self.factors, *self.covariates, self.cluster, self.time]


@dataclass(frozen=True)
class Cases:
    """The complete rows of a table. `key` is the response or the node ids, and `notes` say what was cut.

    `options` are those of `lasso_inference` that name columns of `predictors`, such as its cluster.
    """

    predictors: dict[str, NDArray[Any] | Factor | Measurement | Aside]
    key: NDArray[Any]
    key_name: str
    notes: tuple[str, ...]
    options: dict[str, Any] = field(default_factory=dict)


def read_design(table: Measurements, response: Column | None, roles: Roles) -> Cases:
    """A response and its predictors. Text columns are factors, and rows with a gap are left out."""
    table.require_rows()
    if response is not None:
        key = find_column(table, response, "response")
    elif len(found := table.named(_RESPONSES) or _survival_times(table, roles)) == 1:
        key = found[0]
    else:
        raise InputError(
            f"Say which column of {table.name} to explain, with {spell_options('response')} "
            f"({table.preview()})."
        )
    if (kind := table.kind(key)) in ("date", "empty"):
        problem = "holds dates" if kind == "date" else "is empty"
        raise InputError(
            f"The response {_name(table, key)!r} {problem}; give {spell_options('response')} another column."
        )
    roles, mark = _with_status(table, key, roles)
    cases = _cases(table, key, _values(table, key, kind), roles, _dates(table, roles), True)
    return replace(cases, options=cases.options | {"event": cases.options["event"] + mark}) if mark else cases


def _survival_times(table: Measurements, roles: Roles) -> list[int]:
    """The columns named like a time, if the table has a status."""
    censored = roles.event is not None or (roles.may_be_censored and any(map(names_a_status, table.names)))
    found = [i for i, name in enumerate(table.names) if names_a_duration(name) and not names_a_status(name)]
    return (table.named({"time"}) or found) if censored else []


def _with_status(table: Measurements, key: int, roles: Roles) -> tuple[Roles, str]:
    """The roles with the status as a plain column, and the ``=VALUE`` that went with it."""
    if isinstance(event := roles.event, str) and "=" in event and event not in table.names:
        column, _, value = event.rpartition("=")
        return replace(roles, event=column), f"={value}"
    if event is None and roles.may_be_censored and table.kind(key) == "number":
        places = {name: i for i, name in enumerate(table.names) if i != key and names_a_status(name)}
        columns = {name: _values(table, i, table.kind(i)) for name, i in places.items()}
        if status := find_status(
            table.names[key], {name: cells[~_gaps(cells)] for name, cells in columns.items()}
        ):
            return replace(roles, event=places[status] + 1), ""
    return roles, ""


def _dates(table: Measurements, roles: Roles) -> dict[int, NDArray[Any]]:
    """The first column of dates, unless the time was named."""
    if roles.time is None:
        for i in range(min(len(table.names), _SEARCHED)):
            with suppress(InputError):
                if table.kind(i) == "date":
                    return {i: table.times(i)}
    return {}


def _aside(table: Measurements, column: int, kept: NDArray[Any]) -> Aside | None:
    """A column that is no candidate, as far as it can tell of groups or years. Its faults cost no row."""
    if (kind := table.kind(column)) in ("date", "empty") or table.is_row_counter(column):
        return None
    if kind == "number":
        with suppress(InputError):
            return Aside(_values(table, column, kind)[kept])
    texts = _values(table, column, "text")[kept]
    return Aside(Factor(np.where(_gaps(texts), "", texts)))


def read_attributes(table: Measurements, node_id: Column | None, roles: Roles) -> tuple[Cases, NDArray[Any]]:
    """The complete rows of a table with a row for each node, and the ids of all its rows as text."""
    if node_id is not None:
        key = find_column(table, node_id, "node_id")
    else:
        key = next((i for word in _IDS for i in table.named({word})), 0)
    distinct, (codes,) = table.codes(key)
    ids = id_texts(distinct)[codes]
    if (commonest := Counter(ids).most_common(1)) and commonest[0][1] > 1:
        raise InputError(
            f"{table.name} repeats the node {commonest[0][0]!r:.60}; "
            f"keep one, or name the column of ids with {spell_options('node_id')}."
        )
    return _cases(table, key, ids, roles, {}, False), ids


def id_texts(ids: NDArray[Any]) -> NDArray[Any]:
    """Ids as text that can be compared across files, one of which may write 7 as 7.0."""
    return np.array([re.sub(r"^(-?\d+)\.0$", r"\1", str(node)) for node in ids.tolist()], object)


def _name(table: Measurements, column: int) -> str:
    name = column_name(table.names, column)
    return f"{name} (column {column + 1})" if table.names.count(name) > 1 else name


def _values(table: Measurements, column: int, kind: str) -> NDArray[Any]:
    """Floats, or the levels of a factor with None where it is empty."""
    if kind == "number":
        return table.matrix([column])[:, 0]
    labels, codes, _ = levels(table, column)
    return np.array([*labels, None], object)[codes]


def _cases(
    table: Measurements,
    key: int,
    key_values: NDArray[Any],
    roles: Roles,
    beside: dict[int, NDArray[Any]],
    with_others: bool,
) -> Cases:
    """`beside` holds columns that go with the predictors, to describe the rows.

    `with_others` adds those that are no candidates too, each as an `Aside`.
    """
    asked, excluded, factors, covariates = (
        {find_column(table, column, option) for column in getattr(roles, option)}
        for option in ("columns", "exclude", "factors", "covariates")
    )
    special = {
        option: find_column(table, column, option)
        for option in ("cluster", "time", "event")
        if (column := getattr(roles, option)) is not None
    }
    if key in {*covariates, *special.values()}:
        raise InputError(
            f"{_name(table, key)!r} is the response, and cannot have another role; name another column."
        )
    meant = (asked | factors) - excluded | covariates
    for option, i in special.items():
        kind = "text" if i in factors or table.kind(i) != "number" else "number"
        beside[i] = table.times(i, allow_missing=True) if option == "time" else _values(table, i, kind)
    candidates = meant if asked else set(range(len(table.names))) - excluded | covariates
    columns: dict[int, NDArray[Any]] = {}
    left_out: dict[str, list[str]] = {}
    for i in sorted(candidates - {key, *beside}):
        if table.is_row_counter(i):
            continue
        kind = "text" if i in factors else table.kind(i)
        if (reason := {"date": "dates", "empty": "empty"}.get(kind)) is None:
            values = _values(table, i, kind)
            known = values[~_gaps(values)]
            if kind == "number":
                reason = "ids" if i not in meant and is_row_id(table.names[i], known, i == 0) else None
            elif len(set(known)) > max(len(known) / 2, 2):
                reason = "labels, with too many different texts for a factor"
        if reason is None:
            columns[i] = values
        else:
            left_out.setdefault(reason, []).append(_name(table, i))
    if not columns:
        cut = "".join(f"; left out as {reason}: {listing(names)}" for reason, names in left_out.items())
        raise InputError(
            f"{table.name} has no column that can serve as a predictor ({table.preview()}{cut}); name some "
            f"with {spell_options('columns')}."
        )
    notes = [
        *table.notes,
        *(f"Left out as {reason}: {listing(names)}." for reason, names in left_out.items()),
    ]
    columns, key_name = dict(sorted((columns | beside).items())), _name(table, key)
    kept = _complete_rows(
        {_name(table, i): cells for i, cells in columns.items()} | {key_name: key_values}, table.name, notes
    )
    predictors: dict[str, NDArray[Any] | Factor | Measurement | Aside] = {}
    others = {i for i, name in enumerate(table.names) if i < _SEARCHED or names_a_unit(name)} - {key}
    others = others if with_others else set()
    for i in sorted({*columns, *others}):
        if (cells := columns.get(i)) is not None:
            marked = Factor(cells[kept]) if cells.dtype == object else cells[kept]
            predictors[_name(table, i)] = Measurement(marked) if i in meant else marked
        elif i in others and (aside := _aside(table, i, kept)):
            predictors[_name(table, i)] = aside
    options: dict[str, Any] = {option: _name(table, i) for option, i in special.items()}
    options |= (
        {"covariates": [_name(table, i) for i in sorted(covariates & set(columns))]} if covariates else {}
    )
    return Cases(predictors, key_values[kept], key_name, tuple(notes), options)


def _gaps(values: NDArray[Any]) -> NDArray[Any]:
    return np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)


def _complete_rows(columns: dict[str, NDArray[Any]], source: str, notes: list[str]) -> NDArray[Any]:
    """Listwise deletion: which rows have no gap. A note says what that loses."""
    gaps = {name: _gaps(values) for name, values in columns.items()}
    lost: NDArray[Any] = np.any(list(gaps.values()), axis=0)
    if lost.any():
        worst = sorted((name for name in gaps if gaps[name].any()), key=lambda name: -gaps[name].sum())
        where = listing([f"{name} ({gaps[name].sum():,})" for name in worst], 5)
        if lost.sum() > len(lost) / 2:
            raise InputError(
                f"{lost.sum():,} of the {len(lost):,} rows of {source} have missing values, in {where}; fill "
                f"them, or leave out such columns with {spell_options('exclude')}."
            )
        notes.append(f"Left out {lost.sum():,} of {len(lost):,} rows for missing values, in {where}.")
    return ~lost
