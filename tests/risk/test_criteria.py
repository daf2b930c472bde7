import math

import numpy as np
import pytest
import xarray as xr
from helpers import close, labelled, refused
from scipy import stats
from statsmodels.regression.linear_model import OLS

from forecastverify import risk

RANDOM = np.random.default_rng(0)
Y = RANDOM.normal(size=30)
POSTERIOR = RANDOM.normal(Y.mean(), 30**-0.5, (4000, 1))
LOG_LIKELIHOOD = stats.norm.logpdf(Y, POSTERIOR)


@pytest.mark.parametrize("intercept", [True, False])
def test_criteria_agree_with_statsmodels(intercept):
    x = np.vander(np.linspace(1, 2, 30), 4)[:, : 3 + intercept]
    peer, k = OLS(Y, x, hasconst=intercept).fit(), x.shape[1]
    assert float(risk.aic(peer.llf, k)) == close(peer.aic)
    assert float(risk.bic(peer.llf, k, 30)) == close(peer.bic)
    adjusted = risk.adjusted_r_squared(peer.rsquared, k, 30, intercept=intercept)
    assert float(adjusted) == close(peer.rsquared_adj)


def test_criteria_match_models_by_label():
    fitted, k = labelled([-1, -10], model=["a", "b"]), labelled([5, 2], model=["b", "a"])
    assert risk.aic(fitted, k).sel(model=["a", "b"]).values == close([6, 30])


def test_waic_agrees_with_the_exact_posterior_of_a_normal_mean():
    variance = (Y - Y.mean()) ** 2 / 30 + 1 / (2 * 30**2)
    terms = -2 * (stats.norm.logpdf(Y, Y.mean(), math.sqrt(1 + 1 / 30)) - variance)
    result = risk.waic(LOG_LIKELIHOOD, draw_dim=0)
    assert result.pointwise.values == close(terms, 0.01)
    assert float(result.n_parameters) == close(variance.sum(), 0.05)


def test_waic_agrees_with_arviz():
    # arviz.waic(scale="deviance") of ArviZ 0.22, whose variances divide by the count itself.
    waic, p_waic, se = 76.4722968169, 0.670989914175, 5.5562492145
    chains = xr.DataArray(LOG_LIKELIHOOD.reshape(4, 1000, 30), dims=["chain", "draw", "y"])
    result = risk.waic(chains)
    assert float(result.n_parameters) == close(p_waic * 4000 / 3999, 1e-9)
    assert float(result.waic) == close(waic + 2 * p_waic / 3999, 1e-9)
    assert float(result.standard_error) == close(se * math.sqrt(30 / 29), 1e-4)


def test_waic_with_gaps_and_unstable_cases():
    padded = np.column_stack([LOG_LIKELIHOOD, np.full(4000, np.nan)])
    assert float(risk.waic(padded.T, 1).waic) == close(float(risk.waic(LOG_LIKELIHOOD, 0).waic))
    padded[0, -1] = 0
    with refused("every draw or in none"):
        risk.waic(padded, 0)
    with refused("Cannot tell the draws"):
        risk.waic(LOG_LIKELIHOOD)
    with pytest.warns(UserWarning, match="above 0.4"):
        risk.waic(10 * LOG_LIKELIHOOD, 0)


def test_the_vc_bound_covers_the_exact_gap_of_thresholds():
    # The largest gap over half-lines, of VC dimension 1, is Kolmogorov and Smirnov's statistic.
    for n in (10, 1000):
        assert 1 < risk.vc_bound(0, 1, n) / stats.ksone.ppf(0.95, n) < 5
    expected = 2 + 4 * (math.sqrt(0.02 * (1 + math.log(100))) + math.sqrt(math.log(10) / 1000))
    assert risk.vc_bound(2, 5, 500, level=0.9, loss_range=(1, 5)) == close(expected)


def test_structural_risk_affords_more_capacity_with_more_cases():
    risks, sizes = {"small": 0.3, "large": 0.2}, {"large": 50, "small": 2}
    few, many = (risk.structural_risk(risks, sizes, n) for n in (1000, 10**6))
    assert (few.choice.item(), many.choice.item()) == ("small", "large")
    assert few.bound.values[1] == close(risk.vc_bound(0.2, 50, 1000, level=0.975))
    with pytest.warns(UserWarning, match="guarantee nothing"):
        risk.structural_risk(risks, sizes, 10)


def test_waic_does_not_count_chains_as_cases():
    with refused("'chain' would count as cases"):
        risk.waic(labelled(chain=[0, 1], sample=[0, 1], case=[0, 1]), draw_dim="sample")


def test_bad_input():
    with refused("n_parameters must be finite and at least 0"):
        risk.aic(-1, -2)
    with refused("less than n"):
        risk.adjusted_r_squared(0.5, 3, 3)
    with refused("risk 1.5"):
        risk.vc_bound(1.5, 1, 10)
    with refused("unbounded"):
        risk.vc_bound(1.5, 1, 10, loss_range=(0, np.inf))
