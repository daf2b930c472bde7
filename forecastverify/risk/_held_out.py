"""The scores of models on cases that they did not learn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._checks import show
from forecastverify._labels.reduction import align_weights
from forecastverify._numerics.arrays import Array
from forecastverify.comparison import stack_models
from forecastverify.risk._examples import Examples
from forecastverify.risk._learners import Trainer
from forecastverify.risk._splits import Fold
from forecastverify.rules import Rule
from forecastverify.scoring import score


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each visit is one step of the sample, at `positions`, scored in one of the `splits`.

    `scores` is (visit, model, rule, *other dimensions), and `weights` broadcasts against it.
    """

    scores: xr.DataArray
    weights: Array
    positions: Array
    splits: Array

    @classmethod
    def of(
        cls,
        trainers: Mapping[Any, Trainer],
        sample: Examples,
        rules: Mapping[str, Rule],
        folds: Iterable[Fold],
    ) -> "HeldOut":
        along, tests = sample.along, []
        parts: dict[str, dict[Any, list[xr.DataArray]]] = {
            rule: {name: [] for name in trainers} for rule in rules
        }
        for train, test in folds:
            known, unseen = sample.take(train), sample.take(test)
            tests.append(test)
            for name, trainer in trainers.items():
                forecast = unseen.forecast_by(trainer(known), show(name))
                for label, rule in rules.items():
                    losses = score(forecast, unseen.obs, rule).compute()
                    parts[label][name].append(_unlabelled(losses, along))
        scores = stack_models(
            {
                rule: {name: _joined(pieces, along) for name, pieces in column.items()}
                for rule, column in parts.items()
            }
        ).transpose(along, ...)
        positions = np.concatenate(tests)
        weight = xr.Variable((), 1.0)
        if sample.weights is not None:
            given = _unlabelled(sample.weights, along).isel(
                {along: positions}, missing_dims="ignore"
            )
            _, weight = align_weights(scores, given, list(scores.dims), "left")
        splits = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        return cls(scores, weight.set_dims(scores.sizes).to_numpy(), positions, splits)

    def by_step(self, n: int) -> Array:
        """Each case's mean over its visits, or NaN if it had none."""
        values = self.scores.to_numpy()
        return _ratio(*_totals(values, ~np.isnan(values), self.positions, n))

    def by_split(self) -> xr.DataArray:
        totals, weights = _pooled(self.scores.to_numpy(), self.weights, self.splits)
        return self._labelled(_ratio(totals, weights), "split").transpose(..., "split")

    def risk(self) -> tuple[xr.DataArray, xr.DataArray]:
        """The mean over the cases, and its standard error as if the folds were independent.

        Where there is one fold, or the folds overlap, the steps of the sample stand in for them.
        """
        steps, first = np.unique(self.positions, return_index=True)
        partition = len(steps) == len(self.positions) and self.splits.any()
        groups = self.splits[first] if partition else np.arange(len(steps))
        totals, weights = _pooled(self.by_step(steps[-1] + 1)[steps], self.weights[first], groups)
        mean, count = _ratio(totals.sum(axis=0), weights.sum(axis=0)), (weights > 0).sum(axis=0)
        with np.errstate(all="ignore"):
            squares = ((totals - weights * mean) ** 2).sum(axis=0) * count / (count - 1)
            error = np.where(np.isinf(mean), np.inf, np.sqrt(squares) / weights.sum(axis=0))
        return self._labelled(mean), self._labelled(error)

    def _labelled(self, values: Array, *leading: str) -> xr.DataArray:
        coords = {dim: self.scores[dim].to_numpy() for dim in ("model", "rule")}
        return xr.DataArray(values, coords, (*leading, "model", "rule"))


def _unlabelled(array: xr.DataArray, along: str) -> xr.DataArray:
    return array.drop_vars([name for name, c in array.coords.items() if along in c.dims])


def _joined(pieces: list[xr.DataArray], along: str) -> xr.DataArray:
    return xr.concat(pieces, along, coords="minimal", compat="override", join="outer")


def _pooled(values: Array, weights: Array, groups: Array) -> tuple[Array, Array]:
    """Total score and weight by (group, model, rule), over the cases that all models have."""
    common = ~np.isnan(values).any(axis=1, keepdims=True)
    totals, shares = _totals(values, weights * common, groups, groups.max() + 1)
    others = tuple(range(3, values.ndim))
    return totals.sum(axis=others), shares.sum(axis=others)


def _totals(values: Array, weights: Array, groups: Array, size: int) -> tuple[Array, Array]:
    totals, shares = np.zeros((2, size, *values.shape[1:]))
    np.add.at(totals, groups, np.where(weights > 0, values, 0.0) * weights)
    np.add.at(shares, groups, weights)
    return totals, shares


def _ratio(totals: Array, weights: Array) -> Array:
    return totals / np.where(weights > 0, weights, np.nan)
