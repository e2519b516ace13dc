"""The users' times and horizons as plain numbers, on which the fitted records run from 0 to 1."""

import re
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ergode.core.errors import InputError
from ergode.core.types import Floats

Horizon: TypeAlias = float | str | timedelta | np.timedelta64

_DAY = 86_400.0
_SECONDS = {
    "year": 365.25 * _DAY,
    "month": 365.25 / 12 * _DAY,
    "week": 7 * _DAY,
    "day": _DAY,
    "hour": 3600.0,
    "minute": 60.0,
    "second": 1.0,
}
_SHORT = {"y": "year", "yr": "year", "mo": "month", "w": "week", "wk": "week", "d": "day", "h": "hour"}
_SHORT |= {"hr": "hour", "min": "minute", "s": "second", "sec": "second"}
_DURATION = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*")
# Numbers that can hardly be anything else: calendar years, and Unix times from 1985 to 2100.
_YEARS, _UNIX = (1500, 2100), (4.7e8, 4.1e9)


@dataclass(frozen=True)
class Clock:
    """Dates count in microseconds.

    Attributes
    ----------
    origin, span : float
    kind : {"M", "m", "f"}
        Dates, durations or numbers.
    seconds : float or None
        The length of one unit, where the times show it.
    """

    origin: float
    span: float
    kind: str
    seconds: float | None

    @classmethod
    def of(cls, times: NDArray[Any]) -> Self:
        values, kind = _numbers(times), _kind(times)
        low, high = float(values.min()), float(values.max())
        units = [(1e-3**k, 1000**k * np.array(_UNIX)) for k in range(4)]
        units += [(_SECONDS["year"], np.array(_YEARS))] * bool(np.all(values[:1000] % 1 == 0))
        seconds = next((unit for unit, (least, most) in units if least <= low and high <= most), None)
        return cls(low, high - low, kind, seconds if kind == "f" else 1e-6)

    def __call__(self, times: NDArray[Any], name: str) -> Floats:
        if _kind(times) != self.kind and len(times):
            words = {"M": "dates", "m": "durations", "f": "numbers"}
            raise InputError(
                f"{name} has {words[_kind(times)]} for times, but the model was fitted on "
                f"{words[self.kind]}; "
                "give both the same kind."
            )
        return (_numbers(times) - self.origin) / self.span

    def length(self, horizon: Horizon) -> float:
        """A horizon on this clock."""
        number, seconds = parse_horizon(horizon)
        if seconds is None and self.kind != "f":
            raise InputError(f"The times are dates, so the horizon needs a unit, such as '{number:g}d'.")
        if seconds is None:
            return number / self.span
        if self.seconds is None:
            raise InputError(
                f"The times are plain numbers, whose unit is unknown; give the horizon in that unit, such as "
                f"{number * seconds:.0f} if they are seconds."
            )
        return number * seconds / self.seconds / self.span

    def as_given(self, length: float) -> float | np.timedelta64:
        """A length of this clock as a horizon."""
        return length * self.span if self.kind == "f" else np.timedelta64(round(length * self.span), "us")

    @property
    def rate_unit(self) -> float:
        """The length on this clock of a day for dates, and of 1 for numbers."""
        return (1 if self.kind == "f" else _DAY * 1e6) / self.span

    def moment_in_words(self, moment: float) -> str:
        value = self.origin + moment * self.span
        if self.kind == "f":
            return f"{value:.12g}"
        return str(np.array(round(value / 1e6), f"{self.kind}8[s]")).removesuffix("T00:00:00")

    def in_words(self, length: float) -> str:
        value, unit = length * self.span, "time unit"
        if self.seconds is not None:
            seconds = value * self.seconds
            units = ("year", "day", "hour", "minute")
            unit = next((name for name in units if seconds >= 0.999 * _SECONDS[name]), "second")
            value = seconds / _SECONDS[unit]
        text = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{text} {unit}{'s' * (text != '1')}"


def parse_horizon(horizon: Horizon) -> tuple[float, float | None]:
    """A positive number, and the seconds in its unit if it has one.

    Examples
    --------
    >>> parse_horizon("7d"), parse_horizon("1.5 Hours"), parse_horizon(30)
    ((7.0, 86400.0), (1.5, 3600.0), (30.0, None))
    """
    number, seconds = np.nan, None
    if isinstance(horizon, timedelta | np.timedelta64):
        number, seconds = float(np.timedelta64(horizon).astype("m8[us]") / np.timedelta64(1, "s")), 1.0
    elif isinstance(horizon, Real) and not isinstance(horizon, bool):
        number = float(horizon)
    elif isinstance(horizon, str) and (match := _DURATION.fullmatch(horizon.casefold())):
        word = match[2].removesuffix("s") if len(match[2]) > 2 else match[2]
        seconds = _SECONDS.get(_SHORT.get(word, word))
        number = float(match[1]) if seconds or not word else np.nan
    if not 0 < number < np.inf:
        raise InputError(
            "The horizon is a positive number in the units of the times, or a duration such as 7d in s, min, "
            f"h, d, w, mo or y; got {horizon!r:.40}."
        )
    return number, seconds


def _kind(times: NDArray[Any]) -> str:
    return times.dtype.kind if times.dtype.kind in "mM" else "f"


def _numbers(times: NDArray[Any]) -> Floats:
    """Equal times give equal numbers whatever their type, so that none can pass for an earlier one."""
    if times.dtype.kind in "mM":
        times = times.astype(f"{times.dtype.kind}8[us]").view(np.int64)
    return times.astype(np.float64)
