"""Times that pass for plain numbers but do not sort like them, or that take several columns."""

import re
from collections.abc import Callable, Collection
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.lookup import Columns, bare_name, column_label
from ergode.core.errors import InputError
from ergode.core.options import spell_options

CLOCK = r"\d\d?:\d\d.*"

# In English whatever the locale, so that a file reads the same on every machine.
_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:n]: str(i + 1) for i, name in enumerate(_MONTH_NAMES.split()) for n in (3, 4, 9)}

# The parts of a year: their names as by `bare_name`, their least and greatest values, and their length.
_PARTS: dict[str, tuple[str, int, int, Any]] = {
    "quarter": ("quarter qtr", 1, 4, np.timedelta64(3, "M")),
    "month": ("month mon mo mm", 1, 12, np.timedelta64(1, "M")),
    "week": ("week wk weekofyear", 1, 53, np.timedelta64(7, "D")),
    "day": ("day dd dayofmonth", 1, 366, np.timedelta64(1, "D")),
    "yearday": ("doy dayofyear yday julianday", 1, 366, np.timedelta64(1, "D")),
    "hour": ("hour hr hh", 0, 24, np.timedelta64(1, "h")),
    "minute": ("minute min", 0, 59, np.timedelta64(1, "m")),
    "second": ("second sec", 0, 60, np.timedelta64(1, "s")),
}
CALENDAR_WORDS = frozenset(word for words, *_ in _PARTS.values() for word in words.split())
# NumPy's units for the frequencies of pandas, whose older versions wrote H, T and S.
_PERIOD_UNITS = {unit: unit for unit in ("M", "D", "h", "s", "ms", "us", "ns")}
_PERIOD_UNITS |= {"min": "m", "H": "h", "T": "m", "S": "s"}
# The ways to divide a year into days, the finest first.
_DATES = (("month", "day"), ("yearday",), ("month",), ("week",), ("quarter",), ("day",))


def checked_times(times: NDArray[Any], name: str, label: str, advice: Callable[[str], str]) -> NDArray[Any]:
    """`as_dates`, or a refusal if the numbers would sort otherwise as dates. `advice` spells a pattern."""
    if hidden := _hidden_dates(times, name):
        raise InputError(
            f"The values in {label} seem to be {hidden[0]}, which do not sort as numbers; "
            f"read them with {' or '.join(map(advice, hidden[1]))}."
        )
    return as_dates(times, name, label)


def _hidden_dates(times: NDArray[Any], name: str) -> tuple[str, list[str]] | None:
    """What a column's numbers seem to be, and the patterns that fit, if they sort otherwise as dates."""
    if times.dtype.kind not in "iuf" or not (known := times[~np.isnan(times)]).size:
        return None
    low, high, name = known.min(), known.max(), bare_name(name)
    years = re.search("year|^yr$|^yy$", name) and low >= 0 and high < 100
    short = re.search("date|day", name) and low >= 10_100 and 100_000 <= high < 320_000
    if not (years or short or (low >= 1_010_000 and high < 32_000_000)) or np.any(known % 1):
        return None
    values = np.unique(known).astype(np.int64)
    if years:
        # They cross a century if they lie closer together that way round.
        crossing = np.diff(values).max(initial=0) > 100 - high + low
        return ("two-digit years on both sides of a century", ["%y"]) if crossing else None
    if short and np.all((values // 10_000 >= 19) & (values // 10_000 <= 20) & (values % 100 <= 12)):
        return None  # 202001 is a month.
    front, year = np.divmod(values, 100 if short else 10_000)
    first, second = np.divmod(front, 100)
    patterns = [
        pattern + ("%y" if short else "%Y")
        for pattern, day, month in (("%d%m", first, second), ("%m%d", second, first))
        if np.all((day >= 1) & (day <= 31) & (month >= 1) & (month <= 12))
        and (short or np.all((year >= 1800) & (year < 2100)))
        and np.any(np.diff(10_000 * year + 100 * month + day) < 0)
    ]
    return ("dates without separators", patterns) if patterns else None


def as_dates(times: NDArray[Any], name: str, label: str) -> NDArray[Any]:
    """Times written as 202401, 20240131 or 20240131235959 as datetime64, and any others as they are.

    As numbers, such dates leap at the end of a month. A few counts of seconds may look the same, so unless
    the column's `name` speaks of dates, they must have such a leap. Messages call the column `label`.
    """
    if times.dtype.kind not in "iuf" or (gaps := np.isnan(times)).all():
        return times
    first = times[gaps.argmin()]
    # Ten digits are left out, since Unix times have them.
    n_digits = next((n for n in (6, 8, 12, 14) if 1600 <= first / 10 ** (n - 4) < 2201), 0)
    if not n_digits or np.nanmax(np.abs(times)) >= 10**n_digits or np.any(times[~gaps] % 1):
        return times
    digits = np.where(gaps, first, times).astype(np.int64)
    rest, parts = digits * 10 ** (14 - n_digits) + 10**6 * (n_digits == 6), []
    for _ in range(5):
        rest, part = np.divmod(rest, 100)
        parts.append(part)
    year, (second, minute, hour, day, month) = rest, parts
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months + (day - 1).astype("m8[D]")
    fits = (abs(year - 1900) <= 300) & (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    fits &= (hour <= 24) & (minute < 60) & (second <= 60)
    named = re.search("date|day|month|ymd", bare_name(name))
    if not fits.all():
        if named and n_digits > 6 and fits.mean() > 0.9:
            raise InputError(
                f"The date {digits[fits.argmin()]} in {label} is not in the calendar; "
                "mend it or remove its row."
            )
        return times
    if not named and n_digits < 14 and np.all(months == months[0]):
        return times
    moments = days + (3600 * hour + 60 * minute + second).astype("m8[s]")
    return np.where(gaps, np.datetime64("NaT", "us"), moments)


def period_starts(ordinals: NDArray[np.int64], frequency: str) -> NDArray[Any]:
    """When each of pandas' periods begins. It counts them from 1970, at a `frequency` such as M or Q-DEC."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A", "Q"):
        starts = ordinals.view("m8[3M]" if unit == "Q" else "m8[Y]") + np.datetime64("1969-01")
        starts += np.timedelta64(int(MONTHS[end.lower() or "dec"]), "M")
    elif unit == "W":
        last = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].index(end or "SUN")
        starts = ordinals.view("m8[W]") + np.datetime64(f"1969-12-{22 + last}")
    elif unit in _PERIOD_UNITS:
        starts = ordinals.view(f"M8[{_PERIOD_UNITS[unit]}]")
    else:
        raise ValueError(f"it holds periods of frequency {frequency}")
    return starts.astype("M8[us]")


def join_calendar(
    table: Columns, times: NDArray[Any], column: int, taken: Collection[int], option: str
) -> tuple[NDArray[Any], list[int]]:
    """Years with their month and day, or days with their hour, from the columns that are named so.

    Parameters
    ----------
    times : array of shape (n_rows,)
        The times in `column`.
    taken : collection of int
        Columns with another role.
    option : str
        The option that names `column`, with which the user asks for it alone.

    Returns
    -------
    times : array of shape (n_rows,)
        datetime64 if any column was joined, and otherwise as given.
    joined : list of int
    """
    free = {bare_name(name): i for i, name in enumerate(table.names) if i != column and i not in taken}
    found = {
        part: free[word] for part, (words, *_) in _PARTS.items() for word in words.split() if word in free
    }
    known = ~np.isnan(times)
    years = bare_name(table.names[column]) in ("year", "yr") and times.dtype.kind in "iuf"
    if years and np.all(times[known] % 1 == 0) and np.all(np.abs(times[known]) < 10_000):
        parts = list(next((way for way in _DATES if found.keys() >= set(way)), ()))
        moments = np.where(known, times - 1970.0, 0).astype(np.int64).astype("M8[Y]")
        has_days = bool(parts) and parts[-1] in ("day", "yearday")
    elif times.dtype.kind == "M" and "hour" in found:
        parts, moments = [], times
        has_days = bool(np.all(times[known] == times[known].astype("M8[D]")))
    else:
        return times, []
    parts += takewhile(found.__contains__, ("hour", "minute", "second")) if has_days else []
    if not parts:
        return times, []
    for part in parts:
        counts = _counts(table, found[part], part, known)
        before, moments = moments, moments + counts * _PARTS[part][3]
        # A day must not run into the next month or year.
        unit = "M8[M]" if "month" in parts else "M8[Y]"
        wrong = counts < 0
        if part in ("day", "yearday"):
            wrong |= moments.astype(unit) != before.astype(unit)
        if np.any(wrong & known):
            alone = spell_options(**{option: table.names[column]})
            raise InputError(
                f"In {table.name}, row {np.argmax(wrong & known) + 1} has no valid "
                f"{part.removeprefix('year')} in {column_label(table.names, found[part])}; mend it, or take "
                f"{column_label(table.names, column)} alone with {alone}."
            )
    return np.where(known, moments.astype("M8[us]"), np.datetime64("NaT", "us")), [found[p] for p in parts]


def days_without_year(month: NDArray[Any], day: NDArray[Any]) -> NDArray[np.int64] | None:
    """Days of the year, counted on past 31 December, if the rows are in order and span less than a year.

    Examples
    --------
    >>> days_without_year(np.array([12, 1, 3]), np.array([31, 2, 1])).tolist()
    [365, 367, 425]
    """
    if not (np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all()):
        return None
    lengths = np.array([31, 28 + np.any((month == 2) & (day == 29)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
    days = ((lengths.cumsum() - lengths)[month.astype(int) - 1] + day).astype(np.int64)
    steps = np.diff(days, prepend=days[0]) % lengths.sum()
    return days[0] + steps.cumsum() if steps.sum() < lengths.sum() else None


def _counts(table: Columns, column: int, part: str, needed: NDArray[np.bool_]) -> NDArray[np.int64]:
    """How many whole parts come before each row's, or -1 if its cell does not say."""
    _, least, most, _ = _PARTS[part]
    try:
        values = table.times(column, allow_missing=True)
    except InputError:
        values = None
    if values is None or values.dtype.kind not in "iuf":
        words, (codes,) = table.codes(column)
        texts = (str(word).casefold().rstrip(".").removeprefix(part[0]) for word in words)
        if part == "month":
            texts = (MONTHS.get(str(word).casefold().rstrip("."), str(word)) for word in words)
        values = np.array([int(text) if text.isdecimal() else -1 for text in texts], np.float64)[codes]
    valid = needed & (values >= least) & (values <= most) & (values == np.floor(values))
    return np.where(valid, values - least, -1).astype(np.int64)
