"""Run independent pieces of work on threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> list[Result]:
    """``[function(item) for item in items]`` on up to `workers` threads, for kernels that release the GIL.

    joblib polls for results every 10 ms, which is longer than many of these calls take.
    """
    items = list(items)
    if workers == 1 or len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(workers, len(items))) as pool:
        return list(pool.map(function, items))


def single_threaded_blas() -> AbstractContextManager[object]:
    """Keep BLAS from spinning on the cores that our threads need, and its sums in one order."""
    return _controller().limit(limits=1, user_api="blas")


_controller = cache(ThreadpoolController)
