import mpmath
import numpy as np
from helpers import close

from forecastverify._laws import StandardNormal

normal_abs_error = StandardNormal().abs_error


def test_the_absolute_error_is_exact_to_rounding():
    y = np.append(np.arange(-640, 640) / 64 * (1 - 1e-9), [0, 1e-300, 1e300])
    with mpmath.workdps(30):
        exact = [
            x * mpmath.erf(x / mpmath.sqrt(2)) + 2 * mpmath.npdf(x) for x in map(mpmath.mpf, y)
        ]
    assert normal_abs_error(y) == close(exact, 6e-16)
    assert normal_abs_error(np.array([np.nan, -np.inf])) == close([np.nan, np.inf])
