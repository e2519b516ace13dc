"""From the content of a file to a `Table`."""

import json
import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from ergode.core.columns.lookup import plain
from ergode.core.errors import InputError
from ergode.io.tables.cells import TEXT, Cells, arrow_buffer, as_text, shown
from ergode.io.tables.delimited import load_rows
from ergode.io.tables.dialect import sniff
from ergode.io.tables.files import FEATHER, PARQUET, Content
from ergode.io.tables.hints import Expected, Reading
from ergode.io.tables.table import Table, as_integers
from ergode.io.tables.workbooks import load_sheet

MOST_PARQUET_CELLS = 10**9


def load_table(content: Content, reading: Reading, expected: Expected) -> Table:
    """The table in a file's `content`. Every reader of tables begins here."""
    name, data, notes = content
    if isinstance(data, bytes):
        load = _load_columns if data.startswith((PARQUET, FEATHER)) else load_sheet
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


def _load_columns(data: bytes, name: str, reading: Reading, expected: Expected) -> Table:
    """Parquet or Feather, without the index that pandas adds."""
    from pyarrow.parquet import ParquetFile

    kind = "Parquet" if data.startswith(PARQUET) else "Feather"
    try:
        if kind == "Feather":
            stored = pa.ipc.open_file(arrow_buffer(data)).read_all()
        else:
            file = ParquetFile(arrow_buffer(data))
            if (size := file.metadata.num_rows * file.metadata.num_columns) > MOST_PARQUET_CELLS:
                raise InputError(
                    f"{name} has {size:,} cells, and the limit is {MOST_PARQUET_CELLS:,}; "
                    "keep only the rows and columns that you need."
                )
            stored = file.read()
        stored.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError):
        raise InputError(f"{name} is a damaged or incomplete {kind} file; write it again.") from None
    stored = stored.select([i for i, key in enumerate(stored.column_names) if "__index_level_" not in key])
    if not stored.num_columns:
        raise InputError(f"{name} has no columns; check that it is the right file.")
    asked = {plain(str(column)) for column in expected.asked if column}
    # Hive's partitioning keeps a column in the names of folders, as in year=2020/part.parquet.
    for folder in takewhile(lambda folder: "=" in folder.name, Path(name).absolute().parents):
        key, value = map(unquote, folder.name.replace("__HIVE_DEFAULT_PARTITION__", "").split("=", 1))
        if plain(key) in asked - set(map(plain, stored.column_names)):
            stored = stored.append_column(key, pa.repeat(value, len(stored)))
    table = Table(name, reading, stored.column_names, map(_cells, stored.columns))
    table.integer_ids = True
    return table


def _cells(column: pa.ChunkedArray) -> Cells:
    """Numbers and times keep their types, and all else becomes text."""
    if pa.types.is_dictionary(kind := column.type):
        return _cells(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.to_numpy().astype("M8[us]")
    if pa.types.is_duration(kind):
        return _cells(column.cast(pa.int64()))
    if pa.types.is_integer(kind):
        return column.to_numpy()
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return as_integers(np.array(column.to_numpy(), np.float64))
    try:
        return column.cast(TEXT).fill_null("").combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return as_text(column.to_pylist())
