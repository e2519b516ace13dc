"""The reader of tables of measurements, which the commands share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ergode.core.columns.lookup import Column
from ergode.core.errors import InputError
from ergode.io.tables.files import FilePath, read_content
from ergode.io.tables.hints import NAME_THE_IDS, Expected, Reading
from ergode.io.tables.loading import load_table
from ergode.io.tables.table import Table

__all__ = ["Reading", "open_data"]

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|average|mean):?")


@contextmanager
def open_data(
    path: FilePath, reading: Reading | None = None, asked: Iterable[Column | None] = ()
) -> Iterator[Table]:
    """Open a table of measurements: delimited text, a workbook or Parquet, or ``-`` for standard input.

    Parameters
    ----------
    path : str or path
    reading : Reading, optional
    asked : iterable of str, int or None
        The columns that the user named, which help to tell a header from data.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("doses.csv").write_text("dose;effect;site\\n0,5;12;arm\\n1,5;NA;leg\\n")
    >>> with open_data("doses.csv") as table:
    ...     print(table.names, table.kind(2), table.matrix([0, 1]).tolist())
    ['dose', 'effect', 'site'] text [[0.5, 12.0], [1.5, nan]]
    """
    reading = reading or Reading()
    expected = Expected(asked=tuple(asked), header_advice=NAME_THE_IDS * reading.of_nodes)
    table = load_table(read_content(path, reading.encoding), reading, expected)
    last, width = table.n_rows - 1, str(len(table.names))
    # Some programs write the numbers of rows and columns above the data.
    counts = [str(last)], [str(last), width], [width, str(last)]
    if reading.header is None and not any(table.names) and last > 4 and (row := table.row(0)) in counts:
        raise expected.unclear_header(table.name, " ".join(row), "a count of the rows, or data")
    # A sum under the table would pass for one more observation.
    column, label = next(((j, cell) for j, cell in enumerate(table.row(last)) if cell), (0, ""))
    if last > 0 and _TOTAL.fullmatch(label) and (codes := table.texts(column)[1])[-1] not in codes[:-1]:
        raise InputError(
            f"The last row of {table.name} ({' | '.join(table.row(last)):.80}) seems to sum up the "
            "others; remove it, or change its label."
        )
    yield table
