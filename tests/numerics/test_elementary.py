"""The elementary functions of kernels, against mpmath and NumPy."""

import functools

import mpmath
import numba
import numpy as np
import pytest

from forecastverify._numerics.kernels import elementary

EDGES = [0.0, -0.0, 1.0, -1.0, -2.0, 5e-324, -5e-324, 1e-310, 709.78, 709.79, -745.1, -745.2]
EDGES += [1.7e308, -1.7e308, np.inf, -np.inf, np.nan, -np.nan]


@functools.cache
def looped(name):
    function = getattr(elementary, name)

    # The loosest arithmetic that a kernel may have, which must not reach into the function.
    @numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy")
    def loop(result, x):
        for case in range(len(x)):
            result[case] = function(x[case])

    return loop


def evaluate(name, x):
    result = np.empty(len(x))
    with np.errstate(all="ignore"):
        looped(name)(result, np.array(x))
    return result


def exactly(function, x):
    with mpmath.workdps(60):
        return np.array([float(function(mpmath.mpf(value))) for value in x])


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p"])
def test_the_last_digits_and_the_edges_are_those_of_numpy(name):
    rng = np.random.default_rng(0)
    any_double = rng.integers(-(2**63), 2**63, 3000).view(float)
    small = rng.normal(size=3000) * 10 ** rng.uniform(-18, 1, 3000)
    x = np.r_[EDGES, any_double, small, 1 + small, rng.uniform(-750, 750, 3000), EDGES]
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    np.testing.assert_allclose(evaluate(name, x), expected, rtol=4.5e-16, atol=5e-324)


def test_the_ratio_of_gamma_functions():
    x = np.r_[1e-300, 1, 2, 9.999, 10, np.geomspace(1e-6, 1e15, 60), np.linspace(0.1, 12, 60)]
    ratio = exactly(lambda a: mpmath.gamma(a + 0.5) / mpmath.gamma(a), x)
    np.testing.assert_allclose(evaluate("gamma_half_ratio", x), ratio, rtol=2e-15)


def test_the_remainder_of_stirling():
    def remainder(a):
        return mpmath.loggamma(a) - (a - 0.5) * mpmath.log(a) + a - mpmath.log(2 * mpmath.pi) / 2

    x = np.geomspace(elementary.STIRLING_FROM, 1e12, 40)
    np.testing.assert_allclose(evaluate("stirling_remainder", x), exactly(remainder, x), rtol=1e-15)
