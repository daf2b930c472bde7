import warnings

import mpmath as mp
import numpy as np
import pytest
from helpers import close, labelled, refused, scored
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import forecastverify as fv

with warnings.catch_warnings(action="ignore"):
    import properscoring


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(-1e3, 1e3))
def test_normal_crps_agrees_with_properscoring(loc, scale, y):
    expected = properscoring.crps_gaussian(y, loc, scale)
    assert scored(fv.Normal(loc, scale), y, "crps") == close(expected)


def normal(loc, scale):
    return fv.Normal(loc, scale), lambda x: mp.npdf(x, loc, scale), lambda x: mp.ncdf(x, loc, scale)


def gamma(shape, scale):
    def pdf(x):
        return (x / scale) ** shape * mp.exp(-x / scale) / mp.gamma(shape) / x if x > 0 else 0

    def cdf(x):
        return 1 - mp.gammainc(shape, max(x, 0) / mp.mpf(scale), regularized=True)

    return fv.Gamma(shape, scale), pdf, cdf


def mixture(weights, *parts):
    def blend(index):
        return lambda x: sum(w * part[index](x) for w, part in zip(weights, parts, strict=True))

    return fv.Mixture([part[0] for part in parts], weights), blend(1), blend(2)


@pytest.mark.parametrize(
    ("forecast", "pdf", "cdf"),
    [
        normal(3, 1.5),
        gamma(0.9, 2),
        gamma(40, 0.1),
        mixture([0.3, 0.7], normal(1, 0.5), normal(4, 2)),
        mixture([0.5, 0.25, 0.25], gamma(2, 1), normal(4, 1), gamma(9, 0.5)),
        mixture([0.5, 0.5], normal(0, 1), mixture([0.25, 0.75], normal(3, 1), gamma(2, 2))),
    ],
)
def test_primitives_against_their_definitions(forecast, pdf, cdf):
    y = 2.5

    def integral(function):
        return float(mp.quad(function, [-20, -4, 0, 1, y, 4, 6, 12, 40, 120]))

    mean = integral(lambda x: x * pdf(x))
    assert float(forecast.mean()) == close(mean, 1e-9)
    assert float(forecast.var()) == close(integral(lambda x: (x - mean) ** 2 * pdf(x)), 1e-9)
    assert float(forecast.abs_error(y)) == close(integral(lambda x: abs(x - y) * pdf(x)), 1e-9)
    assert float(forecast.expect(np.cos)) == close(integral(lambda x: mp.cos(x) * pdf(x)), 1e-9)
    assert float(forecast.abs_spread()) == close(
        2 * integral(lambda x: (p := cdf(x)) * (1 - p)), 1e-9
    )
    assert float(forecast.exceedance(y).probability) == close(float(1 - cdf(y)))
    assert float(cdf(float(forecast.quantile(0.3)))) == close(0.3)

    norm, density = integral(lambda x: pdf(x) ** 2), float(pdf(y))
    assert scored(forecast, y, "crps") == close(integral(lambda x: (cdf(x) - (x > y)) ** 2), 1e-9)
    assert scored(forecast, y, "log") == close(-np.log(density))
    assert scored(forecast, y, "quadratic") == close(norm - 2 * density, 1e-9)
    assert scored(forecast, y, "spherical") == close(-density / norm**0.5, 1e-9)


@pytest.mark.parametrize("shape", [1e-12, 1e-4, 0.3, 14.0, 16.5, 1e4, 1e9])
def test_gamma_keeps_its_digits_at_any_shape(shape):
    with mp.workdps(50):
        a = mp.mpf(shape)
        y = mp.mpf(float(a + mp.sqrt(a)))
        log_density = (a - 1) * mp.log(y) - y - mp.loggamma(a)
        at_zero = a - 1 / mp.beta(0.5, a)
    assert scored(fv.Gamma(shape, 1), float(y), "log") == close(-float(log_density), 1e-10)
    assert scored(fv.Gamma(shape, 1), 0, "crps") == close(float(at_zero), 1e-11)


@pytest.mark.parametrize(
    "forecast",
    [fv.Normal(0, 0), fv.Normal(0, -0.0), fv.Gamma(2, 0), fv.Mixture([fv.Normal(0, 0)] * 2)],
)
def test_zero_spread_is_a_point_mass(forecast):
    y = np.array([-1.0, 0.0, 2.0])
    assert scored(forecast, y, "crps") == close(abs(y))
    assert scored(forecast, y, "absolute_error") == close(abs(y))
    assert scored(forecast, y, "log") == close([np.inf, -np.inf, np.inf])
    assert forecast.cdf(y).values == close([0, 1, 1])
    assert forecast.exceedance(y).probability.values == close([1, 1, 0])


def test_outside_the_support():
    assert scored(fv.Gamma(1, 1), -2, "crps") == close(2.5)
    assert scored(fv.Gamma(1, 1), [-2, 0], "log") == close([np.inf, 0])


def test_a_mixture_far_in_the_tail_and_between_distant_modes():
    forecast = fv.Mixture([fv.Normal(-20, 1), fv.Normal(40, 2)])
    assert scored(forecast, 200, "log") == close(3200 + np.log(4 * np.sqrt(2 * np.pi)))
    assert float(forecast.quantile(0.5)) == close(0, abs=1e-12)
    assert forecast.quantile([0, 1]).values == close([-np.inf, np.inf])


@pytest.mark.parametrize("level", [1e-30, 1e-4, 0.3, 0.65, 0.999])
def test_quantiles_of_a_mixture_of_normals_invert_the_distribution_function(level):
    weights, locs, scales = [0.3, 0.5, 0.2], [-40, 1, 1e3], [9, 1e-3, 200]
    x = float(fv.Mixture(list(map(fv.Normal, locs, scales)), weights).quantile(level))
    assert weights @ stats.norm.cdf(x, locs, scales) == close(level, 1e-11)


def test_mixture_weights_may_vary_by_case():
    share = labelled([0.0, 0.25, np.nan], x=[1, 2, 3])
    first = fv.Normal(labelled([0, 0, np.nan], x=[3, 2, 1]), 1)
    means = fv.Mixture([first, fv.Gamma(4, 1)], [share, 1 - share]).mean().sortby("x")
    assert means.values == close([4, 3, np.nan])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fv.Normal(0, labelled([1, -2], x=["a", "b"])), "scale .* -2.0 at x='b'"),
        (lambda: fv.Gamma(0, 1), "shape must be above 0"),
        (lambda: fv.Normal(np.inf, 1), "finite"),
        (lambda: fv.Normal(0, 1).quantile(90), "from 0 to 1"),
        (lambda: fv.Mixture([]), "list of distributions"),
        (lambda: fv.Mixture([fv.Normal(0, 1)] * 2, [0.5, 0.6]), "sum to 1"),
        (lambda: fv.Mixture([fv.Normal(0, 1)] * 2, [1.0]), "1 weights for 2"),
        (lambda: fv.Mixture([fv.Normal(0, 1), fv.Binary(0.5)]), "Component 1"),
    ],
)
def test_bad_input_is_refused(build, message):
    with refused(message):
        build()
