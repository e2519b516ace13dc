"""The rows of delimited text as columns, or an error that shows the faulty row.

Arrow's CSV reader splits the rows. It takes only tidy rows of one length, and the csv module makes others so.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from io import BytesIO, TextIOWrapper

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from ergode.core.errors import InputError
from ergode.io.tables.cells import MISSING, TEXT, arrow_buffer, as_text
from ergode.io.tables.dialect import QUOTED, Layout
from ergode.io.tables.headers import Header
from ergode.io.tables.hints import Reading
from ergode.io.tables.table import Table

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
# Between tabs, programs write a cell such as `"Heroes" live` as it is. Group 1 is a cell that was quoted.
_QUOTING = re.compile(rf'(?<![^\n\t])(?:({QUOTED})(?![^\n\t])|"[^"\t\n]*"[^\t\n]*)')
# A smaller file is read before Numba has started.
_COMPILED_FROM = 2**20


def load_rows(layout: Layout, name: str, reading: Reading) -> Table:
    """The table in `layout`, by the quickest way that its rows allow."""
    body, separator, header, sample = layout.body, layout.separator, layout.header, layout.sample
    width = len(header.names)
    table = partial(Table, name, reading, header.names, continental=separator == ";")
    if not sample:
        return table([as_text([])] * width)
    if len(body) > _COMPILED_FROM and all(cell.lstrip("-").isdecimal() for cell in sample[0]):
        from ergode.io.tables.integers import read_integers

        if (integers := read_integers(body, separator, width)) is not None:
            return table(integers)
    if '"' not in body or _is_well_quoted(body, separator):
        parse = partial(_parse, arrow_buffer(body.encode()), separator, width, header.gaps == "lines")
        grouped = "." in body and (reading.decimal == "," if reading.decimal else separator == ";")
        if header.gaps and not grouped:
            with suppress(pa.ArrowInvalid):
                return table(parse(pa.float64()), written=cache(partial(parse, TEXT)))
        with suppress(pa.ArrowInvalid):
            if _are_plain(columns := parse(TEXT), header):
                return table(columns)
    with TextIOWrapper(even := BytesIO(), "utf-8", newline="", write_through=True) as lines:
        csv.writer(lines).writerows(_even_rows(layout, name))
        data = arrow_buffer(even.getvalue())
    return table(_parse(data, ",", width, True, TEXT, whole=True) if data.size else [as_text([])] * width)


def _parse(
    data: pa.Buffer, separator: str, width: int, gaps: bool, kind: pa.DataType, whole: bool = False
) -> list[pa.Array]:
    """Columns of one `kind`. Blocks of rows are parsed in parallel, unless cells may run over lines."""
    names = list(map(str, range(width)))
    columns = read_csv(
        data,
        ReadOptions(column_names=names, block_size=2**30 if whole else max(2**20, 2**11 * width)),
        ParseOptions(delimiter=separator, newlines_in_values=whole, ignore_empty_lines=not gaps),
        ConvertOptions(column_types=dict.fromkeys(names, kind), null_values=MISSING),
    ).columns
    # One column at a time, so that the table is not held twice.
    for j, cells in enumerate(columns):
        columns[j] = pc.ascii_trim_whitespace(cells).combine_chunks() if kind == TEXT else cells.to_numpy()
    return columns


def _is_well_quoted(body: str, separator: str) -> bool:
    """Whether each quote that opens a cell also ends it, on the same line. Arrow would not complain."""
    bare = f'[^"{separator}\\n]*|[^" {separator}\\n][^{separator}\\n]*'
    cell = f'(?:"(?:[^"\\n]|"")*"|{bare})'
    text = pa.scalar(body, pa.large_binary())
    return pc.match_substring_regex(text, f"^{cell}(?:[{separator}\\n]{cell})*$").as_py()


def _are_plain(columns: list[pa.Array], header: Header) -> bool:
    """Whether no row can be empty or a repeat of the header."""
    if not header.gaps and all(cells.index("").as_py() >= 0 for cells in columns):
        return False
    if not header.repeated:
        return True
    cells, name = next(pair for pair in zip(columns, header.names, strict=True) if pair[1])
    return pc.utf8_lower(cells).index(name.lower()).as_py() < 0


def _even_rows(layout: Layout, name: str) -> Iterator[list[str]]:
    """Rows of one length, without empty rows and repeated headers."""
    body, separator, header, width = layout.body, layout.separator, layout.header, len(layout.header.names)
    if '" ' in body and separator != " ":
        body = re.sub(rf"({QUOTED}) *(?![^\n{separator}])", r"\1", body)
    if '"' in body and separator == "\t":
        body = _QUOTING.sub(lambda cell: cell[1] or '"' + cell[0].replace('"', '""') + '"', body)
    repeated = "".join("\0".join(header.names).lower().split()).rstrip("\0") if header.repeated else None
    lines = TextIOWrapper(BytesIO(body.encode()), "utf-8", newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    limit, start = csv.field_size_limit(2**31 - 1), 0
    try:
        for row in rows:
            line, start = "".join("\0".join(row).lower().split()).rstrip("\0"), rows.line_num
            # With spaces there is no telling which value a short row lacks.
            if line.count("\0") >= width or (line and separator == " " and len(row) < width):
                marks = _SEPARATORS[separator]
                raise InputError(
                    f"A row of {name} ({' '.join(separator.join(row).split()):.120}) does not have the "
                    f"table's {width} columns, separated by {marks}; mend or remove it, and put double "
                    f"quotes around values that contain {marks}."
                )
            is_gap = header.gaps and (len(row) > 1 or header.gaps == "lines")
            if line != repeated and (line or is_gap):
                yield row[:width] + [""] * (width - len(row))
    except csv.Error:
        shown = body.split("\n", start + 1)[start]
        raise InputError(
            f"A row of {name} ({shown:.120}) has a quote that does not close its field; "
            'close it, and write a quote inside a quoted field as "".'
        ) from None
    finally:
        csv.field_size_limit(limit)
