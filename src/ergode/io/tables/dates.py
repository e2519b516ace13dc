"""Dates and times in any common spelling. The column as a whole decides between day first and month first."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ergode.core.columns.calendar import MONTHS
from ergode.core.columns.factorize import factorize
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.io.tables.cells import MISSING, QUARTER, as_text, cast, encode, faulty, shown
from ergode.io.tables.hints import DAY_ORDERS, Reading

_ROWS, _LONGEST = 2**17, 64
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# Any day, then a clock time with its half of the day and its zone, then the year of "Thu Apr 15 14:56 2004".
_STAMP = re.compile(
    rb"(?is)(?P<day>.*?)(?:(?:[ ,T_]+|^)(?P<hour>00?):(?P<minute>00)(?::(?P<second>00)(?:[.,](?P<part>0+))?)?"
    rb"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>Z|UTC|GMT)?\s*"
    rb"(?:(?P<sign>[-+])(?P<hours>00?):?(?P<minutes>00)?)?(?P<year>\s0000)?)?"
)
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b")


def read_dates(text: pa.Array, label: str, reading: Reading) -> NDArray[Any]:
    """A column as datetime64 in UTC, with NaT for the missing."""
    if reading.pattern:
        texts, (codes,) = encode(text)
        moments = {cell: reading.parse_date(cell) for cell in texts}
        if odd := [cell for cell, moment in moments.items() if not moment and cell not in MISSING]:
            raise faulty(min(odd), label, f"does not match the date format {reading.pattern}")
        return np.array(list(moments.values()), "M8[us]")[codes]
    # ISO 8601, with a zone in no cell or in all.
    for zone in (None, "UTC"):
        if (times := cast(text, pa.timestamp("us", zone))) is not None:
            return times
    text = pc.utf8_slice_codeunits(text, 0, _LONGEST)
    width = pc.max(pc.binary_length(text)).as_py()
    cells = np.frombuffer(pc.ascii_rpad(text, width, "\0").buffers()[2], f"S{width}", len(text))
    days, clocks, zones = np.zeros_like(cells), np.zeros(len(cells), "m8[us]"), {}
    for shape, rows in _by_shape(cells):
        if shown(shape) not in MISSING and (found := _STAMP.fullmatch(shape)):
            days[rows], clocks[rows] = _split_stamps(cells[rows], found, label)
            zones[bool(found["utc"] or found["sign"])] = shown(cells.item(rows[0]))
    if len(zones) > 1:
        raise InputError(
            f"In {label}, {zones[True]!r} has a time zone and {zones[False]!r} has none; "
            "give a zone to all the times or to none."
        )
    distinct, (codes,) = factorize([days])
    examples = np.empty(len(distinct), np.intp)
    examples[codes] = np.arange(len(codes))
    known = {
        shown(day): shown(cells.item(i)) for day, i in zip(distinct.tolist(), examples, strict=True) if day
    }
    midnights = np.full(len(distinct), "NaT", "M8[us]")
    midnights[distinct != b""] = _read_days(known, reading.date_format, label)
    return midnights[codes] + clocks


def _by_shape(cells: NDArray[Any]) -> Iterator[tuple[bytes, NDArray[np.intp]]]:
    """Rows that differ only in their digits, and so have the same parts in the same places."""
    for start in range(0, len(cells), _ROWS):
        shapes = np.frombuffer(cells[start : start + _ROWS].tobytes().translate(_ZEROS), cells.dtype)
        distinct, (codes,) = factorize([shapes])
        groups = np.split(start + np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        yield from zip(distinct.tolist(), groups, strict=True)


def _split_stamps(
    cells: NDArray[Any], shape: re.Match[bytes], label: str
) -> tuple[NDArray[Any], NDArray[Any]]:
    """For cells of one shape, the text of the day and the time from its midnight in UTC."""
    letters = cells[:, None].view(np.uint8)

    def number(part: str) -> Any:
        places = range(*shape.span(part))
        return sum((letters[:, j] - 48.0) * 10.0 ** (places[-1] - j) for j in places)

    hour, minute, second, half = number("hour"), number("minute"), number("second"), shape["half"]
    if np.any(wrong := (hour > (12 if half else 24)) | (minute > 59) | (second > 60)):
        raise faulty(shown(cells.item(np.argmax(wrong))), label, "is not a time of day")
    hour = hour % 12 + 12 * (half in b"Pp") if half else hour
    offset = (-1 if shape["sign"] == b"-" else 1) * (60 * number("hours") + number("minutes"))
    second += 3600 * hour + 60 * (minute - offset) + number("part") / 10 ** len(shape["part"] or "")
    places = [*range(*shape.span("day")), *range(*shape.span("year"))] or list(range(shape.end()))
    return letters.take(places, 1).view(f"S{len(places)}")[:, 0], np.round(1e6 * np.asarray(second)).astype(
        "m8[us]"
    )


def _read_days(examples: Mapping[str, str], order: str | None, label: str) -> NDArray[Any]:
    """The midnight of each day in `examples`, which maps a day's text to a whole cell that holds it."""
    if (midnights := cast(as_text(examples), pa.timestamp("us"))) is not None:
        return midnights
    ways = [order] if order else DAY_ORDERS
    readings = {way: [_read_day(text, way) for text in examples] for way in ways}
    complete = {way: days for way, days in readings.items() if None not in days}
    cells = list(examples.values())
    if not complete:
        closest = min(readings.values(), key=lambda days: days.count(None))
        raise InputError(
            f"The value {cells[closest.index(None)]!r:.60} in {label} is not a number or a date, not in the "
            "calendar, or not like the others; mend it, "
            f"or give its pattern as in {spell_options(date_format='%d%m%Y')}."
        )
    first, *others = complete.values()
    for other in others:
        if other != first:
            cell = next(cell for cell, a, b in zip(cells, first, other, strict=True) if a != b)
            choices = " or ".join(spell_options(date_format=way) for way in complete)
            raise InputError(
                f"The date {cell!r} in {label} can be read in more than one way; "
                f"give the order of day, month and year with {choices}."
            )
    short = [
        day.year for text, day in zip(examples, first, strict=True) if day and not re.search(r"\d{4}", text)
    ]
    if short and max(short) - min(short) > 60:
        raise InputError(
            f"The two-digit years in {label} leave the century open; write them with four digits."
        )
    return np.array(first, "M8[us]")


def _read_day(text: str, order: str) -> date | None:
    """A four-digit year in front, or a month's name, overrules `order`."""
    if quarter := QUARTER.fullmatch(text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2}"
    text = _FILLER.sub(" ", text.lower())
    if compact := re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)" if order == "ymd" else r"(\d\d?)(\d\d)((?:1[89]|20)\d\d)", text
    ):
        text = " ".join(compact.groups())
    parts = re.findall(r"\d+|[^\W\d_]+|[:+]", text)
    named = [i for i, part in enumerate(parts) if part in MONTHS]
    parts = [MONTHS.get(part, part) for part in parts]
    if not all(part.isdecimal() and len(part) <= 4 for part in parts):
        return None
    if len(parts) == 2 and 4 in map(len, parts):
        parts, order = [*sorted(parts, key=len, reverse=True), "1"], "ymd"
    elif len(parts) != 3:
        return None
    elif len(parts[0]) == 4:
        order = "ymd"
    elif named:
        order = "mdy" if named == [0] else "dmy"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        return date(
            int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900), int(month), int(day)
        )
    except ValueError:
        return None
