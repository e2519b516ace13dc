"""From the content of a file to a `Table`."""

import json
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from ergode.core.columns.calendar import period_starts
from ergode.core.columns.lookup import plain
from ergode.core.errors import InputError
from ergode.io.tables.cells import TEXT, Cells, arrow_buffer, as_text, shown
from ergode.io.tables.delimited import load_rows
from ergode.io.tables.dialect import sniff
from ergode.io.tables.files import ARROW_STREAM, FEATHER, PARQUET, Content
from ergode.io.tables.hints import Expected, Reading
from ergode.io.tables.table import Table, as_integers
from ergode.io.tables.workbooks import load_sheet

MOST_PARQUET_CELLS = 10**9
_RETYPE = "save that column as 64-bit numbers, dates or text"


def load_table(content: Content, reading: Reading, expected: Expected) -> Table:
    """The table in a file's `content`. Every reader of tables begins here."""
    name, data, notes = content
    if isinstance(data, bytes):
        load = _load_columns if data.startswith((PARQUET, FEATHER, ARROW_STREAM)) else load_sheet
        table = load(data, name, reading, expected)
    elif re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', data):
        table = _load_json(data, name, reading)
    else:
        table = load_rows(layout := sniff(data, name, reading, expected), name, reading)
        table.titles, table.comments, table.notes = layout.header.titles, layout.comments, layout.header.notes
    table.notes = notes + table.notes
    return table


def _load_json(text: str, name: str, reading: Reading) -> Table:
    """One object a line, or an array of objects. Numbers stay text, so that long ids keep their digits."""
    if not text.lstrip().startswith("["):
        text = "[" + re.sub(r"(?<=\})\s*\n(?=\s*\{)", ",\n", text) + "]"
    try:
        rows = json.loads(text, parse_int=str, parse_float=str)
        if not all(type(row) is dict and not {*map(type, row.values())} <= {list, dict} for row in rows):
            raise ValueError("not one object of values for each row")
        names = list(dict.fromkeys(key for row in rows for key in row))
        columns = [as_text([shown(row.get(key)).strip() for row in rows]) for key in names]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is JSON but no table ({error!s:.100}); write one object a line.") from None
    return Table(name, reading, names, columns)


def _read_arrow(data: bytes, name: str) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    kind = "Parquet" if data.startswith(PARQUET) else "Feather"
    try:
        if kind == "Feather":
            opener = pa.ipc.open_file if data.startswith(FEATHER) else pa.ipc.open_stream
            stored = opener(arrow_buffer(data)).read_all()
        else:
            file = ParquetFile(arrow_buffer(data))
            if (size := file.metadata.num_rows * file.metadata.num_columns) > MOST_PARQUET_CELLS:
                raise InputError(
                    f"{name} has {size:,} cells, and the limit is {MOST_PARQUET_CELLS:,}; "
                    "keep only the rows and columns that you need."
                )
            stored = file.read()
        stored.validate(full=True)
        return stored
    except (pa.ArrowNotImplementedError, TypeError) as error:
        raise InputError(f"PyArrow cannot read a type in {name} ({error!s:.100}); {_RETYPE}.") from None
    except (pa.ArrowInvalid, OSError):
        raise InputError(f"{name} is a damaged or incomplete {kind} file; write it again.") from None


def _load_columns(data: bytes, name: str, reading: Reading, expected: Expected) -> Table:
    """Parquet or Feather. An index of pandas is a column if it has a name."""
    stored = _read_arrow(data, name)
    pandas = stored.schema.pandas_metadata or {}
    stored = stored.select([i for i, key in enumerate(stored.column_names) if "__index_level_" not in key])
    # Of evenly spaced integers, pandas stores only the range.
    for index in (index for index in pandas.get("index_columns", ()) if isinstance(index, dict)):
        values = range(index["start"], index["stop"], index["step"])
        if index["name"] not in (None, *stored.column_names) and len(values) == len(stored):
            stored = stored.append_column(str(index["name"]), [pa.array(values)])
    if not stored.num_columns:
        raise InputError(f"{name} has no columns; check that it is the right file.")
    asked = {plain(str(column)) for column in expected.asked if column}
    # Hive's partitioning keeps a column in the names of folders, as in year=2020/part.parquet.
    for folder in takewhile(lambda folder: "=" in folder.name, Path(name).absolute().parents):
        key, value = map(unquote, folder.name.replace("__HIVE_DEFAULT_PARTITION__", "").split("=", 1))
        if plain(key) in asked - set(map(plain, stored.column_names)):
            stored = stored.append_column(key, pa.repeat(value, len(stored)))
    described = {about.get("field_name"): about for about in pandas.get("columns", ())}
    columns, faults, factors = [], {}, set()
    for i, (key, column) in enumerate(zip(stored.column_names, stored.columns, strict=True)):
        about = described.get(key, {})
        if pa.types.is_dictionary(column.type) or about.get("pandas_type") == "categorical":
            factors.add(i)
        try:
            columns.append(_cells(column, str(about.get("numpy_type"))))
        except (pa.ArrowException, ValueError, OverflowError) as error:
            columns.append(np.full(len(column), np.nan))
            faults[i] = f"Column {key!r} of {name} cannot be read ({error!s:.100}); {_RETYPE}."
    table = Table(name, reading, stored.column_names, columns)
    table.integer_ids, table.faults, table.factors = True, faults, factors
    table.durations = {i for i, kind in enumerate(stored.schema.types) if pa.types.is_duration(kind)}
    return table


def _cells(column: pa.ChunkedArray, pandas_type: str) -> Cells:
    """Numbers and times keep their types, durations become seconds, and all else becomes text."""
    if pa.types.is_dictionary(kind := column.type):
        # Arrow cannot pick rows from the string views that Polars writes.
        kind = TEXT if pa.types.is_string_view(kind.value_type) else kind.value_type
        column = pa.chunked_array(
            [part.dictionary.cast(kind).take(part.indices) for part in column.chunks], kind
        )
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.to_numpy().astype("M8[us]")
    if period := re.fullmatch(r"period\[(.+)\]", pandas_type):
        return period_starts(column.cast(pa.int64()).fill_null(-(2**63)).to_numpy(), period[1])
    if pa.types.is_duration(kind):
        return as_integers(column.to_numpy() / np.timedelta64(1, "s"))
    if pa.types.is_integer(kind):
        return column.to_numpy()
    if pa.types.is_decimal(kind):
        # Databases store long ids as decimals. Those beyond 64 bits keep their digits as text.
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64()).to_numpy()
    if pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale):
        return as_integers(np.array(column.to_numpy(), np.float64))
    with suppress(pa.ArrowException):
        return column.cast(TEXT).fill_null("").combine_chunks()
    return as_text(column.to_pylist())
