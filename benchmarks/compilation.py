"""What a new installation spends on compiling kernels."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from measure import print_row

SCORE = "import forecastverify as fv; fv.score({})"
TASKS = {
    "`forecastverify demo`": ["-m", "forecastverify", "demo"],
    "a normal's CRPS": ["-c", SCORE.format("fv.Normal(0, 1), 1, 'crps'")],
    "a t's CRPS": ["-c", SCORE.format("fv.StudentT(5, 0, 1), 1, 'crps'")],
    "an ensemble's CRPS": ["-c", SCORE.format("fv.Ensemble([0, 2]), 1, 'crps'")],
}


def first_and_second(arguments: list[str]) -> list[float]:
    """Seconds for two processes in turn, of which the first starts with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        environment, times = {**os.environ, "NUMBA_CACHE_DIR": folder}, []
        for _ in range(2):
            start = time.perf_counter()
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
            times.append(time.perf_counter() - start)
    return times


def main() -> None:
    print_row(["in a new process", "first time", "second time", "compilation"], header=True)
    for name, arguments in TASKS.items():
        first, second = np.median([first_and_second(arguments) for _ in range(3)], axis=0)
        print_row([name, *(f"{one:.1f} s" for one in (first, second, first - second))])
