"""Polars and Arrow data, against the same values in pandas or NumPy."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import close, refused, scored
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

import forecastverify as fv

WEATHER = {"wet": [0.9, 0.2], "dry": [0.1, 0.8]}


@pytest.fixture(params=[pl.DataFrame, pa.table], ids=["polars", "arrow"])
def table(request):
    return request.param


def chances(forecast, obs):
    return np.exp(-scored(forecast, obs, "log"))


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, pa.record_batch])
def test_columns_name_the_categories(table):
    assert chances(fv.Categorical(table(WEATHER)), ["wet", "dry"]) == close([0.9, 0.8])


@pytest.mark.parametrize(
    ("names", "obs"),
    [
        (["1", "0"], [1, 0]),
        (["true", "false"], [True, False]),
        (["01", "02"], ["01", "02"]),
        (["1", "1.0"], ["1", "1.0"]),
        (["column_0", "column_1"], [0, 1]),
    ],
)
def test_what_names_stand_for(table, names, obs):
    frame = table(dict(zip(names, WEATHER.values(), strict=True)))
    assert chances(fv.Categorical(frame), obs) == close([0.9, 0.8])


def test_labels_rename_the_columns_but_do_not_shuffle_them(table):
    frame = table(WEATHER)
    for labels in (["wet", "dry"], ["rain", "dry"], [0, 1], pl.Series(["a", "b"])):
        assert chances(fv.Categorical(frame, categories=labels), labels) == close([0.9, 0.8])
    with refused("categories= gives 'dry', 'wet'"):
        fv.Categorical(frame, categories=["dry", "wet"])
    with pytest.warns(UserWarning, match="name of another"):
        fv.Categorical(frame, categories=["dry", "rain"])


def test_columns_name_the_levels(table):
    frame = table({"0.90": [3, 4], "0.1": [1.0, None]})
    for levels in (None, [0.9, 0.1], np.float32([0.9, 0.1]), ["0.9", "0.1"]):
        assert fv.Quantiles(frame, levels=levels).quantile(0.1).values == close([1, np.nan])
    with refused("levels= gives 0.1, 0.9"):
        fv.Quantiles(frame, levels=[0.1, 0.9])
    named = table({"low": [1], "high": [3]})
    assert fv.Quantiles(named, levels=[0.1, 0.9]).quantile(0.9).item() == 3
    assert fv.GriddedCDF(table({"2": [1], "0": [0]}), "x").mean().item() == 1


def test_weights_go_by_name_or_else_by_position(table):
    members = table({"a": [0, 0], "b": [4, 8]})
    for weights in (
        table({"b": [3, 3], "a": [1, 1]}),
        table({"w1": [1, 1], "w2": [3, 3]}),
        {"b": 3, "a": 1},
        pd.Series([1, 3]),
        pl.Series([1, 3]),
    ):
        assert fv.Ensemble(members, weights=weights).mean().values == close([3, 6])
    with refused("'b'"):
        fv.Ensemble(members, weights=table({"c": [3, 3], "a": [1, 1]}))
    assert fv.Ensemble(members, 0).mean().to_series().to_dict() == {"a": 0, "b": 6}


@pytest.mark.parametrize(
    "obs",
    [
        pl.Series([1, None]),
        pl.Series([True, None]),
        pl.Series([1, None], dtype=pl.Float32),
        pl.Series([1, None]).cast(pl.Decimal(5, 2)),
        pa.chunked_array([[1], [None]], pa.int8()),
        pa.chunked_array([[True, None]]),
        pa.array([1, None]),
    ],
)
def test_a_null_is_missing(obs):
    assert scored(fv.Binary([0.5, 0.5]), obs, "brier") == close([0.25, np.nan])


@pytest.mark.parametrize(
    "obs",
    [
        pl.Series(["wet", None]),
        pl.Series(["wet", None], dtype=pl.Categorical),
        pl.Series(["wet", None], dtype=pl.Enum(["dry", "wet"])),
        pa.chunked_array([["wet", None]]).dictionary_encode(),
    ],
)
def test_a_null_category_is_missing(obs):
    assert chances(fv.Categorical(pl.DataFrame(WEATHER)), obs) == close([0.9, np.nan])


@pytest.mark.parametrize(
    "members",
    [
        pl.DataFrame({"a": [1, 2], "b": [3.0, None], "c": [None, None]}),
        {"a": pl.Series([1, 2]), "b": pl.Series([3, None])},
        pl.Series([[1, 3], [2, None]]),
        pl.Series([[1, 3], [2, None]], dtype=pl.Array(pl.Int64, 2)),
    ],
)
def test_null_members_are_left_out(members):
    assert fv.Ensemble(members).mean().values == close([2, 2])


def test_frames_that_cannot_be_read():
    with refused(r"\.collect\(\)"):
        fv.Ensemble(pl.LazyFrame(WEATHER))
    with refused("real numbers, but found 'x'"):
        fv.Ensemble(pl.DataFrame({"a": [1.0], "id": ["x"]}))
    with refused("differ in length"):
        fv.Ensemble(pl.Series([[1, 3], [2]]))


def test_every_verb_takes_them(table):
    data = {"y": [1, 0, None, 1], "w": [1, 2, 3, 4], "p": [0.9, 0.3, 0.5, 0.4]}
    for verb in (
        lambda f, y, w: fv.score(f, y, "brier", dim=..., weights=w),
        lambda f, y, w: fv.compare({"a": f}, y, "brier", weights=w).mean().score,
        lambda f, y, w: fv.calibration.decompose(f, y, "brier", weights=w).to_dataarray(),
        lambda f, y, w: fv.risk.fit(lambda p: fv.Binary(p[0]), [0.5], y, "log", weights=w).params,
    ):
        got, expected = (
            np.asarray(verb(fv.Binary(frame["p"]), frame["y"], frame["w"]))
            for frame in (table(data), pd.DataFrame(data))
        )
        assert got == close(expected)


RANDOM = np.random.default_rng(0)
FEATURES = {"a": [*RANDOM.normal(size=19), None], "b": RANDOM.normal(size=20).tolist()}
TARGET = {"y": [None, *RANDOM.normal(size=19)], "class": ["u", "v"] * 10}


def test_a_learner_gets_the_users_types_and_names(table):
    features, obs, seen = table(FEATURES), table(TARGET)["y"], []

    def learner(x, y):
        seen.append((type(x), type(y), len(x) == len(y)))
        slope = np.dot(x["b"], y) / np.dot(x["b"], x["b"])
        return lambda new: fv.Point(slope * np.asarray(new["b"]))

    got = fv.risk.cross_validate(learner, features, obs, "crps", splits=fv.risk.k_fold(4))
    assert set(seen) == {(type(features), type(obs), True)}
    expected = fv.risk.cross_validate(
        learner, pd.DataFrame(FEATURES), pd.DataFrame(TARGET)["y"], "crps", splits=fv.risk.k_fold(4)
    )
    assert got.to_dataframe().equals(expected.to_dataframe())


@pytest.mark.parametrize(
    ("estimator", "target", "rule"),
    [
        (LinearRegression(), "y", "crps"),
        (LogisticRegression(), "class", "log"),
        (
            make_pipeline(make_column_transformer(("passthrough", ["b"])), LinearRegression()),
            "y",
            "crps",
        ),
    ],
)
def test_an_estimator_finds_its_columns_by_name(estimator, target, rule):
    losses = []
    for table in (pl.DataFrame, pd.DataFrame):
        obs = table(TARGET)[target]
        model = fv.risk.select(estimator, table(FEATURES), obs, rule, splits=fv.risk.k_fold(3))
        losses.append(scored(model(table(FEATURES)[["b", "a"]]), obs, rule))
        with refused("lack 'a'"):
            model(table(FEATURES)[["b"]])
    assert losses[0] == close(losses[1])


def test_observations_among_the_features_are_refused():
    frame = pl.DataFrame({**FEATURES, "y": TARGET["y"]})
    with refused("include the observations"):
        fv.risk.cross_validate(LinearRegression(), frame, frame["y"], "crps")


def test_other_users_do_not_import_narwhals():
    code = "import sys, forecastverify as fv; fv.Point([1]); print('narwhals' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_default_names_out_of_order_draw_a_warning(table):
    frame = table({"column_1": [0.9], "column_0": [0.1]})
    with pytest.warns(UserWarning, match="'column_1', 'column_0' have default names"):
        assert chances(fv.Categorical(frame), [0]) == close([0.9])
    assert chances(fv.Categorical(frame.select(["column_0", "column_1"])), [0]) == close([0.1])
    eleven = table({f"column_{n}": [1 / 11] for n in range(11)})
    assert chances(fv.Categorical(eleven), [10]) == close([1 / 11])
