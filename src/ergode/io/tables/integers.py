"""Text that holds only whole numbers, as most large edge lists do, in one compiled pass.

Arrow takes twice as long, and cannot tell the id 007 from 7.
"""

import numpy as np
from numpy.typing import NDArray

from ergode.core.runtime.cache import njit

_ZERO, _MINUS, _END = b"0-\n"
_PIECE = 2**18


def read_integers(body: str, separator: str, width: int) -> NDArray[np.int64] | None:
    """The columns, of shape (width, n_rows), if all rows are full and each cell is in its plainest form."""
    # There is room for the shortest possible rows. What stays unused takes no memory.
    columns, n_rows, start = np.empty((width, len(body) // (2 * width) + 2), np.int64), 0, 0
    while start < len(body) and n_rows >= 0:
        end = body.find("\n", start + _PIECE) + 1 or len(body)
        piece, start = body[start:end].removesuffix("\n") + "\n", end
        n_rows = _fill(np.frombuffer(piece.encode(), np.uint8), ord(separator), columns, n_rows)
    return columns[:, :n_rows] if n_rows >= 0 else None


@njit(cache=True, nogil=True)
def _fill(text: NDArray[np.uint8], separator: int, columns: NDArray[np.int64], row: int) -> int:
    """Write from `row` on. Returns the next row, or -1 at the first cell that is not plain."""
    # Unsigned positions spare Numba the test for a negative index.
    at, one, width = np.uint64(0), np.uint64(1), len(columns)
    while at < np.uint64(len(text)):
        for j in range(width):
            negative = text[at] == _MINUS
            at += np.uint64(negative)
            start, value = at, 0
            while np.uint8(text[at] - _ZERO) < 10:
                value, at = 10 * value + text[at] - _ZERO, at + one
            padded = text[start] == _ZERO and (negative or at - start > one)
            if padded or not 0 < at - start < 19 or text[at] != (separator if j < width - 1 else _END):
                return -1
            columns[j, row], at = -value if negative else value, at + one
        row += 1
    return row
