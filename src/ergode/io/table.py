"""A table from delimited text or Parquet, held by DuckDB. Text stays text until a column is asked for."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.calendar import hidden_dates
from ergode.core.columns import Column, bare_name, column_label, spell_options
from ergode.core.errors import InputError
from ergode.core.factorize import factorize
from ergode.core.types import Ints
from ergode.io.cells import MISSING, Cells, Spelling, literal
from ergode.io.files import FilePath, decode, read_bytes
from ergode.io.layout import Layout, UnclearHeader, find_layout

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# DuckDB drops all that follows a quote that is never closed. A last, quoted row turns that into an error.
_END = "\x1f"
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}


class Table:
    """An `ergode.core.columns.Columns` over a file; see `open_table`.

    Attributes
    ----------
    name : str
    names : list of str
        One a column; empty text where there is no header.
    titles, comments : list of str
        What stood above the table.
    """

    def __init__(self, database: "DuckDBPyConnection", name: str, spelling: Spelling) -> None:
        self._database, self._spelling = database, spelling
        self.name = name
        self.names: Sequence[str] = []
        self.titles: list[str] = []
        self.comments: list[str] = []
        self._fields: list[str] = []
        self._types: list[str] = []
        self._separator = ""

    def __contains__(self, value: object) -> bool:
        """Whether some cell reads like this."""
        cells = ", ".join(f"{field}::VARCHAR" for field in self._fields)
        return self._first_row(f"{literal(str(value))} IN ({cells})") is not None

    def preview(self) -> str:
        if any(self.names):
            return f"its columns are {', '.join(self.names):.120}"
        return f"it has no header and its first row is {self._first_row('true')}"

    def is_dated(self, column: int) -> bool:
        return self._cells(column).look_dated()

    def is_clock(self, column: int) -> bool:
        return self._cells(column).look_like_clocks()

    def codes(self, *columns: int) -> tuple[NDArray[Any], list[Ints]]:
        """The distinct values of the columns, as text or a Parquet file's integers, and their positions."""
        for column in columns:
            self._require(column)
        fields = [self._fields[column] for column in columns]
        typed = all(re.search("INT|DOUBLE|FLOAT", self._types[column]) for column in columns)
        # Most ids are plain integers, which NumPy sorts faster than text can be hashed.
        same = "TRY_CAST({0} AS BIGINT) = {0}" if typed else "TRY_CAST({0} AS BIGINT)::VARCHAR = {0}::VARCHAR"
        if self._first_row(" OR ".join(f"({same.format(field)}) IS NOT TRUE" for field in fields)) is None:
            ids, codes = factorize([self._fetch(f"{field}::BIGINT") for field in fields])
            return ids if typed else np.fromiter(map(str, ids.tolist()), object, len(ids)), codes
        pointed = [self._first_row(f"NOT ends_with({field}::VARCHAR, '.0')") is None for field in fields]
        if any(pointed) and any(self._first_row(f"contains({f}::VARCHAR, '.')") is None for f in fields):
            raise InputError(
                f"In {self.name} one column writes its ids as 1.0 and another as 1 "
                f"({self._first_row('true')}); write them the same way."
            )
        union = " UNION ".join(f"SELECT DISTINCT {field}::VARCHAR AS id FROM cells" for field in fields)
        self._database.execute(f"CREATE OR REPLACE TABLE ids AS FROM ({union}) ORDER BY length(id), id")
        texts = self._database.sql("FROM ids").fetchnumpy()["id"]
        if broken := next((text for text in texts if "\n" in text), None):
            raise InputError(f"A value in {self.name} runs over lines ({broken!r:.60}); close its quote.")
        return np.asarray(texts), [self._look_up(field) for field in fields]

    def times(self, column: int, *, clock: int | None = None, allow_missing: bool = False) -> NDArray[Any]:
        """The column as integers, floats or datetime64 in UTC, with NaN or NaT where it is empty."""
        times = self._cells(column, clock).times()
        if not allow_missing and np.isnan(times).any():
            self._require(column, MISSING)
            self._require(column if clock is None else clock, MISSING)
        if hidden := hidden_dates(times, self.names[column]):
            choices = " or ".join(spell_options(date_format=pattern) for pattern in hidden[1])
            raise InputError(
                f"In {self.name}, {column_label(self.names, column)} seems to hold {hidden[0]}, which do not "
                f"sort as numbers; read them with {choices}."
            )
        return times

    def numbers(self, column: int) -> NDArray[Any]:
        """The column as integers or floats, with NaN where it is empty."""
        return self._cells(column).numbers()

    def texts(self, column: int) -> tuple[list[str], Ints]:
        """The column's distinct texts, sorted, and each row's position among them. A missing one is empty."""
        text = f"coalesce({self._fields[column]}::VARCHAR, '')"
        text = f"if({text} IN {MISSING}, '', {text})"
        self._database.execute(
            f"CREATE OR REPLACE TABLE ids AS SELECT DISTINCT {text} AS id FROM cells ORDER BY length(id), id"
        )
        return self._database.sql("FROM ids").fetchnumpy()["id"].tolist(), self._look_up(text)

    def _cells(self, column: int, clock: int | None = None) -> Cells:
        field, label = self._fields[column], column_label(self.names, column)
        if clock is not None:
            day, hour = f"{field}::VARCHAR", f"{self._fields[clock]}::VARCHAR"
            joined = f"regexp_replace({day}, '[ T]00:00(:00)?$', '') || ' ' || {hour}"
            field = f"if({day} IN {MISSING} OR {hour} IN {MISSING}, NULL, {joined})"
            label += f" with {column_label(self.names, clock)}"
        return Cells(self._database, field, f"{label} of {self.name}", self._spelling, self._separator == ";")

    def _require(self, column: int, missing: str = "('')") -> None:
        field = self._fields[column]
        if row := self._first_row(f"{field} IS NULL OR {field}::VARCHAR IN {missing}"):
            raise InputError(
                f"A row of {self.name} ({row}) has no value in {column_label(self.names, column)}; "
                "fill it in or remove the row."
            )

    def _fetch(self, expression: str) -> NDArray[Any]:
        return np.asarray(self._database.sql(f"SELECT {expression} AS x FROM cells").fetchnumpy()["x"])

    def _look_up(self, field: str) -> Ints:
        """Each cell's row in the table ``ids``. A join does not keep the order of the rows."""
        query = (
            f"SELECT cells.rowid::INT, ids.rowid::INT AS code FROM cells JOIN ids ON {field}::VARCHAR = id"
        )
        rows, found = self._database.sql(query).fetchnumpy().values()
        codes = np.empty(len(rows), np.int32)
        codes[np.asarray(rows)] = found
        return codes

    def _first_row(self, condition: str) -> str | None:
        """The first row that meets an SQL condition, as a message shows it."""
        cells = ", ".join(f"coalesce({field}::VARCHAR, '')" for field in self._fields)
        rows = self._database.sql(f"SELECT {cells} FROM cells WHERE {condition} LIMIT 1").fetchall()
        return (" ".join(" | ".join(rows[0]).split())[:120] or "empty") if rows else None

    def _load_parquet(self, path: Path) -> None:
        source = f"read_parquet({literal(str(path))})"
        columns = self._database.sql(f"DESCRIBE FROM {source}").fetchall()
        fields = [f"c{i}" for i in range(len(columns))]
        self._database.execute(f"CREATE TABLE cells AS FROM {source} AS file({', '.join(fields)})")
        kept = [i for i, column in enumerate(columns) if not column[0].startswith("__index_level_")]
        self._fields = [fields[i] for i in kept]
        self.names, self._types = [columns[i][0] for i in kept], [columns[i][1] for i in kept]

    def _load_text(self, path: Path, layout: Layout, quoted: bool, blanks: str) -> None:
        self.titles, self.comments, self._separator = layout.titles, layout.comments, layout.separator
        self._fields = fields = [f"c{i}" for i in range(layout.n_fields)]
        types = ", ".join(f"{field}: 'VARCHAR'" for field in fields)
        # Trimming is slow, and few cells need it.
        padded = " OR ".join(f"prefix({{0}}, '{blank}') OR suffix({{0}}, '{blank}')" for blank in blanks)
        trim = f"if({padded}, nullif(trim({{0}}, '{blanks}'), ''), {{0}}) AS {{0}}" if blanks else "{0}"
        # Files that were joined end to end repeat their header, perhaps after a byte order mark.
        same = [
            f"lower(trim({field}, '\ufeff\"')) IS NOT DISTINCT FROM lower({literal(name)})"
            for field, name in zip(fields, layout.names if layout.may_repeat else [], strict=False)
            if name
        ]
        # DuckDB cannot pad short rows in parallel when a quoted field may hold a line break.
        self._database.execute(f"""
            CREATE TABLE cells AS FROM (
                SELECT {", ".join(map(trim.format, fields))} FROM read_csv(
                    {literal(str(path))}, auto_detect = false, header = false, columns = {{{types}}},
                    delim = {literal(layout.separator)}, quote = '"', escape = '"', new_line = '\\n',
                    null_padding = true, strict_mode = true, parallel = {not quoted})
            ) WHERE coalesce({", ".join(fields)}) <> '{_END}' AND NOT ({" AND ".join(same) or "false"})""")
        width = len(layout.names)
        uneven = [f"{field} IS NOT NULL" for field in fields[width:]]
        if layout.separator == " ":
            # With spaces there is no telling which value a short row lacks.
            uneven.append(f"{fields[width - 1]} IS NULL")
        if uneven and (row := self._first_row(" OR ".join(uneven))):
            raise _uneven(self.name, row.rstrip("| "), layout)
        kept = [i for i in range(width) if layout.names[i] or self._first_row(f"{fields[i]} IS NOT NULL")]
        # Spreadsheets leave empty columns at the end. Those further left count, so that positions hold.
        self.names = layout.names[: max(kept, default=0) + 1]
        self._fields, self._types = fields[: len(self.names)], ["VARCHAR"] * len(self.names)


@contextmanager
def open_table(
    data: bytes,
    name: str,
    *,
    header: bool | None = None,
    words: Collection[str] = (),
    values: Container[str] = (),
    spelling: Spelling | None = None,
) -> Iterator[Table]:
    """Load a table from the bytes of a file (`ergode.io.files.read_bytes`).

    Parameters
    ----------
    name : str
        What messages call the file.
    header : bool, optional
        Whether the first row holds names. If that cannot be told, `UnclearHeader` is raised.
    words : collection of str
        Names that are likely in the header, as by `ergode.core.columns.bare_name`.
    values : container of str
        Values that are known to be data.
    spelling : Spelling, optional
        How dates and numbers are written, where the values leave it open.
    """
    import duckdb

    settings: Any = {"autoinstall_known_extensions": False, "temp_directory": ""}
    with TemporaryDirectory(prefix="ergode-") as folder, duckdb.connect(config=settings) as database:
        database.execute("SET enable_progress_bar = false")
        table = Table(database, name, spelling or Spelling())
        # DuckDB reads a copy: it would take the user's path for a pattern or an address.
        copy = Path(folder, "table")
        if data.startswith(b"PAR1") and b"\0" in data:
            copy.write_bytes(data)
            del data
            try:
                table._load_parquet(copy)
            except duckdb.Error:
                raise InputError(f"{name} is a damaged or incomplete Parquet file; write it again.") from None
        else:
            text = decode(data, name)
            del data
            layout = find_layout(text, name, header, words, values)
            del text
            body, layout = layout.body, replace(layout, body="")
            quoted = '"' in body
            blanks = "".join(
                blank for blank in " \t" if blank in body and (quoted or blank != layout.separator)
            )
            with copy.open("wb") as file:
                file.write(body.encode())
                file.write(f'\n"{_END}"\n'.encode() if quoted else b"\n")
            del body
            try:
                table._load_text(copy, layout, quoted, blanks)
            except duckdb.InvalidInputException as error:
                line = re.search(r"Original Line: *\n?(.*)", str(error))
                row = line[1][:120] if line else "not shown"
                if "Expected Number of Columns" in str(error):
                    raise _uneven(name, row, layout) from None
                raise InputError(
                    f"A row of {name} ({row}) has a quote that does not close its field; "
                    'close it, and write a quote inside a quoted field as "".'
                ) from None
        copy.unlink()
        yield table


@contextmanager
def open_named_table(
    path: FilePath, words: Set[str], asked: Iterable[Column | None], spelling: Spelling
) -> Iterator[Table]:
    """`open_table` on a file whose columns have usual names (`words`) or those that the user `asked` for."""
    try:
        with open_table(
            read_bytes(path), str(path), words=words | asked_names(*asked), spelling=spelling
        ) as table:
            yield table
    except UnclearHeader as error:
        raise InputError(f"{error}; give the columns by name, or add a header with usual names.") from None


def asked_names(*columns: Column | None) -> set[str]:
    """The names among columns that were given by name or position, as words to expect in the header."""
    return {bare_name(name) for name in columns if isinstance(name, str) and re.search(r"[^\W\d]", name)}


def _uneven(name: str, row: str, layout: Layout) -> InputError:
    separator = _SEPARATORS[layout.separator]
    return InputError(
        f"A row of {name} ({row}) does not have the table's {len(layout.names)} columns, separated by "
        f"{separator}; mend or remove it, and put double quotes around values that contain {separator}."
    )
