"""Expectations of awkward functions, against closed forms."""

import numpy as np
import pytest
from helpers import close, refused, scored
from scipy import special, stats

import forecastverify as fv

POINTS = np.random.default_rng(0).uniform(-4, 4, 300)
STANDARD = fv.Normal(np.zeros(300), 1)


def test_each_case_has_its_own_jump_or_kink():
    assert STANDARD.expect(lambda x: x > POINTS).values == close(stats.norm.sf(POINTS), 1e-9)
    absolute = stats.foldnorm(abs(POINTS)).mean()
    assert STANDARD.expect(lambda x: abs(x - POINTS)).values == close(absolute, 1e-9)


def test_tails_are_followed_when_they_matter():
    assert float(fv.Normal(0, 1).expect(lambda x: np.exp(12 * x))) == close(np.exp(72), 1e-10)
    assert float(fv.Gamma(0.5, 1).expect(lambda x: x**-0.4)) == close(
        special.gamma(0.1) / special.gamma(0.5), 1e-10
    )


def test_divergence_at_a_bound_or_by_a_heavy_tail():
    assert fv.Gamma(1, 1).expect(lambda x: 1 / x) == np.inf
    assert fv.expected_score(fv.Gamma(0.5, 1), fv.Gamma(0.5, 1), "linear") == -np.inf
    assert fv.expected_score(fv.Point(0), fv.StudentT(2, 0, 1), "squared_error") == np.inf
    assert float(fv.StudentT(2.02, 0, 1).expect(np.square)) == close(101, 1e-8)


def test_an_undefined_expectation_is_an_error():
    with refused("undefined"):
        fv.Normal(0, 1).expect(np.sqrt)


def test_tails_are_left_when_they_do_not():
    underflowing = fv.scoring_rule(lambda f, y: -np.log(f.pdf(y)), kind="distribution")
    loss = fv.expected_score(fv.Normal(0, 0.5), fv.Normal(0, 1), underflowing)
    assert float(loss) == close(np.log(0.5 * np.sqrt(2 * np.pi)) + 2)


def test_a_divergent_expectation_is_infinite():
    assert fv.Gamma(3, 1).expect(lambda x: np.exp(1.01 * x)) == np.inf
    assert fv.Normal(0, 1).expect(lambda x: -np.exp(x**2 / 1.9)) == -np.inf


@pytest.mark.parametrize("scale", [0.01, 1.0, 1e4])
def test_a_rule_finds_a_narrow_peak_at_the_observation_and_in_a_nested_expectation(scale):
    def kernel_score(f, y):
        def similarity(z):
            return f.expect(lambda x: np.exp(-((x - z) ** 2) / 2))

        return f.expect(similarity) / 2 - similarity(y)

    y = scale * POINTS[:5]
    exact = 0.5 / np.sqrt(1 + 2 * scale**2) - np.sqrt(2 * np.pi) * stats.norm.pdf(
        y, 0, np.hypot(1, scale)
    )
    rule = fv.scoring_rule(kernel_score, kind="distribution")
    assert scored(fv.Normal(0, scale), y, rule) == close(exact, 1e-9)


def test_a_missed_tolerance_is_reported():
    with pytest.warns(fv.AccuracyWarning, match="relative error"):
        assert float(fv.Normal(1e10, 1).expect(lambda x: (x - 1e10) ** 2)) == close(1, 1e-4)
    with refused("relative error"):
        fv.Normal(0, 1).expect(lambda x: np.sin(1e9 * x) ** 2)


def test_mass_that_floats_cannot_place_is_reported():
    assert float(fv.Gamma(0.1, 1).expect(np.log)) == close(special.digamma(0.1), 1e-9)
    assert float(fv.Gamma(0.001, 1).expect(np.sqrt)) == close(special.poch(0.001, 0.5), 1e-9)
    with refused("relative error"):
        fv.Gamma(0.001, 1).expect(np.log)


def test_a_function_that_is_not_elementwise_is_refused():
    with refused("elementwise"):
        fv.Normal([0.0], 1).expect(lambda x: x[:, None] - POINTS)
