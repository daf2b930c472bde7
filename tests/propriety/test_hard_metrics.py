"""Metrics with thresholds, failures and large samples; and the account that is given of them."""

import numpy as np
import pytest
from helpers import close, refused
from metric_catalogue import METRICS, auc, calibration_error, chance, crps, pinball
from published_metrics import PUBLISHED
from replay import check_by_replay
from scipy import special, stats

import forecastverify as fv
from forecastverify.propriety._scan import find_changes

SAMPLE = {"kind": "binary", "per_case": False}


def audit(metric, **options):
    return fv.audit(metric, progress=False, **options)


@pytest.mark.parametrize("threshold", [0.0254, 25.0, 273.15, -40.0, 101325.0])
def test_the_scan_finds_a_jump_or_a_kink_at_any_magnitude(threshold):
    def jump(x, y):
        return (1 + (y > threshold)) * abs(x - y)

    def kink(x, y):
        return (x - y) ** 2 + abs(x) * np.maximum(y, threshold)

    assert find_changes(jump, 0.0, 1.0) == [threshold]
    assert find_changes(kink, 0.0, 1.0) == close([threshold], 1e-6)


def test_the_scan_passes_over_what_moves_with_the_report():
    assert find_changes(lambda x, y: special.huber(1.0, x - y) + abs(x - y), 0.0, 1.0) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "options", "verdict"),
    [
        (lambda f, y: (y < 98000) * crps(f, y), {"kind": "distribution"}, "improper"),
        (lambda f, y: crps(f, y) / (1 + (f.mean() > 50)), {"kind": "distribution"}, "improper"),
        (lambda f, y: (y > 100) * -f.logpdf(y), {"kind": "counts"}, "improper"),
        (lambda f, y: (f.sf(100.0) - (y > 100)) ** 2, {"kind": "counts"}, "not_strict"),
        (
            lambda x, y: pinball(np.maximum(x[:, 0], 25), 0.9, np.maximum(y, 25)),
            {"kind": "quantiles", "levels": [0.9]},
            "not_strict",
        ),
        (
            lambda x, p, y: (y[:, 0] > 25) * METRICS["mv_energy"][0](x, p, y),
            {"kind": "multivariate"},
            "improper",
        ),
        (lambda f, y: np.log(y) - f.logpdf(y), {"kind": "distribution"}, "no_violation_found"),
    ],
)
def test_thresholds_that_were_not_mentioned(metric, options, verdict):
    result = audit(metric, **options)
    assert result.verdict == verdict
    check_by_replay(result, metric, options)


def test_a_constant_loss_is_inconclusive():
    result = audit(lambda p, y: 0 * p + 3, kind="binary")
    assert (result.verdict, "was 3 wherever" in result.explanation) == ("inconclusive", True)


def test_a_report_on_which_the_metric_fails_does_not_end_the_audit():
    def fussy(p, y, power=1):
        if np.isin(p, [0, 1]).any():
            raise ValueError("p must be between 0 and 1")
        return -np.log(chance(p, y)) * (1 - chance(p, y)) ** (power - 1)

    result = audit(fussy, kind="binary")
    assert (result.verdict, "or failed" in result.explanation) == ("no_violation_found", True)
    assert audit(lambda p, y: fussy(p, y, 3), kind="binary").verdict == "improper"


def test_samples_on_which_the_metric_fails_do_not_bias_it():
    def needs_both(p, y, loss=lambda chances: -np.log(chances.clip(1e-300))):
        if y.min() == y.max():
            raise ValueError("only one label")
        return loss(chance(p, y)).mean()

    assert audit(needs_both, n_cases=3, **SAMPLE).verdict == "no_violation_found"
    assert audit(needs_both, n_cases=2, **SAMPLE).verdict == "inconclusive"
    assert (
        audit(lambda p, y: needs_both(p, y, np.negative), n_cases=3, **SAMPLE).verdict == "improper"
    )


def test_swapped_arguments_are_pointed_out():
    def log_loss(y, p):
        return -special.xlogy(y, p) - special.xlogy(1 - y, 1 - p)

    assert "look swapped" in audit(log_loss, kind="binary").explanation
    swapped = audit(lambda y, x: pinball(x, 0.9, y), kind="point", target=("quantile", 0.9))
    assert "look swapped" in swapped.explanation
    assert "swapped" not in audit(lambda p, y: (p * p - y) ** 2, kind="binary").explanation
    with refused("look swapped"):
        audit(lambda y, p: -np.log(p[np.arange(len(y)), y]), kind="categorical", n_categories=3)


@pytest.mark.slow
@pytest.mark.parametrize("n_cases", [50, 400])
@pytest.mark.parametrize(
    ("metric", "verdict"),
    [
        (calibration_error, "improper"),
        (lambda p, y: np.median((p - y) ** 2), "improper"),
        (lambda p, y: -y[np.argsort(-p)[: len(y) // 10]].mean(), "not_strict"),
        (lambda p, y: -auc(p, y), "not_strict"),
        (lambda p, y: np.mean((p - y) ** 2), "no_violation_found"),
        (
            lambda p, y: np.average((p - y) ** 2, weights=np.arange(len(y)) + 1),
            "no_violation_found",
        ),
    ],
    ids=["ece", "median", "lift", "auc", "mean", "weighted by position"],
)
def test_samples_of_realistic_size(metric, verdict, n_cases):
    result = audit(metric, n_cases=n_cases, **SAMPLE)
    assert result.verdict == verdict
    if result.counterexample and result.counterexample.truth.probability.size < 100:
        assert result.counterexample.n_cases == n_cases
        check_by_replay(result, metric, SAMPLE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        (lambda p, y: np.average(abs(p - y), weights=np.arange(len(y)) + 1), {"kind": "binary"}),
        (lambda f, y: np.sort(crps(f, y))[:140].mean(), {"kind": "distribution"}),
    ],
)
def test_a_simulated_gain_holds_on_other_draws(metric, options):
    result = audit(metric, per_case=False, n_cases=200, **options)
    assert (result.verdict, result.counterexample.simulated) == ("improper", True)
    check_by_replay(result, metric, options)


def peirce(p, y):
    return np.mean(p[y == 0] > 0.5 if not y.all() else 0) - np.mean(
        p[y == 1] > 0.5 if y.any() else 0
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        (peirce, {"kind": "binary", "n_cases": 100}),
        (lambda x, y: np.sqrt(np.mean((x - y) ** 2)), {"target": "mean", "n_cases": 100}),
        (lambda x, y: abs(x - y).sum() / abs(y).sum(), {"target": "median", "n_cases": 30}),
        (
            lambda x, y: np.mean((x - y) ** 2) + (x.std() - y.std()) ** 2,
            {"target": "mean", "n_cases": 100},
        ),
        (
            lambda x, y: np.hypot(np.corrcoef(x, y)[0, 1] - 1, x.std() / y.std() - 1),
            {"target": "mean", "n_cases": 50, "truths": fv.Normal([5, 7], 2)},
        ),
    ],
    ids=["peirce", "rmse", "wape", "matching spread", "kling-gupta"],
)
def test_defects_that_a_chosen_size_must_not_hide(metric, options):
    options = {"kind": "point", "per_case": False, **options}
    result = audit(metric, **options)
    assert result.verdict == "improper"
    check_by_replay(result, metric, options)


@pytest.mark.slow
def test_a_simulation_accuses_no_proper_rule_whatever_the_seed():
    def log_score(f, y):
        return -f.logpdf(y).mean()

    options = {"family": fv.Gamma, "truths": fv.Gamma(0.5, 2), "per_case": False, "n_cases": 3}
    assert {audit(log_score, rng=seed, **options).verdict for seed in range(6)} == {
        "no_violation_found"
    }


@pytest.mark.slow
def test_the_worst_case_of_a_balanced_log_loss_is_a_rare_event():
    case = PUBLISHED["icr_balanced_log_loss"]
    result = audit(case.metric, **case.options)
    example = result.counterexample
    p, q = (float(one.probability[0]) for one in (example.truth, example.report))
    none, some = stats.binom.pmf(0, 100, p), stats.binom.sf(0, 100, p)
    honest, other = (-none * np.log(1 - x) - some * np.log(x * (1 - x)) / 2 for x in (p, q))
    assert (example.gain, example.relative_gain) == close((honest - other, 1 - other / honest))
    assert example.gain > 1
    assert "[0.02] * 100" in str(result)


def test_the_size_of_the_harm():
    example = audit(lambda p, y: abs(p - y), kind="binary").counterexample
    # The gain p (1 - 2p) is largest at p = 1/4, or at 3/4.
    assert (example.gain, abs(example.shift), example.relative_gain) == close((1 / 8, 1 / 4, 1 / 3))


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("bin_absolute", "'brier' or 'log'"),
        ("pt_mape", "'absolute_error' for the median"),
        pytest.param("ens_crps", "fair=True", marks=pytest.mark.slow),
        pytest.param("den_outcome_weighted_crps", "threshold_weighted", marks=pytest.mark.slow),
        pytest.param("q_log_of_wis", "'wis'", marks=pytest.mark.slow),
        pytest.param("ws_f1", "mean over the cases", marks=pytest.mark.slow),
    ],
)
def test_the_account_names_the_standard_remedy(name, remedy):
    metric, options = METRICS[name]
    assert remedy in audit(metric, **options).explanation


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        METRICS["bin_brier_plus_tiny"],
        (PUBLISHED["evidential_mse"].metric, {"kind": "categorical", "n_categories": 3}),
        (lambda f, y: crps(f, y) + 1e-3 * f.std(), {"kind": "distribution"}),
        (
            lambda x, y: pinball(x, 0.899, y),
            {"kind": "point", "target": ("quantile", 0.9), "truths": fv.Normal(0, 1)},
        ),
    ],
)
def test_a_plot_shows_a_tiny_defect(metric, options):
    result = audit(metric, **options)
    left, right = result.plot().axes[:2]
    low, high = right.get_ylim()
    assert result.counterexample.gain > (high - low) / 20
    assert "difference" in left.get_ylabel()


def test_too_large_a_sample_is_refused():
    with refused("at most 10000"):
        audit(auc, n_cases=10**6, **SAMPLE)
    with refused("20 dependent cases"):
        audit(auc, n_cases=20, dependent=True, **SAMPLE)
