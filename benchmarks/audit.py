"""The audit, on the tests' two catalogues of metrics whose verdicts are known."""

import json
import runpy
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import print_row

import forecastverify as fv

TESTS = Path(__file__).parents[1] / "tests"


def catalogues() -> dict[str, dict[str, tuple[Any, dict[str, Any], str]]]:
    """The metric, its options and its verdict, by name."""
    metrics = runpy.run_path(str(TESTS / "metric_catalogue.py"))["METRICS"]
    verdicts = json.loads((TESTS / "cases/propriety.json").read_text())
    published = runpy.run_path(str(TESTS / "published_metrics.py"))["PUBLISHED"]
    return {
        "textbook": {case["id"]: (*metrics[case["id"]], case["verdict"]) for case in verdicts},
        "published": {name: (c.metric, c.options, c.verdict) for name, c in published.items()},
    }


def main() -> None:
    fv.audit("crps", n_members=2, progress=False)  # so that no row pays for imports and kernels
    fv.audit("absolute_error", kind="distribution", progress=False)
    print_row(["metrics", "right", "median, s", "the three slowest, s"], header=True)
    for title, cases in catalogues().items():
        seconds, right = {}, 0
        for name, (metric, options, verdict) in cases.items():
            start = time.perf_counter()
            with np.errstate(all="ignore"):
                right += fv.audit(metric, progress=False, **options).verdict == verdict
            seconds[name] = time.perf_counter() - start
        slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:3]
        print_row(
            [
                title,
                f"{right} of {len(cases)}",
                f"{statistics.median(seconds.values()):.2f}",
                ", ".join(f"`{name}` {seconds[name]:.1f}" for name in slowest),
            ]
        )
