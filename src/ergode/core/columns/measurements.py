"""What the models ask of a table of measurements: its usable columns, factor levels and compact dates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal, Protocol
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.calendar import as_dates
from ergode.core.columns.lookup import TIME, Columns, bare_name, column_label, usual_names
from ergode.core.errors import InputError
from ergode.core.types import Floats, Ints

Kind = Literal["number", "date", "text", "empty"]
# A series may also count its time in any unit.
SERIES_TIME = TIME | usual_names("month day hour minute second step frame", "s")

_ID = re.compile(r"(?i:(^|[_. ])(id|row)|^(row.?(names|index)|rowid|index|obs))$|I[dD]$")


class Measurements(Columns, Protocol):
    """The table that `ergode.io.data.open_data` gives."""

    n_rows: int
    notes: tuple[str, ...]
    """What a summary should say of how the table was read."""

    def require_rows(self) -> None:
        """Refuse a table that has only a header."""

    def kind(self, column: int) -> Kind:
        """What most of the column's cells are."""

    def is_row_counter(self, column: int) -> bool:
        """Whether the column is the unnamed index of R or pandas."""

    def matrix(self, columns: Iterable[int]) -> Floats:
        """`numbers` of many columns, of shape (n_rows, n_columns)."""


def levels(table: Columns, column: int, shortest: int = 3) -> tuple[list[str], Ints, bool]:
    """A factor's sorted levels, each row's position among them or -1, and whether spellings were merged.

    Letter case, spacing and a final stop make no new level, and the commonest spelling stands for all. Words
    of fewer than `shortest` letters, such as the genotypes Aa and AA, do differ by their case.
    """
    texts, codes = table.texts(column)
    spellings: dict[str, str] = {}
    for k in np.argsort(-np.bincount(codes, minlength=len(texts)), kind="stable"):
        key = " ".join(normalize("NFKC", texts[k]).split())
        key = key.casefold().removesuffix(".") if len(key) >= shortest or key.lower() == "no" else key
        texts[k] = spellings.setdefault(key, texts[k].strip())
    place = {label: code for code, label in enumerate(sorted({*texts} - {""}))}
    return (
        list(place),
        np.array([place.get(text, -1) for text in texts], np.intp)[codes],
        len(spellings) < len(texts),
    )


def usable_columns(table: Measurements) -> list[int]:
    """Numbers and dates, without a column that only counts the rows."""
    columns = [i for i in range(len(table.names)) if table.kind(i) in ("number", "date")]
    return [i for i in columns if not table.is_row_counter(i) and (len(columns) < 3 or not _is_id(table, i))]


def _is_id(table: Measurements, column: int) -> bool:
    """Whether the column is named as an id or a row number, and holds distinct whole numbers."""
    with suppress(InputError):
        if _ID.search(table.names[column]) and (values := table.numbers(column)).dtype.kind == "i":
            return len(np.unique(values)) == len(values)
    return False


def compact_dates(table: Measurements, column: int, values: NDArray[Any]) -> NDArray[Any]:
    """`as_dates` for a column of a series, unless its name shows that it is no time."""
    name = bare_name(table.names[column])
    if name and name not in SERIES_TIME and "date" not in name:
        return values
    return as_dates(values, "date", f"{column_label(table.names, column)} of {table.name}")
