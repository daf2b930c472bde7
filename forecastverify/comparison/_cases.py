"""Sums and means of scores, over dimensions and within groups.

The cases are a Dataset of `score` and `weight`. A case that does not count has a NaN score.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.alignment import Cases, align
from forecastverify._labels.blocks import Operand, case_coords, finished
from forecastverify._labels.reduction import require_defined
from forecastverify.comparison._groups import Groups, sum_within
from forecastverify.comparison._union import OWN_DIMS, RESERVED

By: TypeAlias = str | xr.DataArray | list[str | xr.DataArray] | None


@dataclass(frozen=True)
class Pool:
    """Which cases are taken together: those along `dims` that share a group of each grouping."""

    cases: xr.Dataset
    dims: list[Hashable]
    groupings: Mapping[Hashable, Groups]

    @classmethod
    def of(cls, cases: xr.Dataset, dims: list[Hashable], by: By = None) -> "Pool":
        groupings: dict[Hashable, Groups] = {}
        taken = [*RESERVED, *(dim for dim in case_dims(cases) if dim not in dims)]
        for grouping in [] if by is None else by if isinstance(by, list | tuple) else [by]:
            labels = _as_labels(cases, grouping)
            if not set(labels.dims) & set(dims):
                raise InputError(
                    f"The groups of {labels.name!r} run along {show_some(labels.dims)}, but the "
                    f"mean is over {show_some(dims)}. Add their dimension to dim=."
                )
            if labels.name in (*taken, *groupings):
                raise InputError(
                    f"The groups are named {labels.name!r}, and so is something else in the "
                    "result. Give them a name of their own, with .rename(name)."
                )
            groupings[labels.name] = Groups.of(labels, pd.Index.argsort)
        return cls(cases, dims, groupings)

    def __getitem__(self, name: str) -> xr.Variable:
        return self.cases.variables[name]

    def sum(self, values: xr.Variable) -> xr.Variable:
        return sum_within(values, self.dims, self.groupings)

    def count(self, flags: xr.Variable) -> xr.Variable:
        return self.sum(flags).astype(int)

    def weight(self, scores: xr.Variable) -> xr.Variable:
        """The total weight of the cases that have a score."""
        if not self["weight"].ndim:
            return self.sum(scores.notnull()) * self["weight"]
        return self.sum(scores.notnull() * self["weight"])

    def mean(self, scores: xr.Variable, total_weight: xr.Variable | None = None) -> xr.Variable:
        if not self.dims:
            return scores
        weight = self.weight(scores) if total_weight is None else total_weight
        total = self.sum(scores.fillna(0.0) * self["weight"])
        total = require_defined(xr.DataArray(total, self.coords())).variable
        return total / weight.where(weight > 0)

    def coords(self) -> xr.Coordinates:
        """The labels of a sum."""
        kept = case_coords([Operand(self.cases["score"], tuple(self.dims))]).to_dataset()
        labels = {name: groups.labels.to_numpy() for name, groups in self.groupings.items()}
        return kept.drop_vars(labels, errors="ignore").assign_coords(labels).coords

    def labelled(self, results: Mapping[str, xr.Variable]) -> xr.Dataset:
        table = xr.Dataset(results, self.coords())
        return finished(table.transpose(*OWN_DIMS, *self.groupings, ...).unify_chunks())


def case_dims(cases: xr.Dataset) -> list[Hashable]:
    return [dim for dim in cases["score"].dims if dim not in OWN_DIMS]


def coordinate(cases: xr.Dataset, name: Hashable, option: str) -> xr.DataArray:
    """A dimension or coordinate of the cases, or a part of a date such as "time.season"."""
    known = [key for key in (*case_dims(cases), *cases.coords) if key not in (*OWN_DIMS, "units")]
    try:
        if isinstance(name, str) and (name in known or name.partition(".")[0] in known):
            return cases[name]
    except (AttributeError, KeyError):
        pass
    raise InputError(
        f"{option}={name!r} is not a dimension or coordinate of the cases, which have "
        f"{show_some(dict.fromkeys(known), 12)}. Name one of those."
    )


def is_infinite(scores: xr.Variable) -> xr.Variable:
    return scores.copy(deep=False, data=np.isinf(scores.data))


def _as_labels(cases: xr.Dataset, grouping: str | xr.DataArray) -> xr.DataArray:
    if not isinstance(grouping, xr.DataArray):
        return coordinate(cases, grouping, "by")
    if extra := [dim for dim in grouping.dims if dim not in case_dims(cases)]:
        raise InputError(
            f"The groups have the dimension {show_some(extra)}, which the cases lack: theirs are "
            f"{show_some(case_dims(cases), 12)}. Rename it, or select along it."
        )
    _, take = align(
        Cases.of("the scores", [Operand(cases["score"])]),
        Cases.of("the groups", [Operand(grouping)]),
    )
    return take(grouping).rename(grouping.name or "group")
