"""Replacing values by their positions among the distinct values."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.types import Ints


def factorize(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[Ints]]:
    """The distinct values of all the columns, and each column as int32 positions among them.

    Numbers and times of one kind come out sorted; bytes in no order; and others as objects, as first met.
    """
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) == 1 and kinds <= set("iufmM"):
        return _factorize_numbers(columns)
    if kinds == {"S"} and (found := _factorize_bytes(columns)):
        return found
    lists = [column.tolist() for column in columns]
    place = {value: i for i, value in enumerate(dict.fromkeys(chain(*lists)))}
    codes: list[Ints] = [np.fromiter(map(place.__getitem__, items), np.int32, len(items)) for items in lists]
    return np.fromiter(place, object, len(place)), codes


def _factorize_numbers(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[Ints]]:
    if columns[0].dtype.kind == "i" and all(map(len, columns)):
        low, high = min(int(c.min()) for c in columns), max(int(c.max()) for c in columns)
        # Integers that lie close together need no sort, and small ones are their own positions in a table.
        if high - low < 4 * sum(map(len, columns)):
            low = 0 if 0 <= low <= high - low else low
            places = [np.subtract(column, low, dtype=np.int64) if low else column for column in columns]
            present = np.zeros(high - low + 1, np.bool_)
            for place in places:
                present[place] = True
            ranks = np.cumsum(present, dtype=np.int32) - 1
            distinct = (np.flatnonzero(present) + low).astype(np.result_type(*columns))
            return distinct, [ranks.take(place) for place in places]
    ends = np.cumsum([len(column) for column in columns[:-1]], dtype=int)
    return _factorize_by_sort(np.concatenate(columns), ends)


def _factorize_by_sort(values: NDArray[Any], ends: NDArray[Any]) -> tuple[NDArray[Any], list[Ints]]:
    """`values` hold the columns end to end, and are overwritten."""
    values[:], by_value = sort_with_order(values)
    new = is_new(values)
    distinct, codes = values[new], np.empty(len(values), np.int32)
    codes[by_value] = np.cumsum(new, dtype=np.int32)
    codes -= 1
    return distinct, list(np.split(codes, ends))


def _factorize_bytes(columns: Sequence[NDArray[np.bytes_]]) -> tuple[NDArray[Any], list[Ints]] | None:
    """Sorting 64-bit hashes is several times faster than a dict. None if two values have the same hash."""
    size = -(-max(column.itemsize for column in columns) // 8)
    words = [column.astype(f"S{8 * size}", copy=False)[:, None].view(np.uint64) for column in columns]
    hashes = np.zeros(sum(map(len, words)), np.uint64)
    ends = np.cumsum([len(column) for column in columns[:-1]], dtype=int)
    for part, mixed in zip(words, np.split(hashes, ends), strict=True):
        for word in part.T:
            mixed ^= word
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
    keys, codes = _factorize_by_sort(hashes, ends)
    distinct = np.empty((len(keys), size), np.uint64)
    for part, places in zip(words, codes, strict=True):
        distinct[places] = part
    del hashes, mixed
    pairs = zip(words, codes, strict=True)
    if all(np.array_equal(distinct[places, j], part[:, j]) for part, places in pairs for j in range(size)):
        return distinct.view(f"S{8 * size}")[:, 0], codes
    return None


def sorted_texts(texts: Sequence[str], codes: Ints) -> tuple[list[str], Ints]:
    """The distinct `texts` by length and then alphabet, and the `codes` as positions among those."""
    place = {text: i for i, text in enumerate(sorted(sorted(set(texts)), key=len))}
    return list(place), np.fromiter(map(place.__getitem__, texts), np.int32, len(texts))[codes]


def sort_with_order(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The sorted keys, which may be overwritten, and their argsort.

    Integers and times that leave room in 64 bits are sorted with their positions, which is faster.
    """
    numbers, bits = keys.view(np.int64) if keys.dtype.kind in "mM" else keys, len(keys).bit_length()
    if (
        numbers.dtype != np.int64
        or not bits
        or (int(numbers.max()) - int(low := numbers.min())) >> (63 - bits)
    ):
        order = np.argsort(numbers)
        return keys.take(order), order
    order = np.arange(len(keys))
    numbers -= low
    numbers <<= bits
    numbers |= order
    numbers.sort()
    np.bitwise_and(numbers, (1 << bits) - 1, out=order)
    numbers >>= bits
    numbers += low
    return keys, order


def is_new(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """True at the first of each run of equal values."""
    new = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    return new


def take_times(moments: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """``moments[codes]``, with NaN or NaT where the code is -1."""
    if np.all(codes >= 0):
        return moments[codes]
    return np.append(moments, np.array("NaT", moments.dtype) if moments.dtype.kind in "mM" else np.nan)[codes]
