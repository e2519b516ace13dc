"""Header detection: telling titles, the header and the data apart in the first rows of a table.

As in `csv.Sniffer`, a header is a row whose cells differ in type from the columns under them. Among words it
is the row with usual names, or whose cells do not come again. Text and workbooks share these rules.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import multimode
from typing import NamedTuple

from ergode.core.columns.lookup import TIME, bare_name
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import counted
from ergode.io.tables.cells import MISSING, is_value, is_word
from ergode.io.tables.hints import Expected

# The rows that the layout is judged on.
SAMPLE_ROWS = 200
_USUAL = TIME | {"x", "y", "value", "id"}
_UNIT = re.compile(r"[(\[].*[)\]]|[-%]|[kcmnµu]?([mgsVAL]|Hz|Pa|mol)(/\w+)?|min|sec|deg|°\w?|px")
_WHOLE = re.compile(r"-?\d{1,18}")
_YEAR = re.compile(r"(1[7-9]|20)\d\d")
# Each search for a cell passes over the whole file.
_SEARCHED = 10


class Row(NamedTuple):
    """A row that is not empty: its cells, and its line as written."""

    cells: list[str]
    line: str


class Header(NamedTuple):
    """Where the data `start` among the first rows, and what stands above them.

    `names` are empty without a header, and come from a comment unless a row has `named` the columns. A later
    row that reads like the line `repeated` is no data. `gaps` says whether empty "rows" of cells, or
    even empty "lines", are missing values, as pandas writes them among measured numbers.
    """

    start: int
    names: list[str]
    named: bool
    titles: list[str]
    repeated: str
    gaps: str
    notes: tuple[str, ...]


def late_lines(lines: list[str]) -> list[str]:
    """The lines that are surest to be data: titles stand at the top, and seldom have digits."""
    start = next((i for i, line in enumerate(lines) if re.search(r"\d", line)), 0)
    middle = (start + len(lines)) // 2
    return lines[min(middle, max(start, len(lines) - 2)) if start else middle :]


def n_filled(row: list[str]) -> int:
    return sum(map(bool, row))


@dataclass(frozen=True)
class Top:
    """The first rows of the file `name`. `rows_with` gives the rows of the whole file that hold a cell."""

    name: str
    sample: list[Row]
    separator: str
    expected: Expected
    rows_with: Callable[[str], Iterable[list[str]]]

    @cached_property
    def rows(self) -> list[list[str]]:
        return [row.cells for row in self.sample]

    @cached_property
    def _late(self) -> list[list[str]]:
        return self.rows[-len(late_lines([row.line for row in self.sample])) :]

    @cached_property
    def width(self) -> int:
        return max(multimode(map(len, self._late)), key=list(map(len, self.rows)).count)

    @cached_property
    def _columns(self) -> list[list[str]]:
        """What the later rows hold in each column."""
        rows = [row for row in self._late if len(row) >= self.width]
        return [list(filter(None, column)) for column in zip(*rows, strict=False)][: self.width]

    @cached_property
    def filled(self) -> list[int]:
        """The columns that are not empty."""
        return [j for j, column in enumerate(self._columns) if column]

    @cached_property
    def _numeric(self) -> list[bool]:
        """Whether each column holds numbers or dates."""
        known = ([cell for cell in column if cell not in MISSING][-5:] for column in self._columns)
        return [2 * sum(map(is_word, cells)) <= len(cells) for cells in known]

    def find_header(self, header: bool | None, comment: list[list[str]]) -> Header:
        """`comment` holds the ways to split the last comment above the table, which may have the names."""
        known = None if header is False else self._known_header(header)
        n_above = next(
            filter(self._may_be_data, range(0 if known is None else known + 1, len(self.rows))),
            len(self.rows) - 1,
        )
        wordy = [i for i in range(n_above) if self._n_names(self.rows[i]) and self._spans(i)]
        first = known if known is not None else max(wordy, key=self._merit) if wordy else self._top(n_above)
        named = known is not None or (self._is_header(first) if header is None else header)
        row, start, repeated = self.rows[first], first + 1, ""
        if named:
            names = self._names(first)
            proven = self._n_names(names) > 0 or self.expected.n_known(names) > 1
            if proven or any(is_word(cell) and not self._recurs(cell, first) for cell in row[:2]):
                repeated = self.sample[first].line.strip()
            start = next(
                (i for i in range(start, n_above) if not self._continues_header(i)), max(start, n_above)
            )
        else:
            # Above ids, a line of words is surely a title only if the ids are numbers.
            start = first = 0 if self.expected.ids and not is_value(row[0]) else first
            if len(self.rows[first]) < self.width:
                raise InputError(
                    f"The first row of {self.name} ({self.sample[first].line:.80}) does not have the table's "
                    f"{self.width} columns; mend it, or if it is a count or a title, {self._leave_out}."
                )
            names = next(filter(self._may_be_names, comment if header is None else []), [""] * self.width)
        lines = [" ".join(" ".join(row).split()) for row in self.rows[:start]]
        rivals = [lines[i] for i in range(start) if i > first or (i in wordy and i != first)]
        note = (
            f"Took {lines[first][:60]!r} for the header, and left out {rivals[-1][:60]!r}."
            if named and rivals
            else ""
        )
        numeric = all(self._numeric[j] for j in self.filled)
        gaps = "" if self.expected.ids else "lines" if len(self.filled) == 1 else "rows" * numeric
        names = [" ".join(name.split("\n")) for name in names]
        return Header(start, names, named, lines[:first], repeated, gaps, (note,) * bool(note))

    @property
    def _leave_out(self) -> str:
        return (
            "put a # in front"
            if self.expected.header_advice
            else f"leave it out with {spell_options('skip')}"
        )

    def _merit(self, i: int) -> tuple[bool, bool, int, int]:
        """Of several rows of words the header is the last, unless others have distinct and usual names."""
        row = list(filter(None, self.rows[i]))
        usual = 9 * self.expected.n_known(row) + sum(bare_name(cell) in _USUAL for cell in row)
        return not (i and self._are_units(i)), len(set(row)) > len(row) / 2, usual, i

    def _are_units(self, i: int) -> bool:
        cells = list(filter(None, self.rows[i]))
        # A lone m or V is as likely a name.
        units = [cell for cell in cells if _UNIT.fullmatch(cell) and (self.width > 1 or len(cell) > 1)]
        return 2 * len(units) > len(cells)

    def _continues_header(self, i: int) -> bool:
        """Whether a row under the header holds units or longer names. Any other is data, however faulty."""
        row = self.rows[i]
        names = not self.expected.ids and self._n_names(row) > 1 and len(set(row)) > len(row) / 2
        return not any(map(is_value, row)) and (names or self._are_units(i))

    def _may_be_names(self, row: list[str]) -> bool:
        """SNAP and numpy.savetxt write the header as a comment."""
        text = "".join(row)
        words = all(map(is_word, row)) and not re.search("[:=]", text) and (len(row) > 1 or " " not in text)
        return len(row) == self.width and (self._is_known(row) or (words and not self.expected.ids))

    def _is_known(self, row: list[str]) -> bool:
        return self.expected.n_known(row) >= min(2, self.width) and not any(map(is_value, row))

    def _known_header(self, header: bool | None) -> int | None:
        """A row of usual names above the data, whatever titles stand above it."""
        for i, row in enumerate(self.rows):
            if self._is_known(row) and (self._spans(i) or len(row) == self.width):
                starts = [k for k in range(i) if n_filled(self.rows[k]) >= min(2, self.width)]
                if any(self._recurs(self.rows[k][0], k) for k in starts):
                    break
                if header or self._n_names(row) or not all(self._recurs(c, i) for c in filter(None, row)):
                    return i
            if is_value(row[0]):
                break
        return None

    def _recurs(self, cell: str, i: int) -> bool:
        """Whether a cell of row i is also in a row that is neither a copy of that one nor above it."""
        seen = [list(map(str.lower, row)) for row in self.rows[: i + 1]]
        return bool(cell) and any(list(map(str.lower, row)) not in seen for row in self.rows_with(cell))

    def _n_names(self, row: list[str]) -> int:
        """How many of a row's cells are words above numbers."""
        shift = len(row) == self.width - 1 and not self._numeric[0]
        return sum(
            self._numeric[j] and is_word(row[j - shift]) for j in self.filled if 0 <= j - shift < len(row)
        )

    def _names(self, i: int) -> list[str]:
        """The names in the header, row i."""
        row = self.rows[i]
        if self._lacks_one_name(i):
            return ["", *row]
        if self._last_name_covers_the_rest(i):
            return row + [""] * (self.width - len(row))
        if len(row) <= max(self.filled, default=0):
            raise InputError(
                f"The header of {self.name} ({self.sample[i].line:.80}) has {counted(len(row), 'name')} "
                f"for {self.width} columns; name each column, put double quotes "
                f"around values that hold the separator, or if it is a title, {self._leave_out}."
            )
        return [row[0].removeprefix("#") or row[0], *row[1:]]

    def _last_name_covers_the_rest(self, i: int) -> bool:
        """Whether numbers go on after the last name, as a vector of features does, and none is asked for."""
        row, asked = self.rows[i], [str(column) for column in self.expected.asked if column is not None]
        before = {*map(bare_name, row[:-1]), *map(str, range(1, len(row)))}
        if not asked or not 2 < len(row) < self.width or not before.issuperset(map(bare_name, asked)):
            return False
        # Without a decimal point, the commas of a row may be decimal.
        pointed = self.separator != "," or any("." in line for _, line in self.sample[i + 1 :])
        return pointed and all(self._numeric[len(row) - 1 :])

    def _labels_a_matrix(self, i: int, labels: list[str]) -> bool:
        """Whether the rows under row i begin with the `labels`, in their order."""
        cells = [row[0] for row in self.rows[i + 1 :]]
        return self.width > 3 and len(cells) >= min(len(labels), 10) and cells == labels[: len(cells)]

    def _lacks_one_name(self, i: int) -> bool:
        """R's write.table gives the row names no name, and pandas may write its index so."""
        row, cells = self.rows[i], [row[0] for row in self.rows[i + 1 :]]
        if len(row) != self.width - 1 or not self._columns[-1] or len(set(cells)) < len(cells):
            return False
        if self._labels_a_matrix(i, row):
            return True
        quoted = self.sample[i].line.startswith('"') and self.sample[-1].line.startswith('"')
        if len(row) == 1 and " " in row[0] and not quoted:
            return False
        counts = list(map(str, range(len(cells) + 1)))
        if cells in (counts[1:], counts[:-1]) or (quoted and all(map(str.isdecimal, cells))):
            return True
        # Row names that are words cannot be told from a column of ids.
        return not self.expected.ids and (quoted or not self._numeric[0])

    def _top(self, n_above: int) -> int:
        """The first row that is no title, if none of the `n_above` the data spans the table."""
        if not n_above:
            return 0
        row = self.rows[n_above - 1]
        # Above rows that begin with a word, a line that ends in a number may be one of them.
        if not self._numeric[0] and is_value(row[-1]):
            return n_above - 1
        if self._lacks_one_name(n_above - 1) and len(row) > 1 and self.sample[-1].line[0] == '"':
            return n_above - 1
        # Right above the data, one word or several cells are a header that does not fit: see `_names`.
        short = len(row) == self.width - 1 > 1 or (len(row) == 1 and " " not in row[0])
        n_names = self._n_names(row)
        return n_above - (
            (short and n_names > 0 and not self.expected.ids) or (self.separator != " " and n_names > 1)
        )

    def _may_be_data(self, i: int) -> bool:
        row = self.rows[i]
        first = next(filter(None, row), "")
        if not is_word(first):
            return not (self._n_names(row) and not row[0])
        fits = len(row) == self.width if self.separator == " " else len(row) >= self.width - 1
        if first.endswith(":") or not (fits or (len(row) == self.width - 1 and not any(self._numeric[1:]))):
            return False
        if self._n_names(row):
            # An id may be a word among numbers.
            full = self.expected.ids and n_filled(row) >= len(self.filled)
            return full and (
                any(map(is_value, row)) or self._recurs(first, i) or self.expected.is_node(first)
            )
        return n_filled(row) >= min(2, len(self.filled)) or first in self._columns[0]

    def _spans(self, i: int) -> bool:
        """Whether row i is as wide as a header."""
        row = self.rows[i]
        if (self.separator == " " and len(row) != self.width) or len(row) <= max(self.filled, default=0):
            return self._lacks_one_name(i) or self._last_name_covers_the_rest(i)
        named = sum(bool(row[j]) for j in self.filled)
        return 2 * named > len(self.filled) or (named > 0 and not row[0])

    def _is_header(self, i: int) -> bool:
        row, below, ids = self.rows[i], self.rows[i + 1 :], self.expected.ids
        values = [cell for cell in row if cell not in MISSING and not is_word(cell)]
        if not below:
            return not ids and not values and any(map(is_word, row))
        columns = [[other[j] for other in below if len(other) > j] for j in range(len(row))]
        numbered = bool(values) and list(filter(None, row)) == [str(j) for j in range(len(values))]
        answer: bool | None
        labels = row if len(row) < self.width else [] if is_value(row[0]) else row[1:]
        if (
            self._labels_a_matrix(i, labels)
            or (not row[0] and sorted(labels) == sorted(columns[0]))
            or (numbered and not row[0] and (ids or _are_distinct_counts(columns[0])))
        ):
            answer = True
        elif numbered and (ids or all(row)):
            answer = self._is_numbered_header_of_ids(i) if ids else _is_numbered_header(columns)
        elif ids and (any(map(is_value, row)) or self.expected.is_node(row[0])):
            answer = False
        elif self._lacks_one_name(i) and not values:
            answer = True
        elif ids and self._n_names(row):
            answer = not any(self._recurs(cell, i) for cell in row[:2])
        elif n_names := self._n_names(row):
            many = n_names >= max(2, len(values)) or not values
            answer = many or _are_labels(values) or self.expected.n_known(row) > 0 or None
        elif values and not ids:
            answer = _is_header_of_numbers(row, values, below)
        else:
            answer = self._is_header_of_words(i, columns)
        if answer is None:
            what = "the header that pandas gives to unnamed columns, or" if numbered else "a header or"
            raise self.expected.unclear_header(
                self.name, " ".join(self.sample[i].line.split()), f"{what} data"
            )
        return answer

    def _is_header_of_words(self, i: int, columns: list[list[str]]) -> bool | None:
        """Among words, a name is the one that does not come again."""
        row, ids = self.rows[i], self.expected.ids
        recurs = [self._recurs(cell, i) for cell in row[:_SEARCHED] if is_word(cell) or (ids and cell)]
        # A row of labels may come again whole, as it must in a single column.
        if not ids and row in self.rows[i + 1 :] and (len(row) == 1 or not self.expected.n_known(row)):
            return False
        if self.expected.n_known(row) and not (any(recurs) if ids else all(recurs)):
            return True
        if not recurs or any(recurs) or any(self._numeric[j] for j in self.filled):
            return False
        if not ids and len(columns[0]) > 2 and all(2 * len(set(c)) <= len(c) + 1 for c in columns):
            return True
        # Ids such as n1, or codes of one fixed length, look like the values under them.
        shapes = {_shape(cell) for column in columns for cell in column}
        return False if all(_shape(cell) in shapes and re.search(r"\d", cell) for cell in row) else None

    def _is_numbered_header_of_ids(self, i: int) -> bool | None:
        """Whether 0,1 is pandas' header or the commonest first edge; None if it cannot be told."""
        row, below = self.rows[i], self.rows[i + 1 :]
        cells = [cell for other in below for cell in other[:2]]
        if not any(map(_WHOLE.fullmatch, cells)) or below[0] == row != ["0", "1"]:
            return not self.expected.is_node("0") or below[0] == row
        if self.expected.nodes is not None:
            # A node table lists each node once.
            if any(other[0] == "0" for other in below):
                return True
            return False if self.expected.is_node("0") or cells[0] == "1" else None
        if self.separator == " " or len(row) == 1 or not all(map(str.isdecimal, cells)) or below[0] == row:
            return False
        for j in range(2, n_filled(row)):
            column = [other[j] for other in below if len(other) > j]
            if not all(map(str.isdecimal, column)) or min(map(int, column), default=0) > j + 1:
                return None
        ends = [(int(other[0]), int(other[1])) for other in self.rows[i:] if len(other) > 1]
        met = list(dict.fromkeys(end for pair in ends for end in pair))
        keys = [[u for u, _ in ends], [v for _, v in ends], [max(pair) for pair in ends]]
        # A real edge comes first because the rows are sorted, or because nodes are numbered as they appear.
        if met == list(range(len(met))) or (any(key == sorted(key) for key in keys) and self._recurs("0", i)):
            return False
        return None


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell) if len(cell) < 8 or not re.fullmatch(r"[\da-fA-Fx-]+", cell) else "hex"


def _are_distinct_counts(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _steps(values: list[str]) -> list[float]:
    """The differences of plain numbers, or nothing if any is not one."""
    if not all(re.fullmatch(r"\d{1,15}(\.\d+)?", value) for value in values):
        return []
    return [round(b - a, 9) for a, b in pairwise(map(float, values))]


def _are_labels(values: list[str]) -> bool:
    """Whether the numbers in a row of names rise as years, wavelengths and pandas' default names do."""
    steps = _steps(values)
    return values in (["0"], ["0", "1"]) or (len(steps) >= 2 and min(steps) > 0)


def _is_header_of_numbers(row: list[str], values: list[str], below: list[list[str]]) -> bool | None:
    """Years or wavelengths may be the names. They rise, in a way that the rows under them do not."""
    steps = _steps(values)
    if len(steps) < 2 or min(steps) <= 0:
        return False
    later = [cell for other in below[:20] for cell in other if cell and not is_word(cell)]
    rows = [list(filter(is_value, other)) for other in below[:3]]
    if len(set(steps)) == 1:
        alike = len(steps) < 5 and any(len(cell) == len(values[0]) for cell in later)
        if alike or any(len(set(_steps(other))) == 1 for other in rows):
            return False
    # A few numbers may rise unevenly by chance, unless they alone are years.
    elif len(steps) < 9 or any(map(_are_labels, rows)):
        years_below = sum(1 for cell in later if _YEAR.fullmatch(cell))
        if not all(map(_YEAR.fullmatch, values)) or 4 * years_below > len(later):
            return False
    return True if len(values) < len(row) and (is_word(row[0]) or not row[0]) else None


def _is_numbered_header(columns: list[list[str]]) -> bool | None:
    """Whether 0,1,2 is the header that pandas gives to an array; None if it could be a first observation."""
    known = [[cell for cell in column if cell not in MISSING] or ["0"] for column in columns]
    whole = [all(map(_WHOLE.fullmatch, column)) for column in known]
    if all(whole):
        ranges = [(min(map(int, column)), max(map(int, column))) for column in known]
        fits = all(2 * low - high - 1 <= j <= 2 * high - low + 1 for j, (low, high) in enumerate(ranges))
        # A single column of counts or states often begins with 0.
        return False if fits and len(columns) == 1 else (not fits and len(columns) > 3) or None
    cells = [cell for column in known for cell in column]
    # A program that writes 3.0 would have written 0.0.
    pointed = not any(whole) and any(re.fullmatch(r"-?\d+[.,]0", cell) for cell in cells)
    return len(columns) > 2 or pointed or all(map(is_word, known[0])) or None
