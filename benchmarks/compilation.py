"""What a new installation spends on compiling kernels."""

import os
import subprocess
import sys
import tempfile
import time

from measure import print_row

SCORE = "import forecastverify as fv; fv.score({})"
TASKS = {
    "`forecastverify demo`": ["-m", "forecastverify", "demo"],
    "a normal's CRPS": ["-c", SCORE.format("fv.Normal(0, 1), 1, 'crps'")],
    "a t's CRPS": ["-c", SCORE.format("fv.StudentT(5, 0, 1), 1, 'crps'")],
    "an ensemble's CRPS": ["-c", SCORE.format("fv.Ensemble([0, 2]), 1, 'crps'")],
}


def main() -> None:
    print_row(["in a new process", "first time", "second time", "compilation"], header=True)
    for name, arguments in TASKS.items():
        with tempfile.TemporaryDirectory() as folder:
            environment, times = {**os.environ, "NUMBA_CACHE_DIR": folder}, []
            for _ in range(2):
                start = time.perf_counter()
                command = [sys.executable, *arguments]
                subprocess.run(
                    command, cwd=folder, env=environment, capture_output=True, check=True
                )
                times.append(time.perf_counter() - start)
        print_row([name, *(f"{one:.1f} s" for one in (*times, times[0] - times[1]))])
