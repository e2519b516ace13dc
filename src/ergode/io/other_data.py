"""Tracks and purchases: the tables that `ergode.networks.builders` makes graphs from."""

from collections.abc import Set
from typing import Literal
from warnings import warn

from ergode.core.columns.lookup import Column
from ergode.io.tables.files import FilePath, read_content
from ergode.io.tables.hints import NAME_THE_COLUMNS, Expected, Reading
from ergode.io.tables.loading import load_table
from ergode.io.tables.table import Table
from ergode.networks.builders import purchases, tracks
from ergode.networks.builders.purchases import Purchases
from ergode.networks.builders.tracks import Track

__all__ = ["Track", "read_purchases", "read_track"]


def read_track(
    path: FilePath,
    animal: str | int | None = None,
    *,
    time: Column | None = None,
    latitude: Column | None = None,
    longitude: Column | None = None,
    animal_column: Column | Literal[False] | None = None,
    sheet: str | int | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int = 0,
    comment: str | None = None,
) -> Track:
    """Read one animal's fixes from a Movebank CSV as downloaded, or any table of times and positions.

    Parameters
    ----------
    path : str or path
        A table in any form that `read_edges` takes.
    animal : str or int, optional
        Its name. Needed if the file has several; the error lists them.
    time, latitude, longitude, animal_column : str or int, optional
        Columns by name or by position from 1. Usual names are found unasked. ``animal_column=False`` takes
        all rows as one track.
    sheet, date_format, decimal, encoding, skip, comment : optional
        As in `read_edges`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("track.csv").write_text("time,lat,lon\\n2,54.1,-10.2\\n1,54.2,-10.1\\n3,,\\n")
    >>> read_track("track.csv")
    Track(animal=None, n_fixes=2, left_out={'no position': 1})
    """
    reading = Reading(None, sheet, date_format, decimal, encoding, skip, comment)
    table = _load(path, reading, tracks.WORDS, time, latitude, longitude, animal_column)
    return Track.from_columns(table, animal, time, latitude, longitude, animal_column)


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
) -> Purchases:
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
    reading = Reading(None, sheet, date_format, decimal, encoding, skip, comment)
    table = _load(path, reading, purchases.WORDS, customer, product, time)
    return Purchases.from_columns(table, customer, product, time)


def _load(path: FilePath, reading: Reading, words: Set[str], *asked: Column | None) -> Table:
    expected = Expected(words, asked, ids=True, header_advice=NAME_THE_COLUMNS)
    table = load_table(read_content(path, reading.encoding), reading, expected)
    # These results have no summary that could say what was guessed.
    for note in () if reading.encoding else table.notes:
        warn(note, stacklevel=3)
    return table
