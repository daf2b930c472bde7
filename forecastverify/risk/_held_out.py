"""The scores of models on cases that they did not learn from."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import show
from forecastverify._labels.aggregator import Aggregator
from forecastverify._labels.alignment import Cases
from forecastverify._labels.blocks import Operand
from forecastverify._labels.common_cases import common_cases
from forecastverify._labels.groups import Groups
from forecastverify._labels.weights import align_weights
from forecastverify._numerics.arrays import Array
from forecastverify.comparison import OWN_DIMS, stack_models
from forecastverify.risk._examples import Examples
from forecastverify.risk._learners import Trainer
from forecastverify.risk._splits import Fold
from forecastverify.rules import Rule
from forecastverify.rules.internal import require_fit
from forecastverify.scoring import Paired

_STEP, _SPLIT = "step of the sample", "split"


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each visit is one step of the sample, at `positions`, scored in one of the `splits`.

    `scores` is (model, rule, *cases), in which the visits run along the dimension `along`.
    """

    scores: xr.DataArray
    weight: xr.Variable | None
    along: str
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
                paired = Paired.of(unseen.forecast_by(trainer(known), show(name)), unseen.obs)
                for label, rule in rules.items():
                    require_fit(rule, paired.forecast)
                    parts[label][name].append(_unlabelled(paired.scores(rule).compute(), along))
        scores = stack_models(
            {
                rule: {name: _joined(pieces, along) for name, pieces in column.items()}
                for rule, column in parts.items()
            }
        )
        positions = np.concatenate(tests)
        weight = None
        if sample.weights is not None:
            given = _unlabelled(sample.weights, along).isel(
                {along: positions}, missing_dims="ignore"
            )
            _, weight = align_weights(_cases(scores), given)
        splits = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        return cls(scores, weight, along, positions, splits)

    def by_step(self, n: int) -> xr.Variable:
        """Each case's mean over its visits, or NaN if it had none."""
        steps: dict[Hashable, Groups] = {_STEP: _groups(self.along, self.positions, n)}
        means = Aggregator(_cases(self.scores), [self.along], None, steps).mean(
            self.scores.variable
        )
        return xr.Variable([self.along if d == _STEP else d for d in means.dims], means.data)

    def by_split(self) -> xr.DataArray:
        splits = _groups(self.along, self.splits, self.splits.max() + 1)
        return self._labelled(_by_group(self.scores.variable, self.weight, splits)[0])

    def risk(self) -> tuple[xr.DataArray, xr.DataArray]:
        """The mean over the cases, and its standard error as if the folds were independent.

        Where there is one fold, or the folds overlap, the steps of the sample stand in for them.
        """
        steps, first = np.unique(self.positions, return_index=True)
        partition = len(steps) == len(self.positions) and self.splits.any()
        codes = self.splits[first] if partition else np.arange(len(steps))
        scores = self.by_step(steps[-1] + 1).isel({self.along: steps})
        weight = self.weight
        if weight is not None:
            weight = weight.isel({self.along: first}, missing_dims="ignore")
        means, weights = _by_group(scores, weight, _groups(self.along, codes, codes.max() + 1))
        count, total = (weights > 0).sum(_SPLIT), weights.sum(_SPLIT)
        with np.errstate(all="ignore"):
            mean = (weights * means).where(weights > 0, 0.0).sum(_SPLIT, skipna=False) / total
            squares = ((weights * (means - mean)) ** 2).sum(_SPLIT) * count / (count - 1)
            error = (squares**0.5 / total).where(abs(mean) != np.inf, np.inf)
        return self._labelled(mean), self._labelled(error)

    def _labelled(self, values: xr.Variable) -> xr.DataArray:
        coords = {dim: self.scores[dim].to_numpy() for dim in OWN_DIMS}
        return xr.DataArray(values.transpose(*OWN_DIMS, ...), coords)


def _unlabelled(array: xr.DataArray, along: str) -> xr.DataArray:
    return array.drop_vars([name for name, c in array.coords.items() if along in c.dims])


def _joined(pieces: list[xr.DataArray], along: str) -> xr.DataArray:
    return xr.concat(pieces, along, coords="minimal", compat="override", join="outer")


def _cases(scores: xr.DataArray) -> Cases:
    return Cases.of("the scores", [Operand(scores, OWN_DIMS)])


def _groups(dim: str, codes: Array, count: int) -> Groups:
    return Groups(xr.Variable(dim, codes), pd.RangeIndex(count))


def _by_group(
    scores: xr.Variable, weight: xr.Variable | None, groups: Groups
) -> tuple[xr.Variable, xr.Variable]:
    """Each group's mean score and total weight, over the cases that all the models have."""
    cases = _cases(xr.DataArray(scores))
    over = Aggregator(cases, list(cases.sizes), weight, {_SPLIT: groups})
    shared = scores.where(common_cases(scores.notnull(), "model"))
    return over.mean(shared), over.total_weight(shared)
