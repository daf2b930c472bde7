"""Rebuild the sample files: `pip install ".[sample-data]" && python sample_data/make.py`.

A model is a function of the past alone. `out_of_sample` hands it the observations up to the day,
quarter or month of issue and nothing later, so no forecast can have seen what it is scored on.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage, stats

import forecastverify as fv
from forecastverify.samples import Sample

Model = Callable[[pd.Series, pd.Timestamp], Any]

LEVELS = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
PHASES = ["cool", "neutral", "warm"]
SEATTLE = (
    "NOAA National Climatic Data Center daily records (public domain), "
    "as seattle-weather in vega_datasets."
)
MACRO = (
    "US Bureau of Economic Analysis and Bureau of Labor Statistics, through FRED (public domain), "
    "as macrodata in statsmodels. The values are as revised in 2009, not as first published."
)
PACIFIC = "NOAA ERSST v3b, Nino 1+2 region (public domain), as elnino in statsmodels."


def out_of_sample(
    series: pd.Series, start: str, model: Model, *, dim: str = "parameter", horizon: int = 1
) -> xr.DataArray:
    """What the model says of each time from `start`, knowing the series until `horizon` before."""
    first = series.index.searchsorted(pd.Timestamp(start))
    rows = [
        np.atleast_1d(model(series.iloc[: n - horizon + 1], series.index[n]))
        for n in range(first, len(series))
    ]
    return xr.DataArray(
        np.array(rows, float), {"time": series.index[first:].rename("time")}, ("time", dim)
    )


def observed(series: pd.Series, start: str, **attrs: str) -> xr.DataArray:
    return xr.DataArray(series[start:].rename_axis("time"), name="obs", attrs=attrs)


def last_value(past: pd.Series, when: pd.Timestamp) -> float:
    return past.iloc[-1]


def same_season(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
    """The 15 days around this date in each of the last two years."""
    days = [when - pd.Timedelta(days=back + step) for back in (365, 730) for step in range(-7, 8)]
    return past[days].to_numpy()


def regress(past: pd.Series, when: pd.Timestamp, *, seasonal: bool) -> tuple[float, np.ndarray]:
    """Least squares on the previous value, and an annual wave: the prediction and residuals."""
    angle = 2 * np.pi * np.append(past.index.day_of_year[1:], when.day_of_year) / 365.25
    waves = [np.cos(angle), np.sin(angle)] if seasonal else []
    predictors = np.column_stack([np.ones(len(past)), past, *waves])
    target = past.to_numpy()[1:]
    fitted = predictors @ np.linalg.lstsq(predictors[:-1], target)[0]
    return fitted[-1], target - fitted[:-1]


def seattle_temperature(series: pd.Series, start: str = "2014-01-08") -> Sample:
    def autoregression(past: pd.Series, when: pd.Timestamp) -> tuple[float, float]:
        mean, residuals = regress(past, when, seasonal=True)
        return mean, residuals[-90:].std()

    def analogues(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        """What followed the 20 days most like today, in temperature and time of year."""
        apart = np.abs((past.index.day_of_year[:-1] - past.index.day_of_year[-1] + 182) % 365 - 182)
        distance = np.abs(past.to_numpy()[:-1] - past.iloc[-1]) + apart / 20
        return past.to_numpy()[1:][np.argsort(distance, kind="stable")[:20]]

    def run(model: Model, dim: str = "parameter") -> xr.DataArray:
        return out_of_sample(series, start, model, dim=dim).assign_attrs(units="degC")

    forecasts = {
        "persistence": fv.Point(run(last_value).squeeze("parameter")),
        "climatology": fv.Ensemble(run(same_season, "member")),
        "analogues": fv.Ensemble(run(analogues, "member")),
        "autoregression": fv.Normal(*run(autoregression).T),
    }
    obs = observed(series, start, units="degC", long_name="daily maximum temperature")
    return Sample(forecasts, obs, "Seattle's maximum temperature a day ahead, 2014-2015.", SEATTLE)


def seattle_rain(wet: pd.Series, start: str = "2014-01-08") -> Sample:
    def climatology(past: pd.Series, when: pd.Timestamp) -> float:
        days = same_season(past, when)
        return (days.sum() + 1) / (len(days) + 2)

    def markov_chain(past: pd.Series, when: pd.Timestamp) -> float:
        near = np.abs((past.index.day_of_year[1:] - when.day_of_year + 182) % 365 - 182) <= 45
        days = past.to_numpy()[1:][near & (past.to_numpy()[:-1] == past.iloc[-1])]
        return (days.sum() + 1) / (len(days) + 2)

    models = {"climatology": climatology, "markov_chain": markov_chain, "persistence": last_value}
    forecasts: dict[str, fv.Forecast] = {
        name: fv.Binary(out_of_sample(wet, start, model).squeeze("parameter"))
        for name, model in models.items()
    }
    obs = observed(wet, start, long_name="any precipitation")
    return Sample(forecasts, obs, "Whether it rains in Seattle, a day ahead, 2014-2015.", SEATTLE)


def seattle_wind(series: pd.Series, start: str = "2014-01-08") -> Sample:
    def climatology(past: pd.Series, when: pd.Timestamp) -> tuple[float, float]:
        days = same_season(past, when)
        return days.mean(), days.var(ddof=1)

    def autoregression(past: pd.Series, when: pd.Timestamp) -> tuple[float, float]:
        mean, residuals = regress(past, when, seasonal=True)
        return mean, residuals[-90:].var()

    def gamma(mean: xr.DataArray, variance: xr.DataArray) -> fv.Gamma:
        return fv.Gamma(mean**2 / variance, (variance / mean).assign_attrs(units="m s-1"))

    mean, variance = out_of_sample(series, start, autoregression).T
    forecasts = {
        "climatology": gamma(*out_of_sample(series, start, climatology).T),
        "autoregression_gamma": gamma(mean, variance),
        "autoregression_normal": fv.Normal(mean.assign_attrs(units="m s-1"), variance**0.5),
    }
    obs = observed(series, start, units="m s-1", long_name="daily mean wind speed")
    return Sample(forecasts, obs, "Seattle's mean wind speed a day ahead, 2014-2015.", SEATTLE)


def us_growth(series: pd.Series, start: str = "1985-01-01") -> Sample:
    def moments(past: pd.Series, when: pd.Timestamp) -> tuple[float, ...]:
        mean, residuals = regress(past, when, seasonal=False)
        recent = np.sqrt(np.mean(residuals[-12:] ** 2))
        return past.mean(), past.std(), mean, residuals.std(), recent

    average, spread, mean, long_run, recent = (
        out_of_sample(series, start, moments).assign_attrs(units="%").T
    )
    autoregression = fv.Normal(mean, long_run)
    forecasts = {
        "history": fv.Normal(average, spread),
        "autoregression": autoregression,
        "two_volatilities": fv.Mixture([fv.Normal(mean, recent), autoregression], [0.7, 0.3]),
    }
    obs = observed(series, start, units="%", long_name="annualised growth of real GDP")
    return Sample(forecasts, obs, "US real GDP growth a quarter ahead, 1985-2009.", MACRO)


def us_inflation(series: pd.Series, start: str = "1985-01-01") -> Sample:
    def history(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        return np.quantile(past.iloc[-40:], LEVELS)

    def random_walk(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        return past.iloc[-1] + np.quantile(np.diff(past.iloc[-41:]), LEVELS)

    def annual_average(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        average = past.rolling(4).mean()
        return average.iloc[-1] + stats.norm.ppf(LEVELS) * (past - average.shift()).iloc[-40:].std()

    forecasts: dict[str, fv.Forecast] = {
        model.__name__: fv.Quantiles(
            out_of_sample(series, start, model, dim="quantile").assign_attrs(units="%"),
            levels=LEVELS,
        )
        for model in (history, random_walk, annual_average)
    }
    obs = observed(series, start, units="%", long_name="annualised CPI inflation")
    return Sample(forecasts, obs, "Quantiles of US inflation a quarter ahead, 1985-2009.", MACRO)


def el_nino(temperature: pd.Series, start: str = "1981-01-01", horizon: int = 3) -> Sample:
    base = temperature[:"1979"]
    anomaly = (
        temperature - base.groupby(base.index.month).mean()[temperature.index.month].to_numpy()
    )
    edges = [-0.5, 0.5]

    def frequencies(values: np.ndarray) -> np.ndarray:
        counts = np.bincount(np.digitize(values, edges), minlength=3) + 1
        return counts / counts.sum()

    def climatology(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        return frequencies(past.to_numpy())

    def markov_chain(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        phases = np.digitize(past, edges)
        return frequencies(past.to_numpy()[horizon:][phases[:-horizon] == phases[-1]])

    def regression(past: pd.Series, when: pd.Timestamp) -> np.ndarray:
        before, after = past.to_numpy()[:-horizon], past.to_numpy()[horizon:]
        line = np.polynomial.Polynomial.fit(before, after, 1)
        below = stats.norm.cdf(edges, line(past.iloc[-1]), (after - line(before)).std())
        return np.diff([0, *below, 1])

    forecasts: dict[str, fv.Forecast] = {
        model.__name__: fv.Categorical(
            out_of_sample(anomaly, start, model, dim="category", horizon=horizon),
            categories=PHASES,
            ordered=True,
        )
        for model in (climatology, markov_chain, regression)
    }
    phases = pd.Series(np.take(PHASES, np.digitize(anomaly, edges)), anomaly.index, dtype=object)
    description = (
        "Whether the eastern Pacific is cool, neutral or warm three months ahead, 1981-2010; "
        "the edges are 0.5 degC either side of the 1950-1979 mean for the month."
    )
    return Sample(forecasts, observed(phases, start, long_name="phase"), description, PACIFIC)


def synthetic_grid() -> Sample:
    """Weather that forgets a fifth of itself each day, and ensembles that start from it."""
    rng = np.random.default_rng(0)
    lat, lon = np.arange(30.0, 70, 5), np.arange(-20.0, 40, 5)
    n_starts, leads, n_members, memory = 30, np.arange(1, 5), 10, 0.8
    days = pd.date_range("2020-01-01", periods=n_starts + leads[-1])

    def fields(*shape: int) -> np.ndarray:
        noise = rng.normal(size=(*shape, len(lat), len(lon)))
        smooth = ndimage.gaussian_filter(noise, 1.0, mode="wrap", axes=(-2, -1))
        return 3 * np.sqrt(4 * np.pi) * smooth

    weather = fields(len(days))
    for day in range(1, len(days)):
        weather[day] = memory * weather[day - 1] + np.sqrt(1 - memory**2) * weather[day]
    climate = (310 - 0.6 * lat)[:, None]
    kept = (memory**leads)[:, None, None, None]

    def kelvin(values: np.ndarray, **coords: Any) -> xr.DataArray:
        coords = {**coords, "lat": lat, "lon": lon}
        attrs = {"units": "K", "long_name": "synthetic temperature"}
        return xr.DataArray(
            (climate + values).astype(np.float32), coords, list(coords), attrs=attrs
        )

    def ensemble(spread: float, bias: float) -> fv.Ensemble:
        noise = spread * np.sqrt(1 - kept**2) * fields(n_starts, len(leads), n_members)
        members = kelvin(
            kept * weather[:n_starts, None, None] + noise + bias,
            init=days[:n_starts],
            lead=("lead", leads, {"units": "days"}),
            member=np.arange(n_members),
        )
        return fv.Ensemble(members)

    return Sample(
        {"calibrated": ensemble(1.0, 0.0), "overconfident": ensemble(0.5, 0.5)},
        kelvin(weather, time=days).rename("obs"),
        "SYNTHETIC gridded ensembles by start and lead, with observations by valid time.",
        "Random numbers from sample_data/make.py. Not real weather.",
    )


def build_all() -> dict[str, Sample]:
    from statsmodels.datasets import elnino, macrodata
    from vega_datasets import local_data

    seattle = local_data.seattle_weather().set_index("date")
    macro = macrodata.load_pandas().data
    macro.index = pd.date_range("1959-01-01", periods=len(macro), freq="QS")
    monthly = elnino.load_pandas().data.set_index("YEAR").to_numpy().ravel()
    pacific = pd.Series(monthly, pd.date_range("1950-01-01", periods=len(monthly), freq="MS"))
    return {
        "seattle_temperature": seattle_temperature(seattle["temp_max"]),
        "seattle_rain": seattle_rain((seattle["precipitation"] > 0).astype(np.int8)),
        "seattle_wind": seattle_wind(seattle["wind"]),
        "us_growth": us_growth(400 * np.log(macro["realgdp"]).diff().iloc[1:]),
        "us_inflation": us_inflation(macro["infl"].iloc[1:]),
        "el_nino": el_nino(pacific),
        "synthetic_grid": synthetic_grid(),
    }


def write(sample: Sample, path: Path) -> None:
    root = sample.obs.to_dataset().assign_attrs(
        description=sample.description, source=sample.source, models=" ".join(sample.forecasts)
    )
    root.to_netcdf(path)
    for model, forecast in sample.forecasts.items():
        forecast.to_dataset().to_netcdf(path, mode="a", group=model)


if __name__ == "__main__":
    for sample_name, built in build_all().items():
        write(built, Path(__file__).with_name(f"{sample_name}.nc"))
