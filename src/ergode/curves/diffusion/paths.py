"""Turn paths, in the shapes that users give, into steps."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.arrays import as_floats
from ergode.core.columns.times import as_times
from ergode.core.errors import InputError, check_choice
from ergode.core.types import Floats, Ints
from ergode.curves.data.spacing import check_distinct, dated_index, frames, gaps
from ergode.curves.diffusion.steps import Steps

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "year": 31_557_600}
MOST_COORDINATES = 3


class Increments(NamedTuple):
    steps: Steps
    n_paths: int
    n_gaps: int
    dated: bool
    """Whether times came as dates or durations, so that rates are per `time_unit`."""
    last: Floats


def increments(paths: Any, dt: Any, times: Any, time_unit: str, max_gap: Any) -> Increments:
    check_choice(time_unit, "time_unit", SECONDS)
    if times is None and (index := dated_index(paths)) is not None:
        times = index
        # Dates down the side leave no doubt that wide frames have a path a column.
        paths = as_floats(paths, "The path", allow_missing=True).reshape(len(index), -1)
        paths = paths.T[:, :, None] if paths.shape[1] > MOST_COORDINATES else paths[None]
    if dt is None and times is None:
        raise InputError("Give either dt, the time between values, or times, the time of each.")
    values, lengths = _as_paths(paths)
    path, known = np.repeat(np.arange(len(lengths)), lengths), np.isfinite(values.sum(1))
    if times is None:
        steps, dated = np.full(len(values) - 1, duration(dt, "dt", time_unit)), _is_duration(dt)
        joined = path[1:] == path[:-1]
        kept = joined & known[1:] & known[:-1]
        n_gaps = np.count_nonzero(joined & known[:-1] & ~known[1:])
    else:
        moments = _as_moments(times, lengths)
        if np.isnan(moments[known]).any():
            raise InputError("A value has no time; give it one, or remove it.")
        values, moments, path = values[known], moments[known], path[known]
        if (moments[1:] < moments[:-1])[path[1:] == path[:-1]].any():
            order = np.lexsort((moments, path))
            values, moments = values[order], moments[order]
        steps, joined, dated = np.diff(moments), path[1:] == path[:-1], moments.dtype.kind in "mM"
        steps = steps / np.timedelta64(SECONDS[time_unit], "s") if dated else steps.astype(float)
        check_distinct(moments, joined & (steps == 0))
        if dt is not None:
            steps, dated = frames(moments, joined) * duration(dt, "dt", time_unit), _is_duration(dt)
        kept = joined.copy()
        kept[joined] = (
            ~gaps(steps[joined])
            if max_gap is None
            else steps[joined] <= duration(max_gap, "max_gap", time_unit)
        )
        n_gaps = np.count_nonzero(joined & ~kept)
    rows = slice(None) if kept.all() else kept
    fresh = np.append(True, ~kept[:-1])[: len(kept)]
    taken = Steps(values[:-1][rows], np.diff(values, axis=0)[rows], steps[rows], fresh[rows])
    if values.shape[1] > 1 and len(taken.fresh) > 8 and _is_steady(taken.table.y):
        raise InputError(
            "One coordinate moves at a constant rate, as a time does, or not at all; leave it out."
        )
    last = values[np.isfinite(values).all(1)][-1:] if not known.all() else values[-1:].copy()
    return Increments(taken, len(lengths), int(n_gaps), dated, last)


def suitable_unit(times: Sequence[NDArray[Any]]) -> str | None:
    """The longest unit of which some path spans two; None unless the times are dates."""
    if times[0].dtype.kind != "M":
        return None
    span = max(np.ptp(part) / np.timedelta64(1, "s") for part in times if len(part))
    return next((unit for unit in ("year", "day", "hour", "minute") if span >= 2 * SECONDS[unit]), "second")


def _is_steady(rates: Floats) -> bool:
    return bool((np.ptp(rates, axis=0) <= 1e-6 * np.abs(rates[0])).any())


def _is_duration(value: Any) -> bool:
    return isinstance(value, timedelta | np.timedelta64)


def duration(value: Any, name: str, time_unit: str) -> float:
    length = (
        np.timedelta64(value).astype("m8[ns]") / np.timedelta64(SECONDS[time_unit], "s")
        if _is_duration(value)
        else value
    )
    if not isinstance(length, int | float | np.number) or not (
        0 < length < np.inf or (length > 0 and name != "dt")
    ):
        raise InputError(f"{name} must be one positive number or duration; got {value!r:.60}.")
    return float(length)


def _as_paths(paths: Any) -> tuple[Floats, Ints]:
    """All values, of shape (n, n_coordinates), and the length of each path."""
    if (
        isinstance(paths, list | tuple)
        and len(paths)
        and max(np.size(path) + MOST_COORDINATES * (np.ndim(path) > 1) for path in paths[:100])
        > MOST_COORDINATES
    ):
        parts = [as_floats(path, f"Path {i}", allow_missing=True) for i, path in enumerate(paths)]
        parts = [part.reshape(-1, 1) if part.ndim < 2 else part for part in parts]
        if len({part.shape[1:] for part in parts}) > 1 or parts[0].ndim > 2:
            raise InputError("Each path must have shape (n_times,), or all (n_times, n_coordinates).")
        values, lengths = np.concatenate(parts), np.array([len(part) for part in parts])
    else:
        array = as_floats(paths, "The path", allow_missing=True)
        if array.ndim not in (1, 2, 3) or not array.size:
            raise InputError(f"Expected one path or several; got an array of shape {array.shape}.")
        array = array[None, :, None] if array.ndim == 1 else _oriented(array) if array.ndim == 2 else array
        values, lengths = array.reshape(-1, array.shape[2]), np.full(len(array), array.shape[1])
    if values.shape[1] > MOST_COORDINATES:
        raise InputError(
            f"A path may have up to {MOST_COORDINATES} coordinates, and these have {values.shape[1]}."
        )
    return values, lengths


def _oriented(array: Floats) -> Floats:
    """A matrix is one path if it has up to three columns, or else a path a row. The values must agree."""

    def roughness(matrix: Floats) -> float:
        squares = np.diff(matrix, axis=0) ** 2
        return float(np.nansum(squares) / max(np.isfinite(squares).sum(), 1))

    if 1 in array.shape:
        return array.reshape(1, -1, 1)
    down, across = roughness(array[:5000, :5000]), roughness(array[:5000, :5000].T)
    if array.shape[1] <= MOST_COORDINATES:
        if across < down / 2 and len(array) > MOST_COORDINATES:
            raise InputError(
                f"An array of shape {array.shape} may be one path or many short ones; give it as "
                "(n_paths, n_times, n_coordinates): paths[None] for one, or paths[:, :, None] for many."
            )
        return array[None]
    if down < across / 4:
        raise InputError(
            f"In the array of shape {array.shape}, time seems to run down the rows; give its transpose, a "
            "path a row, or if it is that already, paths[:, :, None]."
        )
    return array[:, :, None]


def _as_moments(times: Any, lengths: Ints) -> NDArray[Any]:
    """The time of each value, from one row of times for all paths, or one for each."""
    if isinstance(times, list | tuple) and len(times) and np.ndim(times[0]):
        parts = [as_times(part, "times", allow_missing=True) for part in times]
        moments, fits = np.concatenate(parts), [len(part) for part in parts] == lengths.tolist()
    elif np.ndim(times) == 2:
        moments = as_times(np.asarray(times).ravel(), "times", allow_missing=True)
        fits = len(moments) == lengths.sum() and len(lengths) in (1, len(times))
    else:
        moments = as_times(np.atleast_1d(times) if np.isscalar(times) else times, "times", allow_missing=True)
        moments, fits = np.tile(moments, len(lengths)), bool((lengths == len(moments)).all())
    if not fits:
        raise InputError(
            "times must hold one time for each value: one row for all paths, or one for each path."
        )
    if moments.dtype.kind in "mM" and np.datetime_data(moments.dtype)[0] in "YM":
        return moments.astype(f"{moments.dtype.kind}8[s]")
    return moments
