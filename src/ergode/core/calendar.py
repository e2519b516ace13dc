"""Times that pass for plain numbers but do not sort like them."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns import bare_name

CLOCK = r"\d\d?:\d\d.*"


def hidden_dates(times: NDArray[Any], name: str) -> tuple[str, list[str]] | None:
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
