import pickle
from itertools import product

import numpy as np
import pytest
import xarray as xr
from metric_catalogue import BINARY, CATEGORICAL, DISTRIBUTION, METRICS, at, auc, multibin
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, stats

import forecastverify as fv

slow = pytest.mark.slow
SAMPLE = {"kind": "binary", "per_case": False, "higher_is_better": True}
CHANCES = np.array([1e-4, 0.02, 0.3, 0.49, 0.51, 0.8, 0.999])
F1 = METRICS["ws_f1"][0]


def percentage(x, y):
    return abs(x - y) / y


def lenient_interval(x, y):
    """The 95% interval score with half the penalty."""
    return x[:, 1] - x[:, 0] + 20 * (np.maximum(x[:, 0] - y, 0) + np.maximum(y - x[:, 1], 0))


def scores(forecast, y, rule, **options):
    return fv.score(forecast, y, rule, **options).values


@pytest.fixture(scope="module")
def mape():
    return fv.properise(percentage, kind="point")


@pytest.fixture(scope="module")
def squared():
    return fv.properise(lambda x, y: (x - y) ** 2, kind="point")


@pytest.fixture(scope="module")
def likelihood():
    return fv.properise(DISTRIBUTION["den_weighted_likelihood"], family=fv.Normal)


def best_for_focal(p):
    def slope(q):
        return 2 * (1 - q) * np.log(q) - (1 - q) ** 2 / q

    return optimize.brentq(lambda q: p * slope(q) - (1 - p) * slope(1 - q), 1e-9, 1 - 1e-9)


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("bin_class_weighted_ce", lambda p: 3 * p / (1 + 2 * p)),
        ("bin_focal", np.vectorize(best_for_focal)),
        ("bin_absolute", np.round),
        ("bin_brier_plus_tiny", lambda p: np.clip(p + 0.001 * (p - 0.5), 0, 1)),
    ],
)
def test_an_event_is_scored_at_the_known_best_response(name, best):
    metric = BINARY[name]
    rule = fv.properise(metric, kind="binary")
    assert rule.propriety == "proper"
    for y in np.zeros(len(CHANCES), int), np.ones(len(CHANCES), int):
        expected = metric(best(CHANCES), y)
        assert_allclose(scores(fv.Binary(CHANCES), y, rule), expected, rtol=1e-6, atol=1e-10)
        assert_allclose(rule(CHANCES, y), expected, rtol=1e-6, atol=1e-10)


def test_the_best_probability_may_lie_just_past_a_jump():
    rule = fv.properise(lambda p, y: (p - y) ** 2 + 0.5 * y * (p < 0.437), kind="binary")
    # Raising p to 0.437 costs (0.437 - p)^2 and saves p / 2.
    got = scores(fv.Binary([0.1, 0.2, 0.6]), [0, 0, 0], rule)
    assert_allclose(got, np.square([0.1, 0.437, 0.6]), rtol=1e-9)


@pytest.mark.parametrize("name", ["brier", "log", "spherical"])
def test_a_proper_rule_of_probabilities_is_unchanged(name):
    p = np.vstack([np.random.default_rng(0).dirichlet(np.ones(4), 8), [0, 0.5, 0.5, 0]])
    forecast, y = fv.Categorical(p), np.arange(9) % 4
    rule = fv.properise(name, kind="categorical")
    assert_array_equal(scores(forecast, y, rule), scores(forecast, y, name))


def test_categories_are_scored_at_the_known_best_response():
    p, y = np.random.default_rng(1).dirichlet(np.ones(5), 10), np.arange(10) % 5
    weights = np.array([1, 9, 0.2, 3, 1])

    def of(metric):
        return scores(fv.Categorical(p), y, fv.properise(metric, kind="categorical"))

    assert_array_equal(of("linear"), -1.0 * (p.argmax(axis=1) == y))
    best = p * weights / (p @ weights)[:, None]
    got = of(lambda q, y: -weights[y] * np.log(at(q, y)))
    assert_allclose(got, -weights[y] * np.log(at(best, y)), rtol=1e-6)


@slow
def test_the_multibin_score_reaches_the_optimum_of_the_em_algorithm():
    p = np.random.default_rng(2).dirichlet(np.ones(7), 6)
    windows = 1.0 * (abs(np.clip(np.arange(7), 1, 5)[:, None] - np.arange(7)) <= 1)
    q = np.full(p.shape, 1 / 7)
    for _ in range(5000):
        q *= (p / (q @ windows.T)) @ windows
    forecast, rule = fv.Categorical(p), fv.properise(multibin, kind="categorical")
    expected = -(p * np.log(q @ windows.T)).sum(axis=1)
    assert_allclose(fv.expected_score(forecast, forecast, rule), expected, rtol=1e-9)


def test_named_categories_keep_their_names():
    forecast = fv.Categorical({"dry": [0.7, 0.2], "wet": [0.3, 0.8]})
    rule = fv.properise("linear", kind="categorical")
    assert_array_equal(scores(forecast, ["wet", "wet"], rule), [0, -1])


@pytest.mark.parametrize(
    ("forecast", "best"),
    [
        (fv.LogNormal(1, 0.7), np.exp(1 - 0.7**2)),
        (fv.Gamma(1.5, 2), stats.gamma(0.5, scale=2).median()),
        (fv.Uniform(1, 9), 3),
        (fv.Ensemble([2, 3, np.nan, 10, 20, 30]), 3),
        (fv.Categorical([0.2, 0.3, 0.5], categories=[1, 10, 100]), 1),
        (fv.Point(7.0), 7),
    ],
)
def test_the_percentage_error_takes_the_median_weighted_by_one_over_y(mape, forecast, best):
    assert_allclose(scores(forecast, 10, mape), percentage(best, 10), rtol=1e-7)


@pytest.mark.parametrize(
    "forecast",
    [
        fv.Mixture([fv.Normal(-3, 0.1), fv.Gamma(0.4, 30)], [0.3, 0.7]),
        fv.Normal(0, 1).censor(lower=0),
        fv.Normal(0, 1).truncate(lower=1),
        fv.Normal(2, 0),
        fv.Normal(101325, 300),
        fv.StudentT(3, 1, 2),
        fv.Histogram([0.2, 0.5, 0.3], edges=[0, 1, 3, 10]),
        fv.NegativeBinomial(2, 30),
        fv.Ensemble([1, 2, 7], weights=[1, 2, 4]),
        fv.Binary(0.3),
    ],
)
def test_the_squared_error_takes_the_mean_of_any_forecast(squared, forecast):
    assert_allclose(scores(forecast, 0, squared), forecast.mean() ** 2, rtol=1e-7)


@slow
def test_an_interval_score_with_half_the_penalty_takes_the_90_percent_interval():
    rule = fv.properise(lenient_interval, kind="quantiles", levels=[0.025, 0.975])
    y = np.array([0.0, 4, 30])
    members = np.random.default_rng(3).normal(5, 2, 51)
    for forecast in fv.Gamma(2, 3), fv.Poisson(6.5), fv.Ensemble(members):
        expected = scores(forecast, y, fv.rules.interval(0.9))
        assert_allclose(scores(forecast, y, rule), expected, rtol=1e-7)


@slow
def test_kinks_and_jumps_of_a_point_loss_are_found():
    truth, forecast = stats.gamma(2, scale=5), fv.Gamma(2, 5)
    heavy_rain = fv.properise(lambda x, y: (y > 25) * abs(x - y), kind="point")
    assert_allclose(scores(forecast, 40, heavy_rain), 40 - truth.isf(truth.sf(25) / 2), rtol=1e-7)

    def capped(x, y):
        return np.where(abs(x - y) < 2, (x - y) ** 2 / 2, 2 * abs(x - y) - 2)

    best = optimize.brentq(lambda x: integrate.quad(truth.cdf, x - 2, x + 2)[0] - 2, 3, 20)
    got = scores(forecast, 40, fv.properise(capped, kind="point"))
    assert_allclose(got, capped(best, 40), rtol=1e-7)


@slow
def test_a_hit_takes_the_mode_and_ties_go_to_the_target():
    hit = fv.properise(lambda x, y: x == y, kind="point", higher_is_better=True)
    assert scores(fv.Ensemble([*range(200), 177]), 177, hit) == -1
    median = fv.properise(lambda x, y: abs(x - y), kind="point", target="median")
    assert scores(fv.Ensemble([1, 2, 4, 9]), 0, median) == 3


@slow
def test_a_target_may_be_two_numbers():
    def metric(x, y):
        return 2 * np.log(x[:, 1]) + (y - x[:, 0]) ** 2 / x[:, 1]

    rule = fv.properise(metric, kind="point", target=["mean", "variance"])
    assert_allclose(scores(fv.Gamma(2, 500), 0, rule), 2 * np.log(250_000) + 4, rtol=1e-7)


@slow
def test_a_weighted_likelihood_takes_the_moments_beyond_the_threshold(likelihood):
    loc, scale = np.array([0, 3, -9.0]), np.array([1, 2, 1.0])
    beyond = stats.truncnorm((1 - loc) / scale, np.inf, loc, scale)
    expected = -stats.norm(beyond.mean(), beyond.std()).logpdf(1.2)
    assert_allclose(scores(fv.Normal(loc, scale), [1.2] * 3, likelihood), expected, rtol=1e-6)
    members = np.array([-1, 0.5, 2, 3, 7])
    expected = -stats.norm(members[2:].mean(), members[2:].std()).logpdf(5)
    assert_allclose(scores(fv.Ensemble(members), 5, likelihood), expected, rtol=1e-7)


@slow
def test_the_crps_of_the_extremes_takes_the_member_nearest_to_the_tail():
    def crps(y, loc, scale):
        z = (y - loc) / scale
        return scale * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)

    def risk(x):
        return integrate.fixed_quad(lambda y: crps(y, *x) * stats.norm.pdf(y, 2), 1, 10, n=80)[0]

    best = optimize.minimize(risk, [2, 1], method="Nelder-Mead", tol=1e-9).x
    rule = fv.properise(lambda f, y: (y > 1) * f.crps(y), family=fv.Normal)
    assert_allclose(scores(fv.Normal(2, 1), [0, 1.5], rule), [0, crps(1.5, *best)], rtol=1e-6)


@slow
def test_a_closed_form_reads_the_parameters_and_its_best_scale_may_be_zero():
    rule = fv.properise(lambda y, mu, sigma: (y - mu) ** 2 + sigma**2, family=fv.Normal)
    assert_allclose(scores(fv.Gamma(3, 2), 1, rule), 25, rtol=1e-7)


@pytest.mark.parametrize(
    ("family", "forecast"),
    [
        pytest.param(
            fv.Logistic(0, 1).censor(lower=0),
            fv.Logistic([-1.4, 2], [0.25, 3]).censor(lower=0),
            marks=slow,
        ),
        (fv.Poisson, fv.Poisson([0.01, 40])),
        pytest.param(fv.Gamma, fv.Gamma([0.5, 20], [3, 0.01]), marks=slow),
        pytest.param(fv.StudentT, fv.StudentT([3, 9], [0, 100], 2), marks=slow),
        pytest.param(fv.Uniform, fv.Uniform([0, -5], [1.5, 9]), marks=slow),
        pytest.param(fv.Binomial(9, 0.5), fv.Binomial(9, [0.05, 0.7]), marks=slow),
    ],
)
def test_a_proper_rule_is_unchanged_on_the_family(family, forecast):
    got = scores(forecast, [1, 0], fv.properise("log", family=family))
    assert_allclose(got, scores(forecast, [1, 0], "log"), rtol=1e-6)


@slow
def test_kinks_that_run_across_the_parameters_are_followed():
    def metric(f, y):
        lower, upper = f.quantile(0.1), f.quantile(0.9)
        return upper - lower + 5 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0))

    forecast, y = fv.Ensemble(np.random.default_rng(4).normal(size=(40, 13))), np.zeros(40)
    got = scores(forecast, y, fv.properise(metric, family=fv.Normal))
    assert_allclose(got, scores(forecast, y, fv.rules.interval(0.6)), rtol=1e-9)


@slow
def test_labelled_cases_with_gaps_are_scored_as_each_is_alone(mape, likelihood):
    coords = {"day": [1, 2, 3], "site": ["a", "b"]}
    shape = xr.DataArray([[2, np.nan], [30, 2], [1.2, 5]], coords)
    obs = xr.DataArray([[2, 2], [25, 3], [1.5, np.nan]], coords)
    for rule in mape, likelihood:
        together = fv.score(fv.Gamma(shape, 1), obs, rule)
        pairs = zip(shape.values.flat, obs.values.flat, strict=True)
        alone = [scores(fv.Gamma(a, 1), y, rule) for a, y in pairs]
        assert_array_equal(together.isnull(), shape.isnull() | obs.isnull())
        assert_allclose(together.values.ravel(), alone, rtol=1e-12)


@slow
def test_equal_forecasts_and_repeated_scoring_cost_one_search():
    sizes = []

    def metric(x, y):
        sizes.append(len(y))
        return percentage(x, y)

    rule = fv.properise(metric, kind="point")

    def work(n):
        sizes.clear()
        fv.score(fv.LogNormal(np.zeros(n), 1), np.ones(n), rule)
        return sum(sizes) - n

    assert work(500) == work(1)


@slow
def test_it_works_in_compare_and_expected_score_and_after_pickling(mape, likelihood):
    models = {"right": fv.LogNormal(0, 1), "wrong": fv.LogNormal(-1, 1)}
    expected = [
        stats.lognorm(1).expect(lambda y, x=x: percentage(x, y)) for x in np.exp([-1.0, -2])
    ]
    assert_allclose(fv.expected_score(models, models["right"], mape), expected, rtol=1e-6)
    y = np.array([0.5, 1.5, 4])
    compared = fv.compare(models, y, {"mape": mape}).scores
    assert_allclose(compared.sel(model="right")[0], percentage(np.exp(-1), y), rtol=1e-7)
    for rule in mape, likelihood:
        copy = pickle.loads(pickle.dumps(rule))
        assert_array_equal(scores(models["right"], y, copy), scores(models["right"], y, rule))


def average_precision(p, y):
    return np.mean([y[p >= one].mean() for one in p[y == 1]]) if y.any() else np.nan


@slow
@pytest.mark.parametrize(
    ("metric", "values"),
    [
        (F1, [0.0, 1]),
        pytest.param(
            lambda p, y: y[p > 0.3].sum() / (y.sum() + (p > 0.3).sum()), [0.0, 1], marks=slow
        ),
        (auc, [0.1, 0.4, 0.6, 0.9]),
        pytest.param(average_precision, [0.1, 0.4, 0.6, 0.9], marks=slow),
    ],
)
def test_a_whole_sample_reaches_the_best_of_all_reports(metric, values):
    rule = pickle.loads(pickle.dumps(fv.properise(metric, **SAMPLE)))
    samples = np.array([*product((0, 1), repeat=3)])
    with np.errstate(invalid="ignore"):
        reports = np.array([*product(values, repeat=3)])
        table = np.array([[metric(report, y) for y in samples] for report in reports])
    defined = ~np.isnan(table).all(axis=0)
    for p in np.random.default_rng(5).random((5, 3)) ** 2:
        chances = np.where(samples, p, 1 - p).prod(axis=1)[defined]
        own = [-rule(p, y) for y in samples[defined]]
        assert_allclose(chances @ own, np.nanmax(table[:, defined] @ chances), rtol=1e-12)


@slow
def test_the_auc_is_unchanged_and_f1_has_a_largest_sample():
    rng = np.random.default_rng(6)
    p, y = rng.random(150), rng.integers(2, size=150)
    assert scores(fv.Binary(p), y, fv.properise(auc, **SAMPLE), dim=...) == -auc(p, y)
    rule = fv.properise(F1, **SAMPLE)
    with pytest.raises(fv.InputError, match="up to 100 cases, and this one has 150"):
        fv.score(fv.Binary(p), y, rule, dim=...)
    # With equal chances it is best to warn of every case.
    got = scores(fv.Binary([0.3] * 12 + [np.nan]), y[:13], rule, dim=...)
    assert got == -F1(np.ones(12), y[:12])


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (percentage, {}, "with kind="),
        ("crps", {}, "family=Normal.*proper already"),
        pytest.param("linear", {"family": fv.Normal}, "no best response.*scale=", marks=slow),
        ("crps", {"n_members": 5}, "fair=True"),
        ("wis", {}, "levels="),
        ("brier", {"family": fv.Normal}, "kind 'distribution'"),
        ("log", {"higher_is_better": True}, "a rule already"),
        ("log", {"family": fv.Binomial}, r"Binomial\(10, 0.5\)"),
        ("log", {"family": fv.Mixture([fv.Normal(0, 1), fv.Normal(3, 1)])}, "single family"),
        (percentage, {"kind": "point", "family": fv.Normal}, "family="),
        (percentage, {"kind": "point", "scale": 0}, "scale=0"),
        (percentage, {"kind": "point", "per_case": False}, "'binary' only"),
        pytest.param(
            percentage, {"kind": "point", "higher_is_better": True}, "no best response", marks=slow
        ),
        (auc, {**SAMPLE, "dependent": True}, "joint law"),
        (*METRICS["ws_ece"], "cannot be found exactly"),
        (F1, {"kind": "binary", "per_case": False}, "Check higher_is_better"),
    ],
)
def test_what_cannot_be_properised_is_refused(metric, options, message):
    with pytest.raises(fv.InputError, match=message):
        fv.properise(metric, **options)


def test_forecasts_with_no_finite_expected_loss_are_refused(mape, squared):
    with pytest.raises(fv.InputError, match="not finite at the outcome 0"):
        fv.score(fv.Normal(1, 1), 1, mape)
    with pytest.raises(fv.InputError, match="so long a tail"):
        fv.score(fv.StudentT(1, 0, 1), 1, squared)


@slow
def test_an_integral_that_does_not_settle_draws_a_warning():
    rule = fv.properise(lambda x, y: (x - y) ** 2 * (1 + np.floor(37 * y) % 2), kind="point")
    with pytest.warns(fv.AccuracyWarning, match="only roughly"):
        fv.score(fv.Normal(0.3, 1), 1, rule)


def test_the_options_of_an_audit_are_accepted_and_others_are_not():
    options = {"kind": "binary", "rng": 1, "progress": False, "max_calls": 9, "truths": None}
    assert fv.properise(percentage, **options).name == "properised(percentage)"
    assert fv.properise("log", name="mine", **options).name == "mine"
    with pytest.raises(TypeError, match="'knid'"):
        fv.properise(percentage, knid="binary")


def accuracy(p, y):
    return np.mean((p > 0.5) == y)


GALLERY = {
    "accuracy": (accuracy, SAMPLE, None),
    "AUC": (auc, SAMPLE, None),
    **{name: (*METRICS[f"ws_{name}"], None) for name in ("f1", "sensitivity", "specificity")},
    "absolute error": (*METRICS["bin_absolute"], None),
    "linear": (CATEGORICAL["cat_linear"], {"kind": "categorical", "n_categories": 3}, None),
    "multibin": (multibin, {"kind": "categorical", "n_categories": 7}, None),
    "percentage": (percentage, {"kind": "point"}, fv.LogNormal(3, 0.2)),
    "extremes": (DISTRIBUTION["den_outcome_weighted_crps"], {"family": fv.Normal}, fv.Normal(0, 1)),
}


@slow
@pytest.mark.parametrize("name", GALLERY)
def test_the_gallery_passes_the_audit_once_properised(name):
    metric, options, truths = GALLERY[name]
    result = fv.audit(fv.properise(metric, **options), truths=truths, progress=False)
    assert result.verdict in ("no_violation_found", "not_strict")


WINDOWS = {
    "fixed": lambda x, y: 1.0 * (abs(x - y) > 0.5),
    "lopsided": lambda x, y: 1.0 * ((y - x > 0.7) | (x - y > 0.1)),
    "relative": lambda x, y: 1.0 * (abs(x - y) > 0.04 * abs(y)),
    "growing": lambda x, y: 1.0 * (abs(x - y) > 0.1 * abs(x) ** 0.5),
    "capped": lambda x, y: np.minimum((x - y) ** 2, 0.3),
}


@slow
def test_a_window_is_placed_between_two_near_outcomes():
    rule = fv.properise(WINDOWS["fixed"], kind="point")
    spots = [0, 2, 4, 6, 8.1, 8.9, 12, 15]
    for truth in fv.Ensemble(spots), fv.Mixture([fv.Normal(x, 0.01) for x in spots]):
        assert_allclose(fv.expected_score(truth, truth, rule), 0.75)


@slow
@pytest.mark.parametrize("name", WINDOWS)
@pytest.mark.parametrize(("n_cases", "n_members"), [(30, 8), (10, 50), (3, 600)])
def test_no_point_of_a_fine_grid_beats_the_best_response_to_a_window(name, n_cases, n_members):
    loss, grid = WINDOWS[name], np.linspace(0, 42, 20_001)[:, None]
    members = np.random.default_rng(0).uniform(1, 41, (n_cases, n_members))
    truth = fv.Ensemble(members, member_dim=1)
    found = fv.expected_score(truth, truth, fv.properise(loss, kind="point")).values
    least = np.array([loss(grid, row).mean(axis=1).min() for row in members])
    assert (found <= least + 1e-12).all()


@slow
def test_a_family_whose_ends_must_cover_the_outcomes_finds_its_own_member():
    forecast = fv.GPD([-0.37, -0.34], [20.2, -0.7], [0.53, 0.73])
    y, rule = forecast.quantile(0.6), fv.properise("log", family=fv.GPD)
    assert_allclose(scores(forecast, y, rule), scores(forecast, y, "log"), atol=1e-5)
