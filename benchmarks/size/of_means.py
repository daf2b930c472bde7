"""The tests and intervals of metrics that are functions of means."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import forecastverify as fv

from .simulated import Row, autoregressive, rejected

N_SAMPLES, N_PLACES = 4000, 5
# The memory of every series, the number of steps, and the degrees of freedom of the errors.
SETTINGS = [(0.0, 30, np.inf), (0.0, 200, np.inf), (0.6, 200, np.inf), (0.0, 200, 5)]


class Weather:
    """A predictable signal of variance 1, and observations that add noise of variance 1."""

    def __init__(self, rho: float, n: int, df: float, n_samples: int = N_SAMPLES) -> None:
        self.rng, self.rho, self.df = np.random.default_rng(0), rho, df
        self.shape = n_samples, n, N_PLACES
        self.signal = self.noise()
        self.obs = self.signal + self.noise()

    def noise(self) -> xr.DataArray:
        """Half of its variance is shared among the places."""
        shared, own = (
            autoregressive(self.rng, (*self.shape[:2], k), self.rho) for k in (1, N_PLACES)
        )
        values = (shared + own) / np.sqrt(2)
        if self.df < np.inf:
            values *= np.sqrt((self.df - 2) / self.rng.chisquare(self.df, (*self.shape[:2], 1)))
        return xr.DataArray(values, dims=["sample", "time", "place"])

    def point(self, error: float, bias: float = 0.0, scale: float = 1.0) -> fv.Point:
        return fv.Point(scale * (self.signal + error * self.noise()) + bias)

    def ensemble(self, size: int, spread: float = 1.0, bias: float = 0.0) -> fv.Ensemble:
        draws = xr.concat([self.noise() for _ in range(size)], "member")
        return fv.Ensemble(self.signal + bias + spread * draws)

    def table(self, metric: str, **models: fv.Forecast) -> fv.Comparison:
        return fv.compare(models, self.obs, metric, climatology=0)

    def rejected(self, metric: str, a: fv.Forecast, b: fv.Forecast) -> float:
        return rejected(self.table(metric, a=a, b=b).versus("b", along="time", dim="place"))

    def missed(self, metric: str, a: fv.Forecast, value: float) -> float:
        means = self.table(metric, a=a).mean("place", along="time")
        return float((((means.lower > value) | (means.upper < value)) & means.reliable).mean())


def rows() -> Iterator[Row]:
    """The two models are equally good in different ways, which is harder than being alike."""
    for metric in ("rmse", "acc"):
        for rho, n, df in SETTINGS:
            w = Weather(rho, n, df)
            rival = w.point(0.3, bias=0.4) if metric == "rmse" else w.point(0.5, scale=0.5)
            size, power = (w.rejected(metric, w.point(error), rival) for error in (0.5, 0.7))
            kind = f"t{df} errors" if df < np.inf else f"AR({rho})" if rho else "independent"
            yield f"`versus`, `{metric}`", f"{kind}, n = {n}", size, power
    w, setting = Weather(0.6, 200, np.inf), "AR(0.6), n = 200"
    rival = w.ensemble(8)
    shares = (w.rejected("unbiased_rmse", w.ensemble(2, bias=b), rival) for b in (0, 0.5))
    yield "`versus`, `unbiased_rmse`", f"2 and 8 members, {setting}", *shares
    for other, own in ((0.0, 0.5), (-0.5, 1.0)):
        rival = w.point(0.5, bias=other)
        shares = (w.rejected("bias", w.point(0.5, bias=b), rival) for b in (-other, own))
        yield "`versus`, `bias`", f"biases of ±{-other + 0:g}, {setting}", *shares
    rival = fv.Normal(w.signal, 0.8)
    shares = (w.rejected("spread_error_ratio", fv.Normal(w.signal, sd), rival) for sd in (1.2, 1.0))
    yield "`versus`, `spread_error_ratio`", f"0.8 and 1.2, {setting}", *shares
    truths = {"rmse": np.sqrt(1.25), "acc": 1 / np.sqrt(2.5)}
    for metric, value in truths.items():
        shares = (w.missed(metric, w.point(error), value) for error in (0.5, 0.7))
        yield f"`mean` interval, `{metric}`", setting, *shares
