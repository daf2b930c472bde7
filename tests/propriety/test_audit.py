import numpy as np
import pytest
from helpers import close, load_cases, refused
from metric_catalogue import METRICS
from scipy import integrate, stats

import forecastverify as fv

VERDICTS = {case["id"]: case["verdict"] for case in load_cases("propriety")}


def replay(metric, kind, report, truth):
    """An expected loss by SciPy or a plain sum, apart from the package's own integration."""
    if kind == "binary":
        p, q = float(truth.probability), np.full(2, float(report.probability))
        chances, losses = np.array([1 - p, p]), lambda: metric(q, np.arange(2))
    elif kind == "categorical":
        chances, q = truth.probabilities.values, report.probabilities.values
        losses = lambda: metric(np.tile(q, (len(q), 1)), np.arange(len(q)))  # noqa: E731
    else:
        parts = zip(
            getattr(truth, "weights", [1]), getattr(truth, "components", [truth]), strict=True
        )
        parts = [(float(w), stats.norm(float(c.loc), float(c.scale))) for w, c in parts]
        y = np.concatenate([np.linspace(-14, 1, 1501), np.linspace(1 + 1e-12, 14, 1301)])
        values = fv.score(report, y, fv.scoring_rule(metric, kind=kind)).values
        values = values * sum(w * normal.pdf(y) for w, normal in parts)
        return sum(integrate.simpson(values[side], x=y[side]) for side in (y <= 1, y > 1))
    with np.errstate(all="ignore"):
        return chances[chances > 0] @ losses()[chances > 0]


@pytest.mark.parametrize("name", [name for name in METRICS if name != "den_gaussian_kernel"])
def test_known_verdicts_with_counterexamples_that_hold(name):
    metric, options = METRICS[name]
    result = fv.audit(metric, **options)
    example = result.counterexample
    assert result.verdict == VERDICTS[name]
    assert (example is None) == (result.verdict == "no_violation_found")
    if example is None:
        return
    honest, reported = (
        replay(metric, options["kind"], f, example.truth) for f in (example.truth, example.report)
    )
    precision = 1e-4 if options["kind"] == "distribution" else 1e-12
    assert [example.honest_loss, example.report_loss] == close([honest, reported], precision, 1e-15)
    if result.verdict == "improper":
        assert honest - reported > example.gain / 2 > example.error
    else:
        assert abs(honest - reported) < 1e-8
        assert not example.report.to_dataset().equals(example.truth.to_dataset())


@pytest.mark.parametrize(
    ("rule", "kind", "verdict"),
    [
        *(
            (rule, kind, "no_violation_found")
            for rule in ("log", "crps", "quadratic", "spherical")
            for kind in ("binary", "categorical", "distribution")
        ),
        *(("linear", kind, "improper") for kind in ("binary", "categorical", "distribution")),
        ("brier", "binary", "no_violation_found"),
        ("rps", None, "no_violation_found"),
        ("squared_error", "binary", "no_violation_found"),
        ("squared_error", None, "not_strict"),
        ("absolute_error", None, "not_strict"),
        ("zero_one", None, "not_strict"),
        (fv.rules.pinball(0.9), None, "not_strict"),
    ],
)
def test_built_in_rules(rule, kind, verdict):
    assert fv.audit(rule, kind=kind).verdict == verdict


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_the_size_of_the_losses_does_not_matter(factor):
    assert (
        fv.audit(lambda q, y: factor * (5 + (q - y) ** 2), kind="binary").verdict
        == "no_violation_found"
    )
    tiny_defect = METRICS["bin_brier_plus_tiny"][0]
    assert fv.audit(lambda q, y: factor * tiny_defect(q, y), kind="binary").verdict == "improper"


@pytest.mark.parametrize("name", ["bin_brier", "cat_brier", "den_log", "den_crps"])
def test_float32_noise_is_not_taken_for_a_gain(name):
    metric, options = METRICS[name]
    assert fv.audit(lambda f, y: metric(f, y).astype("f4"), **options).verdict != "improper"


def ranked_log(p, y):
    below = p.cumsum(1)[:, :-1]
    return -np.log(np.where(y[:, None] <= np.arange(below.shape[1]), below, 1 - below)).sum(1)


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        (ranked_log, "categorical"),
        (lambda p, y: -np.log(np.where(y, p.astype("f4"), 1 - p.astype("f4"))), "binary"),
        (
            lambda p, y: np.where(
                y, 1 / p - 1 + np.log(1 / p - 1), p / (1 - p) + np.log(p / (1 - p))
            ),
            "binary",
        ),
    ],
)
def test_rounding_at_extreme_probabilities_is_not_taken_for_a_gain(metric, kind):
    assert "improper" not in [fv.audit(metric, kind=kind, rng=seed).verdict for seed in range(3)]


def test_higher_is_better_and_decorated_rules():
    rule = fv.scoring_rule(lambda q, y: 1 - (q - y) ** 2, kind="binary", higher_is_better=True)
    assert fv.audit(rule).verdict == "no_violation_found"


def test_users_own_truths():
    metric, options = METRICS["den_abs_of_mean"]
    assert fv.audit(metric, truths=fv.Normal([0, 5], 2), **options).verdict == "not_strict"
    example = fv.audit(metric, truths=[fv.Gamma(2, 3)], **options).counterexample
    assert repr(example.truth) == "Gamma(shape=2, scale=3)"
    reported = float(example.report.mean())
    replayed_gain = stats.gamma(2, scale=3).expect(
        lambda y: abs(6 - y) - abs(reported - y), ub=200, points=[6, reported]
    )
    assert example.gain == close(replayed_gain, 1e-8)
    example = fv.audit("linear", truths=fv.Categorical({"dry": 0.3, "wet": 0.7})).counterexample
    assert example.report.pdf("wet") == 1


def test_random_and_mostly_nan_metrics_are_inconclusive():
    rng = np.random.default_rng(0)
    random = fv.audit(lambda q, y: (q - y) ** 2 + rng.normal(0, 1e-3, len(y)), kind="binary")
    assert (random.verdict, "random" in str(random)) == ("inconclusive", True)
    broken = fv.audit(lambda q, y: np.where(q > 0.2, np.nan, (q - y) ** 2), kind="binary")
    assert broken.verdict == "inconclusive"


def test_the_account_is_repeatable_and_claims_no_proof():
    assert str(fv.audit("linear", kind="categorical")) == str(
        fv.audit("linear", kind="categorical")
    )
    assert "not a proof" in " ".join(str(fv.audit("brier")).split())


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (lambda q, y: q, {}, "kind="),
        ("brier", {"kind": "distribution"}, "Cannot audit 'brier'"),
        ("log", {"higher_is_better": True}, "a rule already"),
        ("log", {"kind": "binary", "truths": fv.Normal(0, 1)}, "truths of kind 'binary'"),
        ("brier", {"n_categories": 1}, "at least 2"),
        ("log", {"truths": []}, "no truth"),
        (lambda q, y: 1 / 0, {"kind": "binary"}, "raised ZeroDivisionError"),
    ],
)
def test_audits_that_cannot_be_run_are_refused(rule, options, message):
    with refused(message):
        fv.audit(rule, **options)
