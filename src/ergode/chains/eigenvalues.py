"""Eigenvalues of a dense matrix, computed so that Ctrl-C can interrupt the wait."""

from concurrent.futures import Future
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.core.types import Floats

_QUICK = 600


def eigenvalues(matrix: Floats, *, symmetric: bool = True) -> NDArray[Any]:
    """In rising order and from the upper half, if `symmetric`.

    LAPACK cannot be stopped, so a large matrix goes to a thread that an interrupt leaves to finish alone.
    """
    result: Future[NDArray[Any]] = Future()

    def solve() -> None:
        try:
            result.set_result(np.linalg.eigvalsh(matrix, "U") if symmetric else np.linalg.eigvals(matrix))
        except Exception as error:
            result.set_exception(error)

    if len(matrix) <= _QUICK:
        solve()
    else:
        Thread(target=solve, daemon=True).start()
    return result.result()
