"""Finding a table's columns, the same way for files and data frames."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Bools, Floats, Ints

Column: TypeAlias = str | int


def usual_names(words: str, endings: str = "") -> frozenset[str]:
    """Each word alone and with each ending, to be compared with a `bare_name`."""
    return frozenset(word + ending for word in words.split() for ending in ["", *endings.split()])


TIME = usual_names(
    "time timestamp ts t date datetime year unixtime unixtimestamp unixts epoch created createdat",
    "utc s sec ms",
)


class Columns(Protocol):
    """A table whose columns are read on demand, by index from 0."""

    name: str
    """What messages call the table."""
    names: Sequence[str]
    """One a column; empty text where there is no header."""

    def preview(self) -> str:
        """The header or the first row, for a message."""

    def is_dated(self, column: int) -> bool:
        """Whether the column holds dates, as opposed to numbers or other text."""

    def is_clock(self, column: int) -> bool:
        """Whether the column holds times of day, such as 09:30."""

    def codes(self, *columns: int) -> tuple[NDArray[Any], list[Ints]]:
        """The distinct values of the columns together, and each column as positions among them."""

    def times(self, column: int, *, clock: int | None = None, allow_missing: bool = False) -> NDArray[Any]:
        """The column as numbers or datetime64. `clock` is a column with the time of day of its dates."""

    def numbers(self, column: int) -> NDArray[Any]:
        """The column as numbers, with NaN where it is empty."""

    def values(self, column: int) -> NDArray[Any]:
        """The column as `numbers` if it holds only those, and otherwise as objects with None where empty."""

    def texts(self, column: int) -> tuple[list[str], Ints]:
        """The column's distinct texts, sorted, and each row's position among them. A missing one is empty."""

    def finite(self, column: int) -> Floats:
        """`numbers` as floats, without infinities."""
        values = self.numbers(column).astype(np.float64, copy=False)
        self.refuse(column, np.isinf(values), "infinite", "mend that value or leave it empty")
        return values

    def named(self, words: Collection[str], among: Iterable[int] | None = None) -> list[int]:
        """The columns whose `bare_name` is one of `words`."""
        among = range(len(self.names)) if among is None else among
        return [i for i in among if bare_name(self.names[i]) in words]

    def refuse(self, column: int, rows: Bools, fault: str, remedy: str = "mend or remove that row") -> None:
        """Raise an error that names the first of the marked `rows`, if there is one."""
        if rows.any():
            raise InputError(
                f"In {self.name}, {column_label(self.names, column)} is {fault} in row {rows.argmax() + 1:,} "
                f"of the data; {remedy}."
            )


def plain(name: str) -> str:
    """A name without letter case, spaces and punctuation: "From Node_Id" is "fromnodeid"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def bare_name(name: str) -> str:
    """`plain` without a unit in brackets: "Time (s)" is "time"."""
    return plain(re.sub(r"(?<=.)[(\[].*", "", name))


def find_column(table: Columns, column: Column, option: str) -> int:
    """The index of a column given by name, in any letter case, or by position counted from 1."""
    text = str(column).strip()
    if not isinstance(column, int | np.integer):
        for spell in (str, str.casefold, plain):
            found = [i for i, name in enumerate(table.names) if spell(name) == spell(text) != ""]
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(
                    f"{table.name} has {len(found)} columns named {text!r}; give a position, "
                    f"such as {spell_options(**{option: found[0] + 1})}."
                )
    if not re.fullmatch(r"-?\d+", text):
        raise InputError(
            f"{table.name} has no column {text!r} ({table.preview()}); "
            f"give {spell_options(option)} as a name from the header or as a position from 1."
        )
    if isinstance(column, str) and [name for name in table.names if name][:2] == ["0", "1"]:
        # Here "1" is a name, so a position beside it would be off by one.
        raise InputError(
            f"The columns of {table.name} are named by numbers, and none is {text} ({table.preview()}); "
            f"give {spell_options(option)} as one of those names."
        )
    if not 1 <= int(text) <= len(table.names):
        raise InputError(
            f"Columns count from 1 and {table.name} has {len(table.names)}, so {spell_options(option)} "
            f"cannot be {text}; give a position from 1 to {len(table.names)}, or a name."
        )
    return int(text) - 1


def column_name(names: Sequence[str], column: int) -> str:
    """What results call a column, with or without a header."""
    return names[column] or f"column {column + 1}"


def column_label(names: Sequence[str], column: int) -> str:
    """What messages call a column."""
    return f"column {names[column]!r}" if names[column] else f"column {column + 1}"
