"""The quick routes for continuous mixtures, against their definitions."""

import numpy as np
import pytest
import xarray as xr
from helpers import close, scored
from scipy import integrate, special, stats

import forecastverify as fv


def normals(locs, scales, weights):
    arrays = [xr.DataArray(a, dims=["case", "component"]) for a in (locs, scales, weights)]
    return fv.Mixture(fv.Normal(*arrays[:2]), arrays[2])


@pytest.mark.parametrize("size", [1, 3, 300])
@pytest.mark.parametrize("unit", [1e-170, 1, 1e170])
def test_normal_mixtures_agree_with_sums_over_all_pairs(size, unit):
    rng, n = np.random.default_rng(size), 3 if size > 3 else 40
    locs, scales = rng.normal(size=(n, size)), 10 ** rng.uniform(-2, 1, (n, size))
    weights, y = rng.dirichlet(np.ones(size), n), rng.normal(size=n) * 10 ** rng.uniform(0, 3, n)
    forecast = normals(locs * unit, scales * unit, weights)

    def folded(loc, scale):
        return loc * special.erf(loc / scale / 2**0.5) + 2 * scale**2 * stats.norm.pdf(
            loc, 0, scale
        )

    pairs = locs[:, None] - locs[..., None], np.hypot(scales[:, None], scales[..., None])
    spread, norm = (
        np.einsum("ni,nij,nj->n", weights, values, weights)
        for values in (folded(*pairs), stats.norm.pdf(0, *pairs))
    )
    crps = (weights * folded(locs - y[:, None], scales)).sum(1) - spread / 2
    log = special.logsumexp(stats.norm.logpdf(y[:, None], locs, scales), 1, weights)
    cdf = (weights * stats.norm.cdf(y[:, None], locs, scales)).sum(1)
    assert scored(forecast, y * unit, "crps") == close(crps * unit)
    assert scored(forecast, y * unit, "log") == close(np.log(unit) - log, 1e-11)
    assert forecast.cdf(y * unit).values == close(cdf, 1e-10, 1e-300)
    assert forecast.density_norm().values == close(norm / unit)


@pytest.mark.parametrize("rule", ["crps", "log"])
def test_only_a_component_with_weight_can_be_missing_or_a_point(rule):
    locs, scales = [[1, np.nan], [1, 2], [1, np.nan], [1, 1]], [[2, 1], [2, 0], [2, 1], [2, np.nan]]
    forecast = normals(locs, scales, [[1, 0], [1, 0], [0.5, 0.5], [0.5, 0.5]])
    alone = scored(fv.Normal(1, 2), 2, rule)
    assert scored(forecast, 2, rule) == close([alone, alone, np.nan, np.nan])


@pytest.mark.parametrize("other", [fv.Normal(4, 0.1), fv.Gamma(0.3, 2), fv.StudentT(2, -3, 1)])
def test_quantiles_invert_the_cdf(other):
    forecast = fv.Mixture([fv.Normal(0, 1), other], [0.3, 0.7])
    for level in (1e-12, 0.2, 0.31, 0.9):
        assert forecast.cdf(forecast.quantile(level)).item() == close(level, 1e-11)


def test_a_quantile_in_a_gap_is_its_middle():
    assert fv.Mixture([fv.Uniform(0, 1), fv.Uniform(2, 5)]).quantile(0.5).item() == close(1.5)
    assert fv.Mixture([fv.Point(0), fv.Uniform(2, 5)]).quantile(0.5).item() == close(1)


def test_a_point_mass_within_a_density():
    rest, forecast = stats.gamma(3), fv.Mixture([fv.Gamma(3, 1), fv.Point(2)], [0.75, 0.25])

    def squared_gap(x):
        return (0.75 * rest.cdf(x) + 0.25 * (x >= 2) - (x >= 3)) ** 2

    crps = integrate.quad(squared_gap, 0, 40, points=[2, 3], epsabs=0, epsrel=1e-11)[0]
    assert scored(forecast, 3, "crps") == close(crps, 1e-10)
    assert forecast.pdf(np.array([2, 3])).values == close([0.25, 0.75 * rest.pdf(3)])
    assert forecast.density_norm().item() == close(0.25**2 + 0.75**2 * 3 / 16)
    expected = [rest.ppf(1e-12 / 0.75), 2, rest.ppf(0.25 / 0.75), rest.isf(0.1 / 0.75)]
    assert forecast.quantile([1e-12, 0.3, 0.5, 0.9]).values == close(expected)


def test_a_smoothed_ensemble_keeps_a_weight_for_each_member_and_its_own_copy():
    members = np.random.default_rng(0).normal(size=(4, 5))
    smoothed, expected = fv.Ensemble(members).smooth(0.5), stats.norm.pdf(1, members, 0.5).mean(1)
    members += 1
    assert smoothed.weights.values == close(np.full((4, 5), 0.2))
    for same in (smoothed, fv.from_dataset(smoothed.to_dataset())):
        assert same.pdf(1).values == close(expected)
