"""Edges and nodes as they were given, with the ids replaced by positions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ergode.core.columns.factorize import factorize, take_times
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Floats, Ints

ORDERS = ("time", "id", "rows", "none")


@dataclass(frozen=True)
class NodeList:
    """Nodes as listed, perhaps with times (NaN where unknown). A `bare` list is in arrival order."""

    name: str
    ids: NDArray[Any]
    time: NDArray[Any] | None = None
    bare: bool = False
    ignored: tuple[str, ...] = ()
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Records:
    """One entry for each edge as given.

    Attributes
    ----------
    ids : array of shape (n_ids,)
        Distinct ids, as integers or objects.
    source, target : arrays of shape (n_records,)
        Positions in `ids`.
    time : array of shape (n_records,) or None
        Numbers or datetime64, none missing.
    nodes : NodeList or None
    ignored : tuple of str
        What the simple graph and its order leave out.
    weight : array of shape (n_records,) or None
    directed : bool or None
        What the input or the user says of direction; None leaves it to the records.
    named_as_directed : bool
        Whether the two columns have names such as "from" and "to".
    side_names : pair of str
        What the two columns call their nodes, such as "user" and "item"; empty if they do not say.
    as_text : bool
        Whether integer ids stand for their digits in a file. They become text last, as integers sort faster.
    listed : array
        The positions in `ids` of the node list's entries; `canonical` fills it.
    """

    ids: NDArray[Any]
    source: Ints
    target: Ints
    time: NDArray[Any] | None = None
    nodes: NodeList | None = None
    ignored: tuple[str, ...] = ()
    weight: Floats | None = None
    directed: bool | None = None
    named_as_directed: bool = True
    side_names: tuple[str, ...] = ()
    as_text: bool = False
    listed: Ints = field(default_factory=lambda: np.empty(0, np.int32))

    def canonical(self) -> Self:
        """Add the listed nodes and sort the ids, so that nothing of the input's row order is left in them.

        Sorting by length and then text puts integers in the same order whether or not they are text.
        """
        own: Ints = np.arange(len(self.ids))
        ids, listed, ignored = self.ids, self.listed, self.ignored
        if self.nodes is not None:
            ids, (own, listed) = factorize([ids, self.nodes.ids])
            ignored += self.nodes.ignored
        if len(ids) == 0:
            raise InputError("There are no edges and no nodes; give at least one edge.")
        by_id = id_order(ids)
        if self.nodes is not None and len(own) and not np.isin(listed, own).any():
            raise InputError(
                f"{self.nodes.name} has none of the edges' nodes, such as {self.ids.item(0)!r}; "
                "write the ids the same way in both, in a column named 'id'."
            )
        place = np.empty(len(ids), np.int32)
        place[by_id] = np.arange(len(ids))
        moved, source, target = place[own], self.source, self.target
        if not np.array_equal(moved, np.arange(len(moved))):
            source, target = moved[source], moved[target]
        return replace(
            self, ids=ids[by_id], source=source, target=target, listed=place[listed], ignored=ignored
        )

    def with_one_id_type(self) -> Self:
        """Ids from a text file are text, so integers from Parquet or Python are made text to match them."""
        if self.nodes is None or self.nodes.ids.dtype == self.ids.dtype != object:
            return self
        ids, listed = (
            np.fromiter(map(str, part.tolist()), object, len(part)) for part in (self.ids, self.nodes.ids)
        )
        return replace(self, ids=ids, nodes=replace(self.nodes, ids=listed))

    def origin(self, order: str | None) -> str | None:
        """Which source of arrival wins, as `GrowingGraph.order` names it."""
        order = check_order(order)
        if order in ("id", "rows", "none"):
            return None if order == "none" else order
        if self.time is not None and order == "time":
            return "time"
        if self.nodes is not None and self.nodes.time is not None:
            return "nodes"
        if order == "time":
            raise InputError(
                f"The order is to come from times, but there are none; give {spell_options('time')}."
            )
        if self.time is not None:
            return "time"
        return "nodes" if self.nodes is not None and self.nodes.bare else None

    def node_attributes(self, position: Ints) -> dict[str, NDArray[Any]]:
        """The node list's columns with node i at ``position[i]``, and NaN or None for an unlisted node."""
        if self.nodes is None or not self.nodes.attributes:
            return {}
        row = np.full(len(self.ids), -1)
        row[position[self.listed]] = np.arange(len(self.listed))
        return {
            name: np.append(values, np.array([None]))[row]
            if values.dtype == object
            else take_times(values, row)
            for name, values in self.nodes.attributes.items()
        }

    def stamps(self, order: str | None) -> NDArray[Any] | None:
        """A time for each record, if nodes arrive by first appearance."""
        origin = self.origin(order)
        if origin == "rows" and self.nodes is None:
            return np.arange(len(self.source), dtype=np.int32)
        return self.time if origin == "time" else None


def check_order(order: str | None) -> str | None:
    if order is None:
        return None
    if not isinstance(order, str) or order.casefold() not in ORDERS:
        raise InputError(
            f"The order is one of {', '.join(ORDERS)}, as in {spell_options(order='id')}, not {order!r:.40}; "
            f"name a column of times with {spell_options('time')}, or a list of nodes with "
            f"{spell_options('nodes')}."
        )
    return order.casefold()


def id_order(ids: NDArray[Any]) -> Ints:
    """The order of distinct ids by their length and then their text."""
    if ids.dtype.kind != "O" and ids.min() >= 0:
        return np.argsort(ids)
    only_text = set(map(type, ids)) == {str}
    keys = list(map(str, ids.tolist()))
    by_id = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    by_id = by_id[np.argsort(np.fromiter(map(len, keys), np.int64, len(keys))[by_id], kind="stable")]
    if not only_text:
        for a, b in pairwise(by_id.tolist()):
            if keys[a] == keys[b]:
                raise InputError(
                    f"The ids {ids[a]!r} and {ids[b]!r} look alike but differ in type; give all ids one type."
                )
    return by_id
