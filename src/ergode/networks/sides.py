"""Bipartite edge lists, in which each side numbers its own nodes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ergode.core.columns import bare_name, spell_options
from ergode.core.errors import InputError
from ergode.core.factorize import factorize
from ergode.networks.records import Records

# Words on one line may name the same nodes; words on different lines do not.
_KINDS = (
    "user uid person customer client buyer seller shopper visitor member reviewer reader viewer listener "
    "author editor actor director inventor student teacher employee developer player patient voter",
    "item iid product sku asin isbn book movie film anime video song track game app recipe ad",
    "paper article publication document doc patent page post thread question tweet",
    "group club team organization company firm business store shop merchant restaurant venue board",
    "tag hashtag keyword word term topic genre category",
    "order basket invoice session",
    "course project repo repository event",
    "artist album playlist",
    "gene protein",
    "drug compound",
    "disease",
    "plant",
    "pollinator",
)
_KIND = {word: kind for kind, words in enumerate(_KINDS) for word in words.split()}


def settle_sides(records: Records, bipartite: bool | None, names: Sequence[str] = ("", "")) -> Records:
    """Give each side its own ids if `bipartite`. If that is None, the columns' `names` may forbid a guess."""
    if bipartite:
        texts = np.fromiter(map(str, records.ids.tolist()), object, len(records.ids))
        (left, (source,)), (right, (target,)) = factorize([records.source]), factorize([records.target])
        ids = np.concatenate(["left:" + texts[left], "right:" + texts[right]])
        return replace(records, ids=ids, source=source, target=target + len(left))
    first, second = map(_kind, names)
    if bipartite is None and None not in (first, second) and first != second:
        shared = records.source[np.isin(records.source, records.target)]
        if len(shared):
            raise InputError(
                f"The columns {names[0]!r} and {names[1]!r} name different kinds of thing, but both have the "
                f"id {records.ids.item(shared[0])!r}; keep them apart with {spell_options(bipartite=True)}, "
                f"or take equal ids for one node with {spell_options(bipartite=False)}."
            )
    return records


def _kind(name: str) -> int | None:
    stem = re.sub(r"(?<=..)(ids?|idx|index|no|num|number|code|key|name|title)$", "", bare_name(name))
    return _KIND.get(stem, _KIND.get(stem.removesuffix("s")))
