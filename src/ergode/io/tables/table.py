"""A table of named columns. Text stays text until a column is asked for."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ergode.core.columns.calendar import CLOCK, checked_times
from ergode.core.columns.factorize import factorize, sorted_texts
from ergode.core.columns.lookup import Columns, column_label
from ergode.core.columns.measurements import Kind
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Bools, Floats, Ints
from ergode.io.tables.cells import (
    DATE,
    DATED,
    MISSING,
    NUMBER,
    Cells,
    as_text,
    cast_numbers,
    encode,
    faulty,
    is_missing,
    one_spelling,
    proven_marks,
    read_numbers,
    shown,
)
from ergode.io.tables.dates import read_dates
from ergode.io.tables.hints import Reading

# The cells of a row that a message shows, those that tell a column's kind, and those that may tell the
# table's decimal mark.
_SHOWN, _KIND_SAMPLE, _MARK_SAMPLE = 60, 1000, 20_000


class Table(Columns):
    """`Columns` over a file; see `ergode.io.data.open_data`. Columns count from 0.

    Attributes
    ----------
    name : str
    names : list of str
        One a column; empty text where there is no header.
    n_rows : int
    titles, comments : sequence of str
        The lines that are not part of the table.
    notes : tuple of str
        What a summary should say of how the file was read, such as any encoding but UTF-8.
    """

    titles: Sequence[str] = ()
    comments: Sequence[str] = ()
    notes: tuple[str, ...] = ()
    # Whether ids that the file stores as integers stay so, and what is wrong with a column if it is used.
    integer_ids = False
    faults: Mapping[int, str] = MappingProxyType({})
    # The columns whose numbers the file declares to be levels, and those whose numbers are seconds.
    factors: Container[int] = ()
    durations: Container[int] = ()

    def __init__(
        self,
        name: str,
        reading: Reading,
        names: Sequence[str],
        columns: Iterable[Cells],
        *,
        written: Callable[[], Sequence[Cells]] | None = None,
        continental: bool = False,
    ) -> None:
        """If the numbers were parsed from text, `written` gives the columns as they were spelled.

        In a `continental` table 1.234 may be above a thousand.
        """
        self._reading, self._columns, self._continental = reading, list(columns), continental
        self._written = written
        self._cast: dict[int, NDArray[Any] | None] = {}
        self.name, self.n_rows = name, len(self._columns[0])
        # Spreadsheets leave empty columns at the end. Those further left count, so that positions hold.
        while (last := len(self._columns) - 1) and not names[last] and _is_empty(self._columns[last]):
            self._columns.pop()
        self.names = names[: len(self._columns)]

    def require_rows(self) -> None:
        if not self.n_rows:
            raise InputError(f"{self.name} has a header but no rows; check that it is the right file.")

    def row(self, index: int) -> list[str]:
        """The first cells of a row, up to the last that is filled."""
        cells = (shown(column[index:][:1].tolist()[0]) for column in self._columns[:_SHOWN] if self.n_rows)
        return "\0".join(" ".join(cell.split()) for cell in cells).rstrip("\0").split("\0")

    def preview(self) -> str:
        if any(self.names):
            return f"its columns are {', '.join(self.names):.120}"
        return f"it has no header and its first row is {' | '.join(self.row(0)):.120}"

    def kind(self, column: int) -> Kind:
        """What most of the column's cells are. Numbers with a typo are numbers, so that reading names it."""
        number: Kind = "text" if column in self.factors else "number"
        if (values := self._plain(column)) is not None:
            return "empty" if np.isnan(values).all() else number
        known = self._known(column)
        kinds: Counter[Kind] = Counter()
        for cell, count in Counter(known[:: len(known) // _KIND_SAMPLE + 1].tolist()).items():
            dated = DATE.fullmatch(text := shown(cell)) or self._reading.parse_date(text)
            kinds["date" if dated else number if NUMBER.fullmatch(text) else "text"] += count
        if not kinds:
            return "empty"
        kind, count = kinds.most_common(1)[0]
        return kind if 2 * count > kinds.total() else "text"

    def is_dated(self, column: int) -> bool:
        return self._begins_like(column, DATED)

    def is_clock(self, column: int) -> bool:
        return self._begins_like(column, CLOCK)

    def is_row_counter(self, column: int) -> bool:
        """Whether the column is the unnamed index of R or pandas, perhaps after rows were dropped."""
        name = self.names[column]
        unnamed = re.fullmatch(r"Unnamed: 0(\.\d+)?|\.\.\.1", name) or (column == 0 and not name)
        if not unnamed or not any(self.names[1:]) or (values := self._plain(column)) is None:
            return False
        return bool(np.all(np.isfinite(values) & (values == np.floor(values)) & (values >= 0)))

    def numbers(self, column: int) -> NDArray[Any]:
        """The column as integers or floats, with NaN where it is empty. Infinities stay."""
        values = self._plain(self._used(column))
        # A float holds whole numbers exactly up to 2⁵³.
        if values is None or (
            values.dtype.kind == "f" and np.any(np.abs(values) >= 2**53) and _are_whole(values)
        ):
            written = self._spelled(column)
            cells, (codes,) = encode(written) if isinstance(written, pa.Array) else factorize([written])
            cells = cells if isinstance(cells, list) else cells.tolist()
            values = read_numbers(cells, self._label(column), self._reading.decimal, self._marks)[codes]
        exact = values.dtype.kind != "f" and values.max(initial=0) < 2**63
        return values.astype(np.int64) if exact else as_integers(values.astype(np.float64))

    def matrix(self, columns: Iterable[int]) -> Floats:
        """`numbers` of many columns at once, as floats of shape (n_rows, n_columns) in Fortran order."""
        found = [
            self.numbers(i) if (values := self._plain(self._used(i))) is None else values for i in columns
        ]
        return np.array(found, np.float64).reshape(len(found), self.n_rows).T

    def values(self, column: int) -> NDArray[Any]:
        """The column as `numbers` if it holds only those, and otherwise as text with None where empty."""
        if self.kind(column) == "number":
            with suppress(InputError):
                return self.numbers(column)
        texts, codes = self.texts(column)
        return np.array([text or None for text in texts], object)[codes]

    def texts(self, column: int) -> tuple[list[str], Ints]:
        """The column's distinct texts, sorted, and each row's position among them. A missing one is empty."""
        texts, (codes,) = encode(self._spelled(column))
        # "None" is a usual level of a factor.
        texts = ["" if text in MISSING and text != "None" else text.replace("\n", " ") for text in texts]
        return sorted_texts(texts, codes)

    def codes(self, *columns: int) -> tuple[NDArray[Any], list[Ints]]:
        """The distinct values of the columns, as text or a Parquet file's integers, and their positions."""
        written = [self._spelled(column) for column in columns]
        if all(isinstance(cells, np.ndarray) and cells.dtype.kind in "iu" for cells in written):
            ids, codes = factorize(written)
            return ids if self.integer_ids else as_text(ids).to_numpy(zero_copy_only=False), codes
        texts, codes = encode(*written)
        if (alike := one_spelling(texts, self.name)) != texts:
            texts, (place,) = encode(as_text(alike))
            codes = [place[part] for part in codes]
        for column, part in zip(columns, codes, strict=True) if "" in texts else ():
            self._require(column, part == texts.index(""))
        if broken := next((text for text in texts if "\n" in text), None):
            raise InputError(f"A value in {self.name} runs over lines ({broken!r:.60}); close its quote.")
        pointed = np.array([text.endswith(".0") for text in texts], np.bool_)
        if pointed.any() and {0, 1} <= {pointed[part].mean() for part in codes}:
            raise InputError(f"In {self.name} one column writes its ids as 1.0 and another as 1; mend one.")
        return np.array(texts, object), codes

    def times(self, column: int, *, clock: int | None = None, allow_missing: bool = False) -> NDArray[Any]:
        """The column as numbers, timedelta64 or datetime64 in UTC, with NaN or NaT where it is empty."""
        cells = self._columns[column]
        if clock is not None:
            times = self._dates_with_clock(column, clock)
        elif isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            times = cells.astype("M8[us]")
        elif column in self.durations:
            times = np.round(1e6 * cells).astype("m8[us]")
        elif not self._reading.date_format and self._begins_like(column, NUMBER, empty=True):
            if np.isinf(times := self.numbers(column)).any():
                raise faulty("inf", self._label(column), "is not a time")
        else:
            times = read_dates(as_text(self._spelled(column)), self._label(column), self._reading)
        if not allow_missing and np.isnan(times).any():
            for part in {column, column if clock is None else clock}:
                self._require(part, np.asarray(is_missing(as_text(self._spelled(part)))))
        name, label = self.names[column], self._label(column)
        return checked_times(times, name, label, lambda pattern: spell_options(date_format=pattern))

    def _dates_with_clock(self, column: int, clock: int) -> NDArray[Any]:
        days, hours = as_text(self._spelled(column)), as_text(self._spelled(clock))
        bare = pc.replace_substring_regex(days, "[ T]00:00(:00)?$", "")
        joined = pc.binary_join_element_wise(bare, hours, as_text([" "])[0])
        joined = pc.if_else(pc.or_(is_missing(days), is_missing(hours)), "", joined)
        return read_dates(
            joined, f"{column_label(self.names, column)} with {self._label(clock)}", self._reading
        )

    def _plain(self, column: int) -> NDArray[Any] | None:
        """The column's numbers, unless they take a closer look than one cast."""
        if isinstance(cells := self._columns[column], np.ndarray):
            return cells if cells.dtype.kind in "iuf" else None
        if column not in self._cast:
            marks = self._reading.decimal or "".join(proven_marks(cells[:20].tolist())) or self._marks
            self._cast[column] = cast_numbers(cells, marks)
        return self._cast[column]

    def _spelled(self, column: int) -> Cells:
        return (self._written() if self._written else self._columns)[self._used(column)]

    def _used(self, column: int) -> int:
        if column in self.faults:
            raise InputError(self.faults[column])
        return column

    def _known(self, column: int, rows: slice = slice(None)) -> Cells:
        """The cells that are not missing."""
        if isinstance(cells := self._columns[column][rows], pa.Array):
            return cells.filter(pc.invert(is_missing(cells)))
        return cells[[cell not in MISSING for cell in cells] if cells.dtype == object else ~np.isnan(cells)]

    def _begins_like(self, column: int, pattern: str | re.Pattern[str], *, empty: bool = False) -> bool:
        first = self._known(column, slice(_SHOWN))[:1].tolist() or self._known(column)[:1].tolist()
        return bool(re.fullmatch(pattern, shown(first[0]))) if first else empty

    @cached_property
    def _marks(self) -> str:
        """The decimal marks that the table leaves possible for a column that does not prove its own."""
        size = max(2, _MARK_SAMPLE // len(self._columns))
        top = (cell for cells in self._columns for cell in set(cells[:size].tolist()))
        proven = proven_marks(cell for cell in top if type(cell) is str)
        return proven[0] if len(proven) == 1 else ".," if self._continental else ""

    def _label(self, column: int) -> str:
        return f"{column_label(self.names, column)} of {self.name}"

    def _require(self, column: int, missing: Bools) -> None:
        if missing.any():
            raise InputError(
                f"A row of {self.name} ({' | '.join(self.row(int(missing.argmax()))):.120}) has no value in "
                f"{column_label(self.names, column)}; fill it in or remove the row."
            )


def as_integers(values: Floats) -> NDArray[Any]:
    """Floats as integers, if all are whole and exact."""
    return values.astype(np.int64) if _are_whole(values) and np.all(np.abs(values) < 2**53) else values


def _is_empty(cells: Cells) -> bool:
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return bool(np.isnan(cells).all())
    return not pc.max(pc.binary_length(as_text(cells))).as_py()


def _are_whole(values: Floats) -> bool:
    return bool(np.all(values == np.floor(values)))
