"""Share a loop among threads.

The kernels release the GIL and run on plain Python threads that live for one call. Unlike numba's
parallel layers, that is safe to enter from several threads at once, and after a fork.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TypeVar

_Item = TypeVar("_Item")

# Below this many array elements, starting a thread costs more than it saves.
_ELEMENTS_PER_THREAD = 2**18
_PARTS_PER_THREAD = 4

_serial: ContextVar[bool] = ContextVar("serial", default=False)


@contextmanager
def single_threaded(active: bool = True) -> Iterator[None]:
    """Keep kernels on the calling thread, for when a scheduler already fills the cores."""
    token = _serial.set(active or _serial.get())
    try:
        yield
    finally:
        _serial.reset(token)


def run_in_parts(task: Callable[[int, int], None], n_cases: int, elements_per_case: int) -> None:
    """Call `task(start, stop)` on ranges that together cover the cases."""
    worthwhile = min(n_cases, n_cases * elements_per_case // _ELEMENTS_PER_THREAD)
    if worthwhile <= 1 or _serial.get():
        task(0, n_cases)
        return
    n_parts = min(worthwhile, _PARTS_PER_THREAD * _thread_limit())
    bounds = pairwise(n_cases * part // n_parts for part in range(n_parts + 1))
    for_each(lambda part: task(*part), list(bounds))


def for_each(task: Callable[[_Item], None], items: Sequence[_Item]) -> None:
    """Threads take items as they become free, so one that starts late holds nobody up."""
    n_threads = 1 if _serial.get() else max(1, min(_thread_limit(), len(items)))
    # Neighbours would write to one page of new memory, and one would wait while it is cleared.
    run = -(-len(items) // n_threads)
    waiting = deque(item for place in range(run) for item in items[place::run])
    n_helpers = n_threads - 1

    def work() -> None:
        try:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                with single_threaded():
                    task(item)
        finally:
            waiting.clear()  # an error or an interrupt stops the other threads too

    with ThreadPoolExecutor(max(1, n_helpers)) as pool:
        # A copy of the context carries NumPy's error state along.
        helpers = [pool.submit(copy_context().run, work) for _ in range(n_helpers)]
        work()
        for helper in helpers:
            helper.result()


def _thread_limit() -> int:
    """The cores that this process may use, unless numba's usual setting says otherwise."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores or 1)
