"""Read and score a hub's table of quantiles, at a tenth of 5 million rows and at all of them."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import peak_memory, print_row

import forecastverify as fv

LEVELS = [0.01, 0.025, *np.round(np.arange(0.05, 0.96, 0.05), 2), 0.975, 0.99]
CASE = ["model", "location", "forecast_date", "horizon"]


def write_table(path: Path, n_dates: int) -> int:
    rng = np.random.default_rng(0)
    shape = (20, 55, n_dates, 4)
    labels = [
        [f"team-{number}" for number in range(shape[0])],
        [f"{number:02}" for number in range(shape[1])],
        pd.date_range("2023-01-07", periods=n_dates, freq="7D"),
        range(1, 5),
        LEVELS,
    ]
    rows = pd.MultiIndex.from_product(labels, names=[*CASE, "quantile"]).to_frame(index=False)
    rows["target_end_date"] = rows["forecast_date"] + pd.to_timedelta(7 * rows["horizon"], "D")
    rows["value"] = np.sort(rng.gamma(3, 100, (*shape, len(LEVELS)))).ravel()
    observed = rng.poisson(300, (*shape[1:], 1))
    rows["observed"] = np.broadcast_to(observed, (*shape, len(LEVELS))).ravel()
    rows.to_csv(path, index=False)
    return len(rows)


def ours(path: str) -> float:
    contents = fv.io.read(path)
    return float(fv.compare(contents.forecasts, contents.obs, "wis").mean().score.mean())


def plain_pandas(path: str) -> float:
    """With no checks, and knowing the columns."""
    rows = pd.read_csv(path, dtype={"location": str})
    error = rows["value"] - rows["observed"]
    rows["wis"] = 2 * ((error > 0) - rows["quantile"]) * error
    return float(rows.groupby(CASE)["wis"].mean().groupby("model").mean().mean())


def in_new_process(name: str, path: Path) -> list[float]:
    """The result, the seconds and the growth of the peak memory in MB."""
    printed = subprocess.check_output([sys.executable, __file__, name, str(path)])
    return [float(number) for number in printed.split()]


def main() -> None:
    print_row(["Rows", "CSV", "Time", "Memory", "Plain pandas", "Its memory"], header=True)
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        for n_dates in (5, 50):
            path = Path(folder, "quantiles.csv")
            n_rows = write_table(path, n_dates)
            runs = [[in_new_process(n, path) for n in ("ours", "plain_pandas")] for _ in range(3)]
            own, plain = np.median(runs, axis=0)
            np.testing.assert_allclose(own[0], plain[0], rtol=1e-10)
            costs.append(np.array([n_rows, path.stat().st_size / 1e6, *own[1:], *plain[1:]]))
            forms = ["{:,.0f}", "{:.0f} MB", *["{:.1f} s", "{:.0f} MB"] * 2]
            print_row([form.format(cost) for form, cost in zip(forms, costs[-1], strict=True)])
    print_row([f"x {ratio:.1f}" for ratio in costs[1] / costs[0]])


if __name__ == "__main__" and len(sys.argv) == 3:
    before, start = peak_memory(), time.perf_counter()
    result = {"ours": ours, "plain_pandas": plain_pandas}[sys.argv[1]](sys.argv[2])
    print(result, time.perf_counter() - start, peak_memory() - before)
