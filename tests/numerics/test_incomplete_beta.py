"""The incomplete beta kernel, against mpmath."""

import mpmath
import numpy as np
import pytest
from helpers import close
from scipy import special

from forecastverify._numerics.arrays import over_cases
from forecastverify._numerics.kernels.incomplete_beta import incomplete_beta


def evaluate(a, b, x):
    with np.errstate(all="ignore"):
        return over_cases(incomplete_beta, a, b, x, 1 - np.asarray(x))


def draws(count, lowest, highest):
    rng = np.random.default_rng(0)
    a, b = np.exp(rng.uniform(np.log(lowest), np.log(highest), (2, count)))
    return a, b, special.betaincinv(a, b, special.ndtr(rng.uniform(-9, 5, count)))


@pytest.mark.slow
def test_it_keeps_its_digits_in_the_tails():
    cases = draws(300, 0.1, 1000)
    with mpmath.workdps(40):
        exact = [mpmath.betainc(a, b, 0, x, regularized=True) for a, b, x in np.transpose(cases)]
    assert evaluate(*cases) == close(exact, 2e-13)


def test_extreme_shapes_are_right_or_flagged():
    cases = draws(3000, 1e-6, 1e6)  # for larger shapes, SciPy 1.15 is the less accurate
    found = evaluate(*cases)
    kept = ~np.isnan(found) & (cases[2] > 1e-300)
    assert kept.mean() > 0.5
    np.testing.assert_allclose(found[kept], special.betainc(*cases)[kept], rtol=1e-9)
    assert np.isnan(
        evaluate([1e12, np.nan, 1, 1], [1e12, 1, np.nan, 1], [0.5] * 3 + [np.nan])
    ).all()


def test_the_ends_are_exact():
    assert evaluate([[0.01], [1], [300]], 2.5, [0, 1]).tolist() == [[0, 1]] * 3


def test_a_case_does_not_depend_on_its_neighbours():
    cases = draws(100, 0.01, 1e5)
    np.testing.assert_array_equal(evaluate(*cases), [evaluate(*one) for one in np.transpose(cases)])
