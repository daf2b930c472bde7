"""Users' models: plain functions, and estimators with scikit-learn's interface."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._labels.blocks import Operand, case_coords
from forecastverify._labels.errors import InputError, show, show_some
from forecastverify._labels.inputs import CASE_DIM
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._base import Forecast
from forecastverify.forecasts._binary import Binary
from forecastverify.forecasts._categorical import Categorical
from forecastverify.forecasts._point import Point
from forecastverify.risk._sample import Sample


class Estimator(Protocol):
    def fit(self, features: Any, obs: Any, /) -> Any: ...

    def predict(self, features: Any, /) -> Any: ...


Predictor: TypeAlias = Callable[[Any], Forecast]
Learner: TypeAlias = Callable[[Any, Any], Predictor] | Estimator
Learners: TypeAlias = Learner | Mapping[Any, Learner]
Trainer: TypeAlias = Callable[[Sample], Predictor]


def as_trainers(learners: Learners, obs: xr.DataArray | Array) -> dict[Any, Trainer]:
    """`obs` only names the classes, since a rare one may be absent from a training set."""
    named = learners if isinstance(learners, Mapping) else {"model": learners}
    if not named:
        raise InputError('There are no learners. Pass at least one, as in {"name": learner}.')
    if not any(all(isinstance(name, kind) for name in named) for kind in (str, Real)):
        raise InputError(
            f"The learners are named {show_some(named)}. Name them all with text or with numbers."
        )
    trainers: dict[Any, Trainer] = {}
    for key, learner in named.items():
        name = key.item() if isinstance(key, np.generic) else key
        if hasattr(learner, "fit") and hasattr(learner, "predict"):
            classes = _classes(obs) if hasattr(learner, "predict_proba") else None
            trainers[name] = partial(_train_estimator, learner, classes)
        elif callable(learner):
            trainers[name] = partial(_train_function, learner, name)
        else:
            raise InputError(
                f"The learner {show(name)} is {learner!r:.80}. Pass a scikit-learn estimator, or a "
                "function of (features, obs) that returns a function from features to a forecast."
            )
    return trainers


def _train_function(learner: Callable[..., Any], name: Any, sample: Sample) -> Predictor:
    predict = learner(*sample.for_learning())
    if not callable(predict):
        raise InputError(
            f"The learner {show(name)} returned a {type(predict).__name__}. Return a function "
            "from features to a forecast, such as lambda x: Point(slope * x)."
        )
    return predict


def _classes(obs: xr.DataArray | Array) -> pd.Index:
    return pd.Index(np.asarray(obs).ravel()).dropna().unique().sort_values()


def _train_estimator(estimator: Any, classes: pd.Index | None, sample: Sample) -> Predictor:
    if isinstance(estimator, type):
        raise InputError(f"{estimator.__name__} is a class. Pass {estimator.__name__}().")
    # A clone forgets earlier fits, which a warm start would carry into the test cases.
    model = getattr(estimator, "__sklearn_clone__", partial(copy.deepcopy, estimator))()
    features, obs = sample.for_learning()
    dims, y = sample.obs.dims, np.asarray(obs).ravel()
    rows, _ = _as_rows(features, dims)
    known = pd.notna(y)
    model.fit(rows[known], np.array(y[known].tolist()) if y.dtype == object else y[known])

    def predict(features: Any) -> Forecast:
        rows, cases = _as_rows(features, dims)
        if classes is None:
            return Point(cases.copy(data=np.reshape(model.predict(rows), cases.shape)))
        table = np.zeros((cases.size, len(classes)))
        table[:, classes.get_indexer(model.classes_)] = model.predict_proba(rows)
        return _class_forecast(table.clip(0, 1), classes, cases)

    return predict


def _class_forecast(table: Array, classes: pd.Index, cases: xr.DataArray) -> Forecast:
    if set(classes) == {0, 1}:
        return Binary(cases.copy(data=table[:, 1].reshape(cases.shape)))
    labelled = xr.DataArray(
        table.reshape(*cases.shape, -1), cases.coords, (*cases.dims, "category")
    )
    return Categorical(labelled, categories=list(classes))


def _as_rows(features: Any, dims: tuple[Hashable, ...]) -> tuple[Any, xr.DataArray]:
    """A table with a row for each case, and an array with the shape and labels of the cases."""
    if isinstance(features, np.ndarray | pd.Series | pd.DataFrame) and len(dims) == 1:
        rows = np.asarray(features)[:, None] if features.ndim == 1 else features
        return rows, xr.DataArray(np.empty(len(rows)), dims=CASE_DIM)
    if not (isinstance(features, xr.DataArray | xr.Dataset) and set(dims) <= set(features.dims)):
        raise InputError(
            f"An estimator cannot read features of type {type(features).__name__} for cases along "
            f"{dims}. Pass a table, or xarray data with those dimensions, or use a function."
        )
    arrays = list(features.values()) if isinstance(features, xr.Dataset) else [features]
    sizes = {dim: features.sizes[dim] for dim in dims}
    columns = [array.variable.set_dims({**sizes, **array.sizes}).to_numpy() for array in arrays]
    rows = np.hstack([column.reshape(math.prod(sizes.values()), -1) for column in columns])
    coords = case_coords([Operand(a, tuple(d for d in a.dims if d not in dims)) for a in arrays])
    return rows, xr.DataArray(np.empty(tuple(sizes.values())), coords, dims)
