"""A table of who bought what and when."""

from typing import TYPE_CHECKING
from warnings import warn

from ergode.core.columns.lookup import Column
from ergode.io.tables.files import FilePath, read_content
from ergode.io.tables.hints import NAME_THE_COLUMNS, Expected, Reading
from ergode.io.tables.loading import load_table

if TYPE_CHECKING:
    from ergode.networks.builders.purchases import Purchases


def read_purchases(
    path: FilePath,
    customer: Column | None = None,
    product: Column | None = None,
    time: Column | None = None,
    *,
    sheet: str | int | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int = 0,
    comment: str | None = None,
) -> "Purchases":
    """Read one purchase a row from a table in any form that `read_edges` takes.

    Parameters
    ----------
    path : str or path
    customer, product, time : str or int, optional
        Columns by name or by position from 1. Usual names are found unasked.
    sheet, date_format, decimal, encoding, skip, comment : optional
        As in `read_edges`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("orders.csv").write_text("user,item,date\\nann,tea,2024-01-05\\nann,jam,2024-01-09\\n")
    >>> read_purchases("orders.csv")
    Purchases(n_customers=1, n_products=2, n_purchases=2, n_repeats=0)
    """
    from ergode.networks.builders.purchases import WORDS, Purchases

    reading = Reading(None, sheet, date_format, decimal, encoding, skip, comment)
    expected = Expected(WORDS, (customer, product, time), ids=True, header_advice=NAME_THE_COLUMNS)
    table = load_table(read_content(path, encoding), reading, expected)
    for note in table.notes:
        warn(note, stacklevel=2)
    return Purchases.from_columns(table, customer, product, time)
