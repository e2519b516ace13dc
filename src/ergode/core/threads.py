"""Run independent pieces of work on threads."""

import os
from collections import deque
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

    joblib polls for results every 10 ms, and starting a thread takes up to 1 ms, while a call may be a few
    milliseconds of work. So the threads are kept. The caller works too, which makes nested calls safe.
    """
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while waiting:
                try:
                    place, item = waiting.popleft()
                except IndexError:  # another thread took the last one
                    return
                results[place] = function(item)
        finally:
            waiting.clear()  # an error or an interrupt stops the other threads too

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(workers, len(waiting)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[place] for place in range(len(results))]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(os.cpu_count())


def single_threaded_blas() -> AbstractContextManager[object]:
    """Keep BLAS from spinning on the cores that our threads need, and its sums in one order."""
    return _controller().limit(limits=1, user_api="blas")


_controller = cache(ThreadpoolController)
