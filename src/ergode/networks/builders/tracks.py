"""One animal's track from a table of times and positions, without Movebank's outliers and duplicates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.calendar import join_calendar
from ergode.core.columns.factorize import is_new
from ergode.core.columns.lookup import TIME, Column, Columns, bare_name, column_label, usual_names
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Bools, Floats, Seed
from ergode.networks.builders.common import MOST_EDGES, needed_columns, usual_column
from ergode.networks.graph.convert import Frame

if TYPE_CHECKING:
    from ergode.networks.builders.proximity import ProximityGraph

# Each role's names in order of preference, Movebank's first.
_TIME = {"timestamp"}, TIME
_LATITUDE = {"locationlat"}, {"lat", "latitude", "decimallatitude"}
_LONGITUDE = {"locationlong"}, {"lon", "long", "lng", "longitude", "decimallongitude"}
_ANIMAL = (
    {"individuallocalidentifier"},
    usual_names("animal individual bird track", "id name"),
    {"taglocalidentifier", "tag", "tagid", "device", "deviceid", "collar", "collarid"},
)
_OUTLIER = {f"{who}markedoutlier" for who in ("algorithm", "manually", "import")} | {"outlier"}
WORDS = set().union(*_TIME, *_LATITUDE, *_LONGITUDE, *_ANIMAL) - {"t"}
_TRUE, _FALSE = {"true", "t", "yes", "y", "1", "1.0"}, {"false", "f", "no", "n", "0", "0.0"}
_LISTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """The fixes of one animal, sorted by time.

    Build it with `ergode.io.read_track` or `from_frame`.

    Attributes
    ----------
    time : array of shape (n_fixes,)
        Numbers, or datetime64 in UTC.
    latitude, longitude : arrays of shape (n_fixes,)
    animal : str or None
        Its name as in the file, if the file names one.
    left_out : mapping
        The number of rows that were left out, by the first reason that applies: "no animal",
        "other animals", "invisible", "outlier", "no position" and "duplicate". Only reasons that occur.
    """

    time: NDArray[Any]
    latitude: Floats
    longitude: Floats
    animal: str | None
    left_out: Mapping[str, int]

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        animal: str | int | None = None,
        *,
        time: Column | None = None,
        latitude: Column | None = None,
        longitude: Column | None = None,
        animal_column: Column | Literal[False] | None = None,
    ) -> Self:
        """From a data frame (pandas, Polars, PyArrow, ...), with the arguments of `read_track`."""
        return cls.from_columns(Frame(frame), animal, time, latitude, longitude, animal_column)

    @classmethod
    def from_columns(
        cls,
        table: Columns,
        animal: str | int | None,
        time: Column | None,
        latitude: Column | None,
        longitude: Column | None,
        animal_column: Column | Literal[False] | None,
    ) -> Self:
        """From the table that a reader or a converter holds."""
        columns = needed_columns(
            table, time=(time, *_TIME), latitude=(latitude, *_LATITUDE), longitude=(longitude, *_LONGITUDE)
        )
        times = table.times(columns[0], allow_missing=True)
        if time is None:
            times, parts = join_calendar(table, times, columns[0], columns, "time")
            columns += parts
        if len(times) == 0:
            raise InputError(f"{table.name} has a header and no fixes; check that it is the right file.")
        north, east = map(table.finite, columns[1:3])
        name, reasons = _choose_animal(table, _animal_column(table, animal_column, columns), animal)
        reasons |= _marks(table, len(times)) | {"no position": np.isnan(north + east)}
        kept, left_out = np.ones(len(times), np.bool_), {}
        for reason, applies in reasons.items():
            left_out[reason] = int(np.sum(kept & applies))
            kept &= ~applies
        table.refuse(columns[0], kept & np.isnan(times), "empty")
        rows = np.flatnonzero(kept)
        rows = rows[np.argsort(times[rows], kind="stable")]
        if not is_new(times[rows]).all():
            rows = rows[np.lexsort((east[rows], north[rows], times[rows]))]
        new = is_new(times[rows]) | is_new(north[rows]) | is_new(east[rows])
        left_out["duplicate"], rows = int(np.sum(~new)), rows[new]
        left_out = {reason: count for reason, count in left_out.items() if count}
        if len(rows) == 0:
            counts = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items())
            raise InputError(f"No fix of {table.name} is left ({counts}); choose another animal or file.")
        return cls(times[rows], north[rows], east[rows], name, left_out)

    def graph(
        self, distance_km: float | Literal["auto"] = "auto", *, max_edges: int = MOST_EDGES, rng: Seed = 0
    ) -> "ProximityGraph":
        """Link the fixes that are near each other; see `ergode.networks.proximity_graph`."""
        from ergode.networks.builders.proximity import proximity_graph

        return proximity_graph(
            latitude=self.latitude,
            longitude=self.longitude,
            time=self.time,
            distance_km=distance_km,
            max_edges=max_edges,
            rng=rng,
        )

    def __repr__(self) -> str:
        return f"Track(animal={self.animal!r}, n_fixes={len(self.time)}, left_out={dict(self.left_out)})"


def _animal_column(table: Columns, given: Column | Literal[False] | None, used: list[int]) -> int | None:
    if given is False:
        return None
    if given is not None:
        return usual_column(table, given, "animal_column")
    for words in _ANIMAL:
        column = usual_column(table, None, "animal_column", words)
        if column is not None and any(table.texts(column)[0]):
            return column
    # Several animals taken for one would give a wrong track, so a column that could name them is asked about.
    for column, label in enumerate(map(bare_name, table.names)):
        if column in used or label in {"visible", "manuallymarkedvalid", *_OUTLIER}:
            continue
        values, codes = table.texts(column)
        names = [value for value in values if value]
        repeated = 1 < len(names) <= len(codes) / 2
        if repeated and (label in ("id", "name") or re.search(r"[^\W\d]", "".join(names))):
            if label in ("id", "name"):
                return column
            choice = spell_options(animal_column=table.names[column] or column + 1)
            raise InputError(
                f"In {table.name}, {column_label(table.names, column)} ({names[0]:.30}, {names[1]:.30}) may "
                f"name several animals; give {choice} if so, "
                f"or {spell_options(animal_column=False)} if all rows are one track."
            )
    return None


def _choose_animal(table: Columns, column: int | None, animal: Any) -> tuple[str | None, dict[str, Bools]]:
    """The animal's name as the file has it, and the rows that are not its own."""
    if column is None:
        if animal is not None:
            raise InputError(
                f"{table.name} has no column of animals ({table.preview()}); name it with "
                f"{spell_options('animal_column')}, or leave out {spell_options('animal')}."
            )
        return None, {}
    names, codes = table.texts(column)
    found = known = [i for i, name in enumerate(names) if name]
    if animal is not None:
        text = str(animal).strip()
        found = [i for i in known if names[i] == text]
        found = found or [i for i in known if names[i].casefold() == text.casefold()]
    if len(found) != 1:
        rows = np.bincount(codes)
        listed = ", ".join(f"{names[i]!r:.40} ({rows[i]:,} rows)" for i in known[:_LISTED]) or "none"
        listed += f" and {len(known) - _LISTED:,} more" * (len(known) > _LISTED)
        fault = f"{len(known):,} animals" if animal is None else f"no animal {animal!r:.40}"
        raise InputError(
            f"{table.name} has {fault}; choose one with {spell_options('animal')} from: {listed}."
        )
    return names[found[0]], {"no animal": ~np.isin(codes, known), "other animals": codes != found[0]}


def _marks(table: Columns, n_rows: int) -> dict[str, Bools]:
    """Movebank's flags. A fix that its owner marked valid stays, whatever a filter made of it."""

    def says(words: set[str], answers: set[str]) -> Bools:
        marked = np.zeros(n_rows, np.bool_)
        for column in table.named(words):
            values, codes = table.texts(column)
            if odd := [value for value in values if value.casefold() not in {"", *_TRUE, *_FALSE}]:
                raise InputError(
                    f"The value {odd[0]!r:.40} in {column_label(table.names, column)} of {table.name} is "
                    "neither true nor false; write one of those, or leave it empty."
                )
            marked |= np.array([value.casefold() in answers for value in values], np.bool_)[codes]
        return marked

    outlier = says(_OUTLIER, _TRUE) & ~says({"manuallymarkedvalid"}, _TRUE)
    return {"invisible": says({"visible"}, _FALSE), "outlier": outlier}
