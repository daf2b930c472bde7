"""The audit, on the catalogue of known metrics."""

import json
import runpy
import statistics
import time
from pathlib import Path

from measure import print_row

import forecastverify as fv

TESTS = Path(__file__).parents[1] / "tests"


def main() -> None:
    metrics = runpy.run_path(str(TESTS / "metric_catalogue.py"))["METRICS"]
    cases = json.loads((TESTS / "cases/propriety.json").read_text())
    seconds, calls, right = {}, {}, 0
    for case in cases:
        metric, options = metrics[case["id"]]
        start = time.perf_counter()
        result = fv.audit(metric, progress=False, **options)
        seconds[case["id"]], calls[case["id"]] = time.perf_counter() - start, result.n_calls
        right += result.verdict == case["verdict"]

    print(f"{right} of {len(cases)} verdicts are right\n")
    print_row(["audit", "seconds", "calls of the metric"], header=True)
    print_row(
        [
            "median",
            f"{statistics.median(seconds.values()):.2f}",
            f"{statistics.median(calls.values()):,.0f}",
        ]
    )
    for name in sorted(seconds, key=seconds.__getitem__, reverse=True)[:3]:
        print_row([name, f"{seconds[name]:.2f}", f"{calls[name]:,}"])
