"""Time several ways of doing one job, side by side in one process."""

import os
import platform
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
import numpy.typing as npt


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def measure(
    calls: Mapping[str, Callable[[], npt.ArrayLike]], *, rounds: int, rtol: float
) -> dict[str, Cost]:
    """Median times over rounds that take turns, so that a busy moment slows all the calls alike.

    A first, untimed call compiles what needs it and checks that all give the same answer.
    """
    first, *others = calls
    expected = np.asarray(calls[first]())
    for name in others:
        np.testing.assert_allclose(np.asarray(calls[name]()), expected, rtol=rtol, err_msg=name)

    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: Cost(statistics.median(times[name]), _peak(call)) for name, call in calls.items()}


def _peak(call: Callable[[], object]) -> int:
    """NumPy and numba both report their allocations to tracemalloc."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def print_setting(packages: Iterable[str]) -> None:
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(f"{versions}\n")


def print_row(cells: Sequence[str], *, header: bool = False) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
    if header:
        print("|---" * len(cells) + "|")
