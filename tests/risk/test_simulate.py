import numpy as np
import pytest
from helpers import close, refused
from scipy import stats

import forecastverify as fv
from forecastverify import risk

SIZES = np.array([2, 8])
OPTIONS = {"n": SIZES, "n_test": 200, "n_repeats": 60}


def line(n, rng):
    """Against a constant: noise 1, and 4 more that no constant can explain."""
    x = rng.normal(size=n)
    return x, 2 * x + rng.normal(size=n)


def average(x, y):
    return lambda x: fv.Point(y.mean())


def assert_within_error(result, **expected):
    for name, value in expected.items():
        assert (abs(result[name].values - value) < 3 * result[f"{name}_se"].values).all(), name
        assert (result[f"{name}_se"].values < 0.35 * value).all(), name


def drawn(fig):
    fig.canvas.draw()
    return {one.get_label(): one.get_ydata() for one in fig.axes[0].lines}


def test_learning_curves_of_a_sample_mean():
    result = risk.learning_curves({"$a_$": average}, line, "squared_error", **OPTIONS)
    assert_within_error(result, empirical_risk=5 - 5 / SIZES, true_risk=5 + 5 / SIZES)
    assert drawn(fv.plot.learning_curves(result))["true: on new cases"] == close(
        result.true_risk.values[0]
    )
    assert len(fv.plot.learning_curves(result, x="model").axes) == 2
    with refused("result of risk.bias_variance"):
        fv.plot.bias_variance(result)


def test_bias_variance_and_noise_of_a_sample_mean():
    result = risk.bias_variance(average, line, lambda x: 2 * x, **OPTIONS)
    assert_within_error(
        result, bias_squared=4, variance=5 / SIZES, noise=1, true_risk=5 + 5 / SIZES
    )
    assert drawn(fv.plot.bias_variance(result))["variance"] == close(result.variance.values[0])


@pytest.mark.parametrize("best", [None, {"model": lambda x: fv.Point(0)}])
def test_excess_risk_of_a_sample_mean(best):
    result = risk.excess_risk(
        average,
        line,
        "squared_error",
        bayes=lambda x: fv.Point(2 * x),
        best_in_class=best,
        **OPTIONS,
    )
    assert_within_error(result, approximation=4, estimation=5 / SIZES, bayes_risk=1)
    assert drawn(fv.plot.excess_risk(result))["estimation"] == close(result.estimation.values[0])


def test_the_largest_gap_of_two_independent_coins():
    def coins(n, rng):
        return rng.integers(2, size=(n, 2)), np.zeros(n)

    models = {side: lambda x, side=side: fv.Binary(x[:, side]) for side in (0, 1)}
    result = risk.uniform_gap(models, coins, "zero_one", n=[4, 40], n_test=10**5, n_repeats=60)
    exact = []
    for n in (4, 40):
        gap, chance = abs(np.arange(n + 1) / n - 0.5), stats.binom.pmf(np.arange(n + 1), n, 0.5)
        exact.append([chance @ np.maximum.outer(gap, gap) @ chance, chance @ gap])
    largest, single = np.transpose(exact)
    assert_within_error(result, largest_gap=largest, single_gap=single)
    assert drawn(fv.plot.uniform_gap(result))["largest in the class"] == close(result.largest_gap)


def test_a_grid_of_penalties_gets_a_named_logarithmic_axis():
    grid = dict.fromkeys([0.01, 0.1, 1.0, 10.0], average)
    result = risk.learning_curves(grid, line, "crps", n=3, n_test=5, n_repeats=2)
    result.model.attrs["long_name"] = "strength"
    ax = fv.plot.learning_curves(result).axes[0]
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "strength")
    assert ax.get_title("left") == "sample size: 3"


def test_bad_input():
    with refused("Asked for 1000 cases"):
        risk.learning_curves(average, lambda n, rng: line(3, rng), "crps", n=3)
    with refused("no forecast from 'model'"):
        risk.learning_curves(lambda x, y: lambda x: fv.Point(np.nan), line, "crps", n=3)
    with refused("n_repeats=1"):
        risk.learning_curves(average, line, "crps", n=3, n_repeats=1)
