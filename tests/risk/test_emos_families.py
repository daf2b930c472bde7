"""EMOS for other families than the normal, and by groups."""

import numpy as np
import pytest
import xarray as xr
from helpers import close, labelled, refused, scored
from scipy import integrate, optimize, stats

import forecastverify as fv
from forecastverify.risk import emos

RNG = np.random.default_rng(0)
MEMBERS = RNG.gamma(2, 1.5, (600, 1)) * RNG.lognormal(0, RNG.uniform(0.1, 0.6, (600, 1)), (600, 8))
M, V = MEMBERS.mean(axis=1), MEMBERS.var(axis=1)


def by_scipy(name, a, b, c, d, fifth=0.0):
    """The distribution with this mean and variance, before any bound."""
    mean, var = a + b * M, c + d * V
    if name == "Gamma":
        return stats.gamma(mean**2 / var, -fifth, var / mean)
    if name == "LogNormal":
        return stats.lognorm(np.sqrt(np.log1p(var / mean**2)), 0, mean**2 / np.sqrt(mean**2 + var))
    family, shapes = {
        "GEV": (stats.genextreme, [-fifth]),
        "Logistic": (stats.logistic, []),
        "Normal": (stats.norm, []),
    }[name]
    scale = np.sqrt(var) / family.std(*shapes)
    return family(*shapes, mean - scale * family.mean(*shapes), scale)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fifth", "options"),
    [
        ("Logistic", [], {}),
        ("LogNormal", [], {}),
        ("Gamma", [], {}),
        ("Gamma", [1.5], {"lower": 0}),
        ("GEV", [0.15], {}),
        ("GEV", [0.15], {"lower": 0}),
        ("Normal", [], {"lower": 0, "truncate": True}),
    ],
)
def test_the_fit_is_scipys_greatest_likelihood(name, fifth, options):
    true = [0.5, 0.8, 1.0, 0.7, *fifth]
    law, levels = by_scipy(name, *true), np.random.default_rng(1).random(600)
    y = law.ppf(law.cdf(0) + levels * law.sf(0)) if "truncate" in options else law.ppf(levels)
    y = np.maximum(y, options.get("lower", -np.inf))

    def risk(params):
        with np.errstate(all="ignore"):
            law = by_scipy(name, *params)
            terms = law.logpdf(y) - (law.logsf(0) if "truncate" in options else 0)
            return np.nan_to_num(
                -np.where(y == 0, law.logcdf(0), terms).mean(), nan=np.inf, posinf=np.inf
            )

    best = optimize.minimize(
        risk, true, method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-10, "maxfev": 5000}
    )
    fit = emos(fv.Ensemble(MEMBERS), y, "log", family=getattr(fv, name), **options)
    assert [fit.risk, risk(fit.params)] == close([best.fun] * 2, 1e-7)
    assert fit.params == close(best.x, 1e-2, 1e-3)


def test_the_crps_of_the_censored_shifted_gamma_is_its_integral():
    y = np.maximum(by_scipy("Gamma", 0.5, 0.8, 1.0, 0.7, 1.5).rvs(random_state=1), 0)
    fit = emos(fv.Ensemble(MEMBERS), y, family=fv.Gamma, lower=0)
    law = by_scipy("Gamma", *fit.params)
    for case in (y.argmin(), y.argmax()):
        one = stats.gamma(*(np.broadcast_to(value, 600)[case] for value in law.args))
        below = integrate.quad(lambda x, one=one: one.cdf(x) ** 2, 0, y[case])[0]
        above = integrate.quad(lambda x, one=one: one.sf(x) ** 2, y[case], np.inf)[0]
        assert scored(fit.forecast, y, "crps")[case] == close(below + above, 1e-6)
    assert fit.risk < emos(fv.Ensemble(MEMBERS), y, lower=0).risk


CASES = {"station": ["b", "a", "c"], "time": range(40)}
X = labelled(**CASES) + labelled(seed=1, **CASES, member=range(5))
Y = X.mean("member") + labelled([0, 5, -3], station=CASES["station"]) + labelled(seed=2, **CASES)


def test_each_group_gets_the_fit_that_it_would_get_alone():
    weights, late = 1.0 + Y.time, (Y.time >= 20).rename("late")
    fit = emos(fv.Ensemble(X), Y[::-1].T, by=["station", late], weights=weights)
    new = fv.Ensemble(2 * X.sel(station=["c", "b"]))
    for station, half in (("b", True), ("c", False)):
        own = {"station": station, "time": late == half}
        alone = emos(fv.Ensemble(X.sel(own)), Y.sel(own), weights=weights)
        assert fit.params.sel(station=station, late=half).values == close(alone.params, 1e-6, 1e-7)
        assert fit(new).sel(own).scale.values == close(alone(new.sel(own)).scale, 1e-6)
        assert fit(new.sel(own)).loc.values == close(alone(new.sel(own)).loc, 1e-6)
    assert fit.risk == close(scored(fit.forecast, Y, "crps", dim=..., weights=weights))


def test_a_group_that_could_not_be_fitted_is_missing():
    with pytest.warns(UserWarning, match=r"1 of the 3 groups \('a'\)"):
        fit = emos(fv.Ensemble(X), Y.where((Y.station != "a") | (Y.time < 4)), by="station")
    with pytest.warns(UserWarning, match="not fitted for the station 'z'"):
        found = fit(fv.Ensemble(X.assign_coords(station=["b", "a", "z"])))
    assert found.mean().isnull().all("time").values.tolist() == [False, True, True]


def test_bad_input():
    ensemble = fv.Ensemble(X)
    with refused("'Gamma'"):
        emos(ensemble, Y, family=fv.Poisson)
    with refused("cannot be negative"):
        emos(ensemble, Y, family=fv.LogNormal)
    with refused("needs a bound"):
        emos(ensemble, Y, truncate=True)
    with refused("masks may overlap"):
        emos(ensemble, Y, by=Y.time > xr.DataArray([5, 10], dims="period"))
    with refused("No group has more"):
        emos(ensemble, Y, by="time")


@pytest.mark.slow
def test_all_the_stations_of_meps(reference_data):
    data = xr.load_dataset(reference_data / "meps_stations/meps_t2m.nc")
    with pytest.warns(UserWarning, match="12 of the 864 groups"):
        fit = emos(fv.Ensemble(data.forecast), data.observed, by="station")
    assert fit.converged
    for station in fit.params.dropna("station").station[::100]:
        one = data.sel(station=station)
        found = scored(fit.forecast.sel(station=station), one.observed, "crps", dim=...)
        assert found == close(emos(fv.Ensemble(one.forecast), one.observed).risk, 1e-8)
