"""Read and score tables: of many rows, of many columns, and too large to be read."""

import gzip
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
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


def of_columns(path: str) -> float:
    is_cdf = "thresholds" in path
    contents = fv.io.read(path, kind="cdf" if is_cdf else None)
    scores = fv.compare(contents.forecasts, contents.obs, "brier" if is_cdf else "crps")
    return float(scores.mean().score.item())


def refusal(path: str) -> float:
    """1 if the file is refused for its size, within 2 GB of address space."""
    try:
        fv.io.read(path)
    except fv.InputError as error:
        return float("the limit is" in str(error) or "would hold more than" in str(error))
    return 0.0


def in_new_process(job: Callable[[str], float], path: Path) -> list[float]:
    """The result, the seconds and the growth of the peak memory in MB."""
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (2 * 10**9,) * 2)
    printed = subprocess.check_output(
        [sys.executable, __file__, job.__name__, str(path)],
        preexec_fn=cap if job is refusal else None,
    )
    return [float(number) for number in printed.split()]


def rows_table(folder: Path) -> None:
    titles = ["Rows", "CSV", "Time", "Memory", "Plain pandas", "Its memory", "Our time / its"]
    print_row(titles, header=True)
    for n_dates in (5, 50):
        n_rows = write_table(path := folder / "quantiles.csv", n_dates)
        runs = [[in_new_process(job, path) for job in (ours, plain_pandas)] for _ in range(5)]
        own, plain = np.median(runs, axis=0)
        np.testing.assert_allclose(own[0], plain[0], rtol=1e-10)
        costs = [n_rows, path.stat().st_size / 1e6, *own[1:], *plain[1:], own[1] / plain[1]]
        forms = ["{:,.0f}", "{:.0f} MB", *["{:.1f} s", "{:.0f} MB"] * 2, "{:.1f}"]
        print_row([form.format(cost) for form, cost in zip(forms, costs, strict=True)])


def columns_table(folder: Path) -> None:
    widths, rng = (100, 1000, 10_000), np.random.default_rng(0)
    print_row(["200 rows", *(f"{width:,} columns" for width in widths)], header=True)
    cases = pd.DataFrame({"date": pd.date_range("2020", periods=200), "obs": rng.normal(size=200)})
    for what, prefix in (("spare", "x"), ("thresholds", "p"), ("members", "m")):
        seconds = []
        for width in widths:
            numbers = pd.DataFrame(np.sort(rng.random((200, width))).round(4)).add_prefix(prefix)
            rows = pd.concat([cases.assign(forecast=0.5), numbers], axis=1)
            rows.to_csv(path := folder / f"{what}.csv", index=False)
            seconds.append(in_new_process(of_columns, path)[1])
        print_row([what, *(f"{one:.1f} s" for one in seconds)])


def refusals_table(folder: Path) -> None:
    print_row(["Refused under a cap of 2 GB", "File", "Time", "Memory"], header=True)
    packed, sparse = folder / "large.csv.gz", folder / "levels.csv"
    member = gzip.compress(b"1,2,3.5\n" * 2**23)  # 64 MiB
    packed.write_bytes(gzip.compress(b"day,obs,forecast\n") + member * 80)
    days = np.arange(1, 15_001)
    pd.DataFrame({"day": days, "quantile": days / 20_000, "value": 1, "obs": 2}).to_csv(
        sparse, index=False
    )
    for what, path in (("a gzip of 5 GiB", packed), ("another level in each row", sparse)):
        refused, seconds, memory = in_new_process(refusal, path)
        assert refused
        print_row(
            [what, f"{path.stat().st_size / 1e3:,.0f} kB", f"{seconds:.1f} s", f"{memory:.0f} MB"]
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for table in (rows_table, columns_table, refusals_table):
            table(Path(folder))
            print()


if __name__ == "__main__" and len(sys.argv) == 3:
    before, start = peak_memory(), time.perf_counter()
    result = globals()[sys.argv[1]](sys.argv[2])
    print(result, time.perf_counter() - start, peak_memory() - before)
