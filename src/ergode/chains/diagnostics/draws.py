"""A run's draws as chains of named quantities: the one form that every kind of input is brought to."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ergode.chains.diagnostics.hamiltonian import record_kind, sampler_columns
from ergode.chains.diagnostics.walkers import count_walkers, deal, walkers_in_words
from ergode.core.columns.lookup import Column
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import listing
from ergode.core.types import Floats

# What follows a variable's name in the name of one of its numbers: Stan's .2, :1 and .real, or any brackets.
_ELEMENT = r"([.:](\d+|real|imag)|\[.*\])+"


@dataclass
class Draws:
    """For each quantity, its chains, which may hold NaN. `notes` say how the input was read.

    `records` has the chains of what the sampler recorded, under "divergent" and "energy".
    """

    columns: dict[str, list[Floats]]
    notes: list[str] = field(default_factory=list)
    records: dict[str, list[Floats]] = field(default_factory=dict)
    name: str = "draws"

    @classmethod
    def joined(cls, parts: Sequence[Self], burn_in: int) -> Self:
        """The chains of all parts, after `burn_in`. A record that only some have is empty in the others."""
        columns = {
            name: [x[burn_in:] for part in parts for x in part.columns[name]] for name in parts[0].columns
        }
        records = {
            kind: [
                x[burn_in:] for part in parts for x in part.records.get(kind, [np.empty(0)] * part.n_chains)
            ]
            for kind in {kind for part in parts for kind in part.records}
        }
        notes = list(dict.fromkeys(note for part in parts for note in part.notes))
        if burn_in:
            notes.append(f"The first {burn_in:,} draws of each chain were dropped, as asked.")
        return cls(columns, notes, records, parts[0].name)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def n_chains(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def select(self, name: str, option: str) -> list[str]:
        """`matching`, or an error that tells the user to mend `option`."""
        if found := matching(self.columns, name):
            return found
        raise InputError(
            f"{self.name} has no quantity {name!r}; give {spell_options(option)} one of "
            f"{listing(self.names)}."
        )

    def only(self, asked: Sequence[Column]) -> Self:
        """The quantities that were `asked` for by name or by position from 1, or all if none were."""
        names = self.names
        columns: dict[str, list[Floats]] = {}
        for text in (str(column).strip() for column in asked):
            if text.isdecimal() and 0 < int(text) <= len(names) and text not in names:
                text = names[int(text) - 1]
            columns |= {key: self.columns[key] for key in self.select(text, "column")}
        return replace(self, columns=columns or self.columns)

    def set_sampler_aside(self, keep: Collection[str] = ()) -> None:
        """Take the sampler's own columns from the quantities, but for those to `keep`."""
        own = sampler_columns(self.columns)
        self.records |= {kind: self.columns[name] for name in own if (kind := record_kind(name))}
        self.columns = {name: x for name, x in self.columns.items() if name in keep or name not in own}
        if left := [name for name in own if not (name in keep or name.endswith("__") or record_kind(name))]:
            self.notes.append(f"Left out as the sampler's own: {listing(left, 3)}.")

    def unflatten(self, count: int | None = None) -> None:
        """Deal each chain out to `count` walkers; by default, a lone chain to as many as it shows."""
        if count is None:
            count = count_walkers(x[0] for x in self.columns.values()) if self.n_chains == 1 else 1
        if count > 1:
            for group in (self.columns, self.records):
                group |= {name: [w for x in chains for w in deal(x, count)] for name, chains in group.items()}
            self.notes.append(walkers_in_words(count))


def matching(names: Collection[str], asked: str) -> list[str]:
    """The quantity of that name, or else all the numbers of that variable. theta[1] may stand for theta.1.

    Names are case-sensitive. Another letter case is taken only where it can mean one variable alone.
    """
    if (asked := asked.strip()) in names:
        return [asked]
    for fold in (str, str.casefold):
        wanted = fold(_dotted(asked))
        found = [name for name in names if fold(_dotted(name)) == wanted] or [
            name
            for name in names
            if re.fullmatch(re.escape(fold(asked)) + _ELEMENT, fold(name))
            or re.fullmatch(re.escape(wanted) + _ELEMENT, fold(_dotted(name)))
        ]
        if len({_dotted(name)[: len(wanted)] for name in found}) == 1:
            return found
    return []


def _dotted(name: str) -> str:
    return re.sub(r"[\[,]\s*", ".", name).replace("]", "")
