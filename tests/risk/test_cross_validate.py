import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled, refused
from sklearn import model_selection as peer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline

import forecastverify as fv
from forecastverify import risk

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(24, 3))
Y = X @ [1.0, 0.5, 0.0] + RANDOM.normal(size=24)
DAYS = pd.date_range("2020-01-01", periods=24)
MSE = "neg_mean_squared_error"


def average(x, y):
    return lambda x: fv.Point(float(y.mean()))


def folds_seen(splits, steps=None):
    """The (train, test) steps that reach a learner, without the last fit to all of them."""
    steps, seen = np.arange(12) if steps is None else steps, []

    def spy(x, y):
        assert (np.asarray(x) == np.asarray(y)).all()

        def predict(unseen):
            seen.append((sorted(np.asarray(y).tolist()), sorted(np.asarray(unseen).tolist())))
            return fv.Point(0)

        return predict

    risk.cross_validate(spy, steps, steps, "crps", splits=splits)
    return seen[:-1]


@pytest.mark.parametrize(
    ("splits", "sizes"),
    [
        (risk.holdout(0.25), [3]),
        (risk.random_splits(3, 0.5), [6, 6, 6]),
        (risk.k_fold(5), [3, 3, 2, 2, 2]),
        (risk.leave_one_out(), [1] * 12),
    ],
    ids=str,
)
def test_a_learner_sees_all_the_cases_but_those_it_is_scored_on(splits, sizes):
    folds = folds_seen(splits)
    assert [len(test) for _, test in folds] == sizes
    assert all(sorted(train + test) == list(range(12)) for train, test in folds)
    assert folds == folds_seen(splits)


def test_blocks_keep_their_gap_and_follow_dates_in_any_order():
    steps = labelled(np.arange(12), time=DAYS[:12]).isel(time=RANDOM.permutation(12))
    assert folds_seen(risk.blocked(3, gap=2), steps)[1] == ([0, 1, 10, 11], [4, 5, 6, 7])
    assert folds_seen(risk.holdout(0.25, shuffle=False), steps)[0][1] == [9, 10, 11]
    with refused("out of order"):
        folds_seen(peer.TimeSeriesSplit(2), steps)
    with refused("need the cases in order"):
        folds_seen(risk.blocked(2), labelled([1, 2, 3], year=[2002, 2000, 2001]))


@pytest.mark.parametrize(
    "coords",
    [
        {"case": DAYS[:12].strftime("%Y-%m-%d").tolist()},
        {"case": [f"2020/1/{day}" for day in range(1, 13)]},
        {"case": list("abcdefghijkl"), "valid_time": ("case", DAYS[:12])},
    ],
)
def test_dates_as_text_or_beside_the_labels_keep_the_future_unseen(coords):
    steps = xr.DataArray(np.arange(12), coords, "case")[::-1]
    assert folds_seen(risk.rolling_origin(10, step=2), steps) == [(list(range(10)), [10, 11])]
    with pytest.warns(UserWarning, match="time axis"):
        folds_seen(risk.k_fold(2), steps)


def test_an_unknown_order_in_time_is_refused():
    with refused("need the cases in order"):
        folds_seen(peer.TimeSeriesSplit(2), labelled([1, 2, 3], year=[2002, 2000, 2001]))
    months = pd.MultiIndex.from_product([[2001, 2000], [1, 2]], names=["year", "month"])
    with refused("need the cases in order"):
        folds_seen(risk.rolling_origin(2), pd.Series(range(4), months))
    with refused("position 0 of 'case' has no date"):
        folds_seen(risk.rolling_origin(2), pd.Series(range(4), DAYS[:3].insert(0, pd.NaT)))


def test_a_fitted_estimator_matches_new_cases_and_features_by_label():
    expected = LinearRegression().fit(X, Y).predict(X) - Y
    frame, obs = pd.DataFrame(X), pd.Series(Y)
    array = labelled(X, case=range(24), feature=list("abc"))
    for old, new in [
        (frame, frame.iloc[::-1, ::-1]),
        (array, array[::-1, ::-1].T),
        (array.to_dataset("feature"), array[::-1, ::-1].to_dataset("feature")),
    ]:
        table = risk.cross_validate(LinearRegression(), old, obs, "crps", splits=risk.holdout())
        errors = fv.score(table.models["model"](new), obs, "crps")
        assert errors.sortby("case").values == close(abs(expected), 1e-9)


@pytest.mark.parametrize(
    "index", [pd.MultiIndex.from_product([range(12), ["a", "b"]]), pd.Index([0, 1] * 12)]
)
def test_an_estimator_takes_a_table_with_any_index(index):
    both = (
        risk.cross_validate(LinearRegression(), x, obs, "crps", splits=risk.holdout()).risk.item()
        for obs in (Y, xr.DataArray(Y, dims="row"))
        for x in (X, pd.DataFrame(X, index))
    )
    assert len({round(one, 9) for one in both}) == 1


@pytest.mark.parametrize("masked", [False, True])
def test_cases_with_a_missing_feature_are_missing_unless_the_estimator_takes_them(masked):
    gaps = np.where(np.arange(72).reshape(24, 3) == 1, np.nan, X)
    x = np.ma.masked_equal(np.nan_to_num(gaps, nan=-999), -999) if masked else gaps
    for model, obs, rule, scoring in [
        (LinearRegression(), Y, "squared_error", MSE),
        (LogisticRegression(), Y > 0, "brier", "neg_brier_score"),
    ]:
        table = risk.cross_validate(model, x, obs, rule, splits=risk.blocked(2))
        halves = peer.PredefinedSplit([0] * 11 + [1] * 12)
        expected = -peer.cross_val_score(model, X[1:], obs[1:], cv=halves, scoring=scoring)
        assert table.by_split.values.ravel() == close(expected, 1e-9)
    model = make_pipeline(SimpleImputer(), LinearRegression())
    table = risk.cross_validate(model, x, Y, "crps", splits=risk.blocked(2))
    errors = peer.cross_val_predict(model, gaps, Y, cv=2) - Y
    assert table.scores.values.ravel() == close(abs(errors), 1e-9)


def test_unlabelled_values_between_two_orders_are_refused():
    x, obs = pd.DataFrame(X)[::-1], pd.Series(Y)
    with refused("the weights have no labels"):
        risk.cross_validate(average, x, obs, "crps", weights=abs(Y))
    with refused("the features have no labels"):
        risk.cross_validate(average, {"a": x, "b": X}, obs, "crps")


def test_rolling_origin_agrees_with_scikit_learn():
    theirs = peer.TimeSeriesSplit(3, test_size=2, gap=1, max_train_size=4)
    assert folds_seen(risk.rolling_origin(5, step=2, gap=1, window=4)) == folds_seen(theirs)


def test_scores_agree_with_scikit_learn():
    splitter, model = peer.KFold(4, shuffle=True, random_state=0), LinearRegression()
    table = risk.cross_validate(model, X, Y, ["squared_error", "crps"], splits=splitter)
    errors = peer.cross_val_predict(model, X, Y, cv=splitter) - Y
    by_fold = -peer.cross_val_score(model, X, Y, cv=splitter, scoring=MSE)
    assert isinstance(table, fv.Comparison)
    assert not hasattr(model, "coef_")
    assert table.scores.values[0] == close([errors**2, abs(errors)], 1e-9)
    assert table.by_split.values[0, 0] == close(by_fold)
    assert table.standard_error.values[0, 0] == close(by_fold.std(ddof=1) / 2)
    assert table.in_sample.scores.values[0, 1] == close(abs(model.fit(X, Y).predict(X) - Y), 1e-9)
    assert "in-sample crps" in table._repr_html_()


@pytest.mark.parametrize("labels", [[False, True], ["dry", "wet"]])
def test_classifiers(labels):
    obs, model = np.take(labels, Y > 0), LogisticRegression()
    table = risk.cross_validate(model, pd.DataFrame(X), obs, "log", splits=peer.StratifiedKFold(3))
    expected = -peer.cross_val_score(model, X, obs, cv=3, scoring="neg_log_loss").mean()
    assert table.risk.item() == close(expected)


def test_a_classifier_without_probabilities_can_name_its_classes():
    obs, folds = np.where(Y > 0, "wet", "dry"), peer.KFold(2)
    table = risk.cross_validate(RidgeClassifier(), X, obs, "zero_one", splits=folds)
    right = peer.cross_val_score(RidgeClassifier(), X, obs, cv=folds).mean()
    assert table.risk.item() == close(1 - right)


def test_a_class_absent_from_training_gets_no_probability():
    obs = np.array([1, 2] * 11 + [1, 0])
    table = risk.cross_validate(LogisticRegression(), X, obs, "log", splits=risk.blocked(2))
    assert np.isinf(table.scores.values.ravel()).tolist() == [False] * 23 + [True]


def test_labels_gaps_and_weights_on_a_grid():
    x = labelled(time=DAYS[:8], site=["a", "b"], feature=[0, 1])
    obs = labelled(seed=1, time=DAYS[:8], site=["a", "b"])
    obs[0, 0] = np.nan
    weights = labelled(np.arange(16) + 1, time=DAYS[:8], site=["a", "b"])
    options = {"along": "time", "splits": risk.blocked(2), "weights": weights[::-1, ::-1]}
    table = risk.cross_validate(LinearRegression(), x, obs[::-1, ::-1].T, "crps", **options)
    rows, y = x.values.reshape(16, 2)[1:], obs.values.ravel()[1:]
    halves = peer.PredefinedSplit([0] * 7 + [1] * 8)
    errors = abs(peer.cross_val_predict(LinearRegression(), rows, y, cv=halves) - y)
    expected = np.average(errors, weights=np.arange(2, 17))
    assert [table.risk.item(), table.mean().score.item()] == close([expected] * 2, 1e-9)


def test_a_feature_may_be_constant_in_time():
    x = xr.Dataset({"t": labelled(time=DAYS[:8], site=[1, 2]), "z": labelled([0, 5], site=[1, 2])})
    obs = 2 * x.t + x.z
    table = risk.cross_validate(
        LinearRegression(), x, obs, "crps", along="time", splits=risk.blocked(2)
    )
    assert table.risk.item() == close(0, abs=1e-9)


def test_repeated_visits_are_averaged_and_unscored_cases_are_missing():
    pairs = [([0], [1, 2]), ([3], [2])]
    table = risk.cross_validate(average, None, [0.0, 1, 2, 8], "crps", splits=pairs)
    assert table.scores.values.ravel() == close([np.nan, 1, 4, np.nan])
    assert (table.risk.item(), table.standard_error.item()) == (2.5, close(1.5))


def test_a_learner_cannot_reach_or_spoil_other_cases():
    def vandal(x, y):
        assert all(a.base is None or a.base.size == a.size for a in (x, y))
        x[:], y[:] = 0, 0
        return lambda x: fv.Point(np.multiply(x, 0, out=x)[:, 0])

    learners = {"vandal": vandal, "line": LinearRegression()}
    both = risk.cross_validate(learners, X, Y, "crps", splits=risk.blocked(2))
    alone = risk.cross_validate(LinearRegression(), X, Y, "crps", splits=risk.blocked(2))
    assert both.risk.values.ravel() == close([abs(Y).mean(), alone.risk.item()])


@pytest.mark.parametrize("splits", [risk.k_fold(2), peer.ShuffleSplit(1, random_state=0)], ids=str)
def test_shuffling_a_time_axis_warns(splits):
    with pytest.warns(UserWarning, match="time axis"):
        risk.cross_validate(average, None, pd.Series(Y, DAYS), "crps", splits=splits)
    with pytest.warns(UserWarning, match="time axis"):
        risk.cross_validate(average, pd.DataFrame(X, DAYS), Y, "crps", splits=splits)


def test_a_fold_that_fails_is_not_dropped_unseen():
    def fragile(x, y):
        return lambda x: fv.Point(0 if 1 in y else np.nan)

    with pytest.warns(UserWarning, match="NaN for 2 held-out"):
        risk.cross_validate(fragile, None, [1, 2, 3, 4], "crps", splits=risk.blocked(2))


def test_bad_input():
    frame = pd.DataFrame({"x": X[:, 0], "y": Y})
    with refused("include the observations, 'y'"):
        risk.cross_validate(LinearRegression(), frame, frame.y, "crps")
    with refused("both learns from and scores the positions 1"):
        risk.cross_validate(average, X, Y, "crps", splits=[([0, 1], [1])])
    with refused("nothing to learn from"):
        risk.cross_validate(average, X, Y, "crps", splits=risk.k_fold(25))
    with refused("length 23"):
        risk.cross_validate(average, X[1:], Y, "crps")
    with refused("along="):
        risk.cross_validate(average, None, labelled(a=[1, 2], b=[1, 2]), "crps")
    with refused("returned a Point"):
        risk.cross_validate(lambda x, y: fv.Point(0), X, Y, "crps")
    with refused(r"named \(1, 2\)"):
        risk.cross_validate({(1, 2): average}, X, Y, "crps")
    with refused("such as groups"):
        risk.cross_validate(average, X, Y, "crps", splits=peer.GroupKFold(2))
    with refused("a row for each case"):
        risk.cross_validate(average, [[1], [1, 2]], [1, 2], "crps")
    with refused("nested=risk.rolling_origin"):
        risk.select({0: average}, X, Y, "crps", splits=risk.rolling_origin(20))
    with refused("splits=5"):
        risk.cross_validate(average, X, Y, "crps", splits=5)


@pytest.mark.parametrize("seed", range(3))
def test_in_sample_error_never_rises_with_the_degree(seed):
    def polynomial(degree):
        return lambda x, y: lambda new: fv.Point(np.polynomial.Polynomial.fit(x, y, degree)(new))

    x, noise = np.random.default_rng(seed).normal(size=(2, 20))
    degrees = {degree: polynomial(degree) for degree in np.arange(10)}
    for y in (noise, 7 * x**2 - 0.5 * x + noise):
        table = risk.cross_validate(degrees, x, y, "squared_error", splits=risk.holdout())
        assert (np.diff(table.in_sample.mean().score.values.ravel()) <= 0).all()


def test_selection_and_its_nested_risk_agree_with_scikit_learn():
    alphas, folds = [0.01, 3.0, 12.0, 1000.0], peer.KFold(2)
    grid = {alpha: Ridge(alpha) for alpha in alphas}
    search = peer.GridSearchCV(Ridge(), {"alpha": alphas}, scoring=MSE, cv=folds).fit(X, Y)
    chosen = risk.select(grid, X, Y, "squared_error", splits=folds)
    assert chosen.choice == search.best_params_["alpha"]
    assert chosen(X).values.values == close(search.predict(X))
    assert chosen.risk == close(-peer.cross_val_score(search, X, Y, cv=folds, scoring=MSE).mean())


@pytest.mark.parametrize(("simplest", "choice"), [("first", 0.3), ("last", 1.9)])
def test_the_one_standard_error_choice(simplest, choice):
    # The best, 1, loses 0 and 1 in the two folds: a risk of 0.5 with a standard error of 0.5.
    grid = {c: lambda x, y, c=c: lambda x: fv.Point(c) for c in (-0.5, 0.3, 1, 1.9, 2.5)}
    options = {"choose": "one_se", "splits": risk.blocked(2), "nested": False}
    assert (
        risk.select(grid, None, [1, 1, 0, 2], "crps", simplest=simplest, **options).choice == choice
    )
    with refused("simplest=None"):
        risk.select(grid, None, [1, 1, 0, 2], "crps", **options)


@pytest.mark.slow
def test_emos_against_the_raw_ensemble_at_stations_it_has_not_seen():
    if not (folder := os.environ.get("FORECASTVERIFY_REFERENCE_DATA")):
        pytest.skip("set FORECASTVERIFY_REFERENCE_DATA to the folder of reference data")
    data = xr.load_dataset(Path(folder) / "meps_stations/meps_t2m.nc")
    learners = {"raw": lambda x, y: lambda x: x, "emos": risk.emos}
    ensemble, splits = fv.Ensemble(data.forecast), risk.blocked(4)
    table = risk.cross_validate(
        learners, ensemble, data.observed, "crps", along="station", splits=splits
    )
    assert table.mean().n.values.ravel().tolist() == [15963, 15963]
    # The second is from SciPy's BFGS on properscoring's normal CRPS, over the same blocks.
    assert table.risk.values.ravel() == close([0.9779836017, 0.8030113], 1e-6)
