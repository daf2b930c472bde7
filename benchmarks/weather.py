"""A weather centre's scorecard on a 1.5-degree grid, at ten times the starts; and its parts."""

import multiprocessing
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from measure import Calls, as_ms, peak_memory, print_row, require_agreement, seconds
from peers import xskillscore
from scores import categorical, spatial

import forecastverify as fv

GRID = {"longitude": np.arange(0, 360, 1.5), "latitude": np.linspace(-90, 90, 121)}
DAYS = pd.date_range("2011", "2020-12-31")
LEADS, N_MEMBERS, N_STARTS = pd.to_timedelta([1, 3, 5, 7, 10], "D"), 8, 12


def write(path: Path, seed: int, steps_per_chunk: int, **labels: object) -> None:
    """Three fields: a variable at two levels, and one at the surface."""
    rng = da.random.default_rng(seed)

    def noise(coords: dict) -> xr.DataArray:
        shape = [len(one) for one in coords.values()]
        values = rng.standard_normal(shape, chunks=(steps_per_chunk, *shape[1:]))
        return xr.DataArray(values.astype(np.float32), coords)

    fields = {
        "geopotential": noise({**labels, "level": [500, 850], **GRID}),
        "2m_temperature": noise({**labels, **GRID}),
    }
    xr.Dataset(fields).to_zarr(path, consolidated=False)


def scorecard(folder: Path, n_starts: int) -> tuple[float, float, float]:
    """The seconds, the most MB held, and the MB that the whole climatology would take."""
    warnings.simplefilter("ignore")  # twelve starts are too few for the longest lead
    start = time.perf_counter()
    obs = xr.open_zarr(folder / "obs", consolidated=False)
    models = {
        name: fv.Ensemble(xr.open_zarr(folder / name, consolidated=False), "number").isel(
            time=slice(n_starts)
        )
        for name in ("ml", "operational")
    }
    for name in ("climatology", "persistence"):
        models[name] = getattr(fv.baselines, name)(obs, models["ml"])
    lat = obs.latitude
    regions = xr.Dataset({"north": lat > 20, "tropics": abs(lat) <= 20, "south": lat < -20})
    table = fv.compare(
        models,
        fv.at_valid_time(obs, models["ml"]),
        ["crps", "rmse", "acc"],
        weights=fv.area_weights(obs),
        climatology=models["climatology"],
    )
    tests = table.versus(
        list(models)[1:],
        along="time",
        dim=list(GRID),
        by=regions.to_dataarray("region"),
        horizon="lead",
    )
    fv.plot.scorecard(tests, panels=["reference", "region"]).savefig(folder / "scorecard.pdf")
    return time.perf_counter() - start, peak_memory(), models["climatology"].members.nbytes / 1e6


def whole_job() -> None:
    titles = "starts, forecasts, climatology if built, time, memory"
    print_row(titles.split(", "), header=True)
    with tempfile.TemporaryDirectory() as name:
        folder, starts = Path(name), pd.date_range("2020", periods=10 * N_STARTS, freq="2D")
        write(folder / "obs", 0, 8, time=DAYS)
        for seed, model in enumerate(["ml", "operational"], 1):
            labels = {"time": starts, "prediction_timedelta": LEADS, "number": range(N_MEMBERS)}
            write(folder / model, seed, 1, **labels)
        for n_starts in (2, N_STARTS, 10 * N_STARTS):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                duration, memory, full = pool.submit(scorecard, folder, n_starts).result()
            size = 2 * n_starts * len(LEADS) * N_MEMBERS * 3 * 240 * 121 * 4
            if n_starts > 2:  # which only compiles the kernels
                cells = f"{size / 1e9:.1f} GB", f"{full / 1e3:.1f} GB", f"{duration:.0f} s"
                print_row([n_starts, *cells, f"{memory:,.0f} MB"])


def parts() -> dict[str, Calls]:
    rng, dims = np.random.default_rng(0), ["time", "y", "x"]
    forecast, radar = (xr.DataArray(rng.gamma(0.3, 3, (24, 500, 500)), dims=dims) for _ in "ab")
    members = xr.DataArray(rng.normal(size=(30, 20_000, 25)), dims=["year", "place", "member"])
    obs, thirds = (
        xr.DataArray(rng.normal(size=(30, 20_000)), dims=["year", "place"]),
        [1 / 3, 2 / 3],
    )
    edges = obs.quantile(thirds, "year"), members.quantile(thirds, ["year", "member"])
    named = tuple(one.rename(quantile="category_edge") for one in edges)
    field = xr.DataArray(rng.normal(size=(500, 240, 121)), {"case": range(500), **GRID})
    north, east = (
        xr.DataArray(rng.uniform(*ends, 5000), dims="station") for ends in ((-80, 80), (0, 358))
    )
    stations = xr.Dataset(coords={"latitude": north, "longitude": east})
    events = categorical.ThresholdEventOperator(default_event_threshold=2.0)
    return {
        "`fss`, 24 fields of 500 x 500, window 21": {
            "ours": lambda: fv.metrics.fss(
                forecast, radar, threshold=2, window=21, spatial_dims=dims[1:]
            ),
            "scores": partial(
                spatial.fss_2d,
                forecast,
                radar,
                event_threshold=2,
                window_size=(21, 21),
                spatial_dims=("y", "x"),
            ),
        },
        "`contingency`, the same fields": {
            "ours": lambda: fv.metrics.contingency(forecast, radar, threshold=2)["ets"],
            "scores": lambda: events.make_contingency_manager(
                forecast, radar
            ).equitable_threat_score(),
        },
        "terciles, 600,000 cases of 25 members": {
            "ours": lambda: fv.score(
                fv.binned(fv.Ensemble(members), edges[1]), fv.binned(obs, edges[0]), "rps", dim=...
            ),
            "xskillscore": lambda: xskillscore.rps(obs, members, named),
        },
        "`at_stations`, 500 fields to 5,000 stations": {
            "ours": lambda: fv.at_stations(field, stations),
            "xarray": lambda: field.interp(latitude=north, longitude=east),
        },
    }


def main() -> None:
    whole_job()
    print()
    print_row(["job", "time", "peer", "its time", "speed-up"], header=True)
    for job, calls in parts().items():
        require_agreement(calls, 1e-7)
        ours, theirs = seconds(calls, 5).values()
        print_row([job, as_ms(ours), list(calls)[1], as_ms(theirs), f"{theirs / ours:.1f}"])
