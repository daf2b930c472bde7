import mpmath as mp
import numpy as np
import pytest
from helpers import close
from scipy import special

from forecastverify._numerics.kernels.incomplete_gamma import incomplete_gamma


def exactly(a, x):
    with mp.workdps(60):
        a, x = mp.mpf(a), mp.mpf(x)
        term = mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1))
        lower = term * mp.hyp1f1(1, a + 1, x, maxterms=10**6)
        return lower, 1 - lower, term


@pytest.mark.parametrize(
    ("least", "most", "precision"), [(1e-8, 1, 2e-13), (1, 30, 5e-14), (30, 1e5, 1e-12)]
)
def test_both_tails_agree_with_mpmath(least, most, precision):
    rng = np.random.default_rng(0)
    a, z = np.geomspace(least, most, 70), rng.uniform(-8, 8, 70)
    x = np.maximum(special.gammainccinv(a, special.ndtr(z)), 1e-100)
    x[::3] = a[::3] + rng.uniform(0, 3, 24)  # where one fraction gives way to the other
    expected = [exactly(*case) for case in zip(a, x, strict=True)]
    assert np.transpose(incomplete_gamma(a, x)) == close(expected, precision)


def test_the_ends_of_the_domain():
    a, x = [2, 2, 2, np.nan, 1e300, 1e-300], [0, np.inf, np.nan, 1, 1e300, 1]
    with np.errstate(all="ignore"):
        lower, upper, term = incomplete_gamma(a, x)
    assert lower == close([0, 1, np.nan, np.nan, 0.5, 1])
    assert upper == close([1, 0, np.nan, np.nan, 0.5, 1e-300 * special.exp1(1)])
    assert term == close([0, 0, np.nan, np.nan, (2e300 * np.pi) ** -0.5, np.exp(-1)])


def test_a_case_does_not_depend_on_its_neighbours():
    a = np.random.default_rng(1).permutation(np.geomspace(0.1, 1e4, 150))
    alone = [incomplete_gamma(one, 1.1 * one)[0] for one in a]
    assert np.array_equal(incomplete_gamma(a, 1.1 * a)[0], alone)
