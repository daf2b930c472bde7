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

from forecastverify._checks import InputError, show, show_some
from forecastverify._labels.alignment import Cases, align
from forecastverify._labels.blocks import Operand, case_coords
from forecastverify._labels.frames import as_frame, column_names, frame_values, rows_at
from forecastverify._labels.inputs import CASE_DIM, as_numbers, index_coords, unmasked
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Binary, Categorical, Forecast, Point
from forecastverify.risk._examples import Examples


class Estimator(Protocol):
    def fit(self, features: Any, obs: Any, /) -> Any: ...

    def predict(self, features: Any, /) -> Any: ...


Predictor: TypeAlias = Callable[[Any], Forecast]
Learner: TypeAlias = Callable[[Any, Any], Predictor] | Estimator
Learners: TypeAlias = Learner | Mapping[Any, Learner]
Trainer: TypeAlias = Callable[[Examples], Predictor]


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
            named_classes = pd.api.types.infer_dtype(np.asarray(obs).ravel()) == "string"
            classes = _classes(obs) if named_classes or hasattr(learner, "predict_proba") else None
            trainers[name] = partial(_train_estimator, learner, classes)
        elif callable(learner):
            trainers[name] = partial(_train_function, learner, name)
        else:
            raise InputError(
                f"The learner {show(name)} is {learner!r:.80}. Pass a scikit-learn estimator, or a "
                "function of (features, obs) that returns a function from features to a forecast."
            )
    return trainers


def _train_function(learner: Callable[..., Any], name: Any, sample: Examples) -> Predictor:
    predict = learner(*sample.for_learning())
    if not callable(predict):
        raise InputError(
            f"The learner {show(name)} returned a {type(predict).__name__}. Return a function "
            "from features to a forecast, such as lambda x: Point(slope * x)."
        )
    return predict


def _classes(obs: xr.DataArray | Array) -> pd.Index:
    return pd.Index(np.asarray(obs).ravel()).dropna().unique().sort_values()


def _train_estimator(estimator: Any, classes: pd.Index | None, sample: Examples) -> Predictor:
    if isinstance(estimator, type):
        raise InputError(f"{estimator.__name__} is a class. Pass {estimator.__name__}().")
    fitted, obs = sample.for_learning()
    dims, y = sample.obs.dims, np.asarray(obs).ravel()
    known = pd.notna(y)
    seen, y = _at(_as_rows(fitted, dims)[0], known), y[known]
    y = np.array(y.tolist()) if y.dtype == object else y
    # A clone forgets earlier fits, which a warm start would carry into the test cases.
    clone = getattr(estimator, "__sklearn_clone__", partial(copy.deepcopy, estimator))

    def learn(used: Array) -> Any:
        fresh = clone()
        fresh.fit(_at(seen, used), y[used])
        return fresh

    model, used = _on_usable(seen, learn)
    if not used.any():
        raise InputError(
            f"All {len(used)} cases to learn from have a missing feature, which {estimator!r:.80} "
            "does not take. Drop the features with gaps, or put an imputer before it in a pipeline."
        )

    def predict(features: Any) -> Forecast:
        rows, cases = _as_rows(_arranged_like(fitted, features, dims), dims)
        method = model.predict if classes is None else partial(_probabilities, model)
        found, used = _on_usable(rows, lambda used: method(_at(rows, used)))
        if classes is None:
            values = np.full(cases.size, np.nan)
            if used.any():
                values[used] = as_numbers(xr.DataArray(found), "the predictions").data.ravel()
            return Point(cases.copy(data=values.reshape(cases.shape)))
        table = np.zeros((cases.size, len(classes)))
        table[~used] = np.nan
        if used.any():
            table[np.ix_(used, classes.get_indexer(model.classes_))] = found
        return _class_forecast(table.clip(0, 1), classes, cases)

    return predict


def _probabilities(model: Any, rows: Any) -> Any:
    """A classifier without probabilities is certain of its class."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)
    return model.predict(rows)[:, None] == model.classes_


def _at(rows: Any, mask: Array) -> Any:
    frame = as_frame(rows)
    return rows[mask] if frame is None else rows_at(frame, mask)


def _on_usable(rows: Any, action: Callable[[Array], Any]) -> tuple[Any, Array]:
    """The result for a mask of all the rows or, if NaN is refused, of the complete ones."""
    values = rows if (frame := as_frame(rows)) is None else frame_values(frame)
    complete = np.asarray(np.reshape(np.asarray(pd.notna(values)), (len(rows), -1)).all(axis=1))
    try:
        return action(np.ones_like(complete)), np.ones_like(complete)
    except ValueError as error:
        if complete.all() or "NaN" not in str(error):
            raise
    return action(complete) if complete.any() else None, complete


def _arranged_like(fitted: Any, features: Any, dims: tuple[Hashable, ...]) -> Any:
    """An estimator knows its features by position, so they must stand where they did in the fit."""
    wanted, present = _columns(fitted), _columns(features)
    if wanted is not None and present is not None:
        _require_features(wanted, present)
        if wanted == present:
            return features
        frame = as_frame(features)
        return features[wanted] if frame is None else frame.select(wanted).to_native()
    if not any(
        isinstance(fitted, kind) and isinstance(features, kind)
        for kind in (xr.Dataset, xr.DataArray)
    ):
        return features
    if isinstance(fitted, xr.DataArray):
        others = tuple(dim for dim in fitted.dims if dim not in dims)
        if set(features.dims) != set(fitted.dims):
            raise InputError(
                f"The features have the dimensions {show_some(features.dims, 12)}, but the "
                f"estimator was fitted to {show_some(fitted.dims, 12)}. Give the same ones."
            )
        ours = Cases.of("the fitted features", [Operand(fitted.reset_coords(drop=True), dims)])
        take = align(ours, Cases.of("these features", [Operand(features, dims)]))[1]
        return take(features).transpose(..., *others)
    _require_features(list(fitted), list(features))
    return xr.Dataset({name: _arranged_like(fitted[name], features[name], dims) for name in fitted})


def _columns(table: Any) -> list[Any] | None:
    return list(table.columns) if isinstance(table, pd.DataFrame) else column_names(table)


def _require_features(wanted: list[Any], present: list[Any]) -> None:
    known = set(present)
    if absent := [name for name in wanted if name not in known]:
        raise InputError(
            f"The features lack {show_some(absent)}, to which the estimator was fitted. Add them."
        )


def _class_forecast(table: Array, classes: pd.Index, cases: xr.DataArray) -> Forecast:
    if set(classes) == {0, 1}:
        return Binary(cases.copy(data=table[:, 1].reshape(cases.shape)))
    labelled = xr.DataArray(
        table.reshape(*cases.shape, -1), cases.coords, (*cases.dims, "category")
    )
    return Categorical(labelled, categories=list(classes))


def _as_rows(features: Any, dims: tuple[Hashable, ...]) -> tuple[Any, xr.DataArray]:
    """A table with a row for each case, and an array with the shape and labels of the cases."""
    if (frame := as_frame(features)) is not None and len(dims) == 1:
        if column_names(features):
            return features, xr.DataArray(np.empty(len(frame)), dims=CASE_DIM)
        features = frame_values(frame)
    if isinstance(features, np.ndarray | pd.Series | pd.DataFrame) and len(dims) == 1:
        index = getattr(features, "index", None)
        labels = index_coords(CASE_DIM, index) if index is not None and index.is_unique else None
        rows = features if isinstance(features, pd.DataFrame) else unmasked(features)
        rows = rows[:, None] if rows.ndim == 1 else rows
        return rows, xr.DataArray(np.empty(len(rows)), labels, CASE_DIM)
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
