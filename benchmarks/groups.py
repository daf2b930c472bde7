"""Means within groups, and diagnostics at every point of a grid."""

import flox.xarray
import numpy as np
import pandas as pd
import xarray as xr
import xskillscore
from measure import as_ms, print_row, require_agreement, seconds

import forecastverify as fv


def jobs() -> dict[str, tuple[str, dict]]:
    rng = np.random.default_rng(0)
    grid = {"time": pd.date_range("2020", periods=730), "lat": range(60), "lon": range(120)}
    x, y = (xr.DataArray(rng.normal(size=(730, 60, 120)), grid) for _ in range(2))
    districts = xr.DataArray(rng.integers(0, 2000, (60, 120)), y[0].drop_vars("time").coords)
    districts = districts.rename("district")
    regions = xr.concat([y.lat >= south for south in range(0, 60, 5)], "region")
    members = xr.DataArray(rng.normal(size=(100, 60, 120, 10)), dims=[*y.dims, "member"])
    obs = xr.DataArray(y.data[:100], dims=y.dims)
    chance, event = (members > 0).mean("member"), 1 * (obs > 0)

    def ours(**options: object) -> xr.DataArray:
        return fv.score(fv.Point(x), y, "crps", **options)

    def ranks() -> xr.DataArray:
        return fv.calibration.rank_histogram(fv.Ensemble(members), obs, dim="time").frequency

    return {
        "mean error by month at each point": (
            "flox",
            {
                "ours": lambda: ours(dim="time", by="time.month"),
                "peer": lambda: flox.xarray.xarray_reduce(
                    abs(x - y), y.time.dt.month, func="nanmean"
                ),
            },
        ),
        "mean error in 2,000 districts": (
            "flox",
            {
                "ours": lambda: ours(dim=..., by=districts),
                "peer": lambda: flox.xarray.xarray_reduce(
                    abs(x - y), districts, func="nanmean", dim=...
                ),
            },
        ),
        "mean error in 12 overlapping regions": (
            "xarray",
            {
                "ours": lambda: ours(dim=..., by=regions),
                "peer": lambda: abs(x - y).weighted(regions).mean(list(grid)),
            },
        ),
        "rank histogram at each point": (
            "xskillscore",
            {"ours": ranks, "peer": lambda: xskillscore.rank_histogram(obs, members, "time") / 100},
        ),
        "AUC at each point": (
            "xskillscore",
            {
                "ours": lambda: fv.metrics.auc(chance, event, dim="time"),
                "peer": lambda: xskillscore.roc(
                    event, chance, np.arange(-0.05, 1.1, 0.1), dim="time"
                ),
            },
        ),
    }


def main() -> None:
    print_row(["job", "time", "peer", "its time", "speed-up"], header=True)
    for job, (peer, calls) in jobs().items():
        require_agreement(calls, rtol=1e-9)
        own, theirs = seconds(calls, rounds=5).values()
        print_row([job, as_ms(own), peer, as_ms(theirs), f"{theirs / own:.1f}"])
