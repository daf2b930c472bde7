"""Time several ways of doing one job, side by side in one process."""

import os
import platform
import resource
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

Calls = Mapping[str, Callable[[], Any]]


def require_agreement(calls: Calls, rtol: float) -> None:
    """This also compiles whatever needs it."""
    first, *others = calls
    expected = np.asarray(calls[first]())
    for name in others:
        np.testing.assert_allclose(np.asarray(calls[name]()), expected, rtol=rtol, err_msg=name)


def seconds(calls: Calls, rounds: int) -> dict[str, float]:
    """Median times over rounds that take turns, so that a busy moment slows all the calls alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(own) for name, own in times.items()}


def peak_bytes(call: Callable[[], object]) -> int:
    """NumPy and numba both report their allocations to tracemalloc."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def peak_memory() -> float:
    """The most that this process has held, in MB."""
    # Linux passes the parent's peak on to getrusage, but not to this file.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def on_one_thread(call: Callable[[], Any]) -> Callable[[], Any]:
    def serial() -> Any:
        with mock.patch("forecastverify._numerics.threads._thread_limit", return_value=1):
            return call()

    return serial


def as_ms(duration: float) -> str:
    return f"{duration * 1e3:,.{1 if duration < 0.01 else 0}f} ms"


def print_setting(packages: Iterable[str]) -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(", ".join(f"{package} {version(package)}" for package in packages))


def print_row(cells: Sequence[object], *, header: bool = False) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if header:
        print("|---" * len(cells) + "|")
