"""Share a loop among threads.

The kernels release the GIL and run on plain Python threads that live for one call. Unlike numba's
parallel layers, that is safe to enter from several threads at once, and after a fork.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise

# Below this many array elements, starting a thread costs more than it saves.
_ELEMENTS_PER_THREAD = 2**18
_PARTS_PER_THREAD = 8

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
    n_threads = 1 if _serial.get() else min(_thread_limit(), worthwhile)
    if n_threads <= 1:
        task(0, n_cases)
        return
    # Threads take parts as they become free, so one that starts late holds nobody up.
    n_parts = min(worthwhile, _PARTS_PER_THREAD * n_threads)
    parts = deque(pairwise(n_cases * part // n_parts for part in range(n_parts + 1)))

    def work() -> None:
        while True:
            try:
                start, stop = parts.popleft()
            except IndexError:
                return
            task(start, stop)

    with ThreadPoolExecutor(n_threads - 1) as pool:
        helpers = [pool.submit(work) for _ in range(n_threads - 1)]
        work()
        for helper in helpers:
            helper.result()


def _thread_limit() -> int:
    """The cores that this process may use, unless numba's usual setting says otherwise."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores or 1)
