"""Means of scores: over dimensions, within groups, and step by step along a sample.

The cases are a Dataset of `score` and `weight`. A case that does not count has a NaN score.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._labels.alignment import Cases, align
from forecastverify._labels.blocks import Operand
from forecastverify._labels.errors import InputError, show_some
from forecastverify._labels.reduction import mean_over
from forecastverify._numerics.arrays import Array
from forecastverify.comparison._union import OWN_DIMS, RESERVED

By: TypeAlias = str | xr.DataArray | list[str | xr.DataArray] | None
Summary: TypeAlias = Callable[[xr.Dataset], xr.Dataset]

STEP = "step of the sample"
_ISO_DATE = r"\d{4}([-/]?(\d\d([-/]?\d\d([T ]?\d\d[\d:.]*Z?)?)?|W\d\d|Q\d))?"


def case_dims(cases: xr.Dataset) -> list[Hashable]:
    return [dim for dim in cases["score"].dims if dim not in OWN_DIMS]


def average(cases: xr.Dataset, dims: list[Hashable], name: str = "score") -> xr.DataArray:
    weights = xr.DataArray(cases["weight"].variable) if dims else None
    return mean_over(cases[name], dims, weights=weights)


def count(flags: xr.DataArray, dims: list[Hashable]) -> xr.DataArray:
    return flags.astype(int).sum(dims)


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


def within_groups(cases: xr.Dataset, by: By, dims: list[Hashable], summary: Summary) -> xr.Dataset:
    """A summary that reduces `dims`, for each value of each grouping."""
    groupings = [] if by is None else by[::-1] if isinstance(by, list | tuple) else [by]
    taken = [*RESERVED, *(dim for dim in case_dims(cases) if dim not in dims)]
    for grouping in groupings:
        labels = _as_labels(cases, grouping)
        if not set(labels.dims) & set(dims):
            raise InputError(
                f"The groups of {labels.name!r} run along {show_some(labels.dims)}, but the mean "
                f"is over {show_some(dims)}. Add their dimension to dim=."
            )
        if labels.name in taken:
            raise InputError(
                f"The groups are named {labels.name!r}, and so is something else in the result. "
                "Give them a name of their own, with .rename(name)."
            )
        taken.append(labels.name)
        key = f"groups of {labels.name}"
        cases = cases.assign({key: labels.variable.compute()})
        summary = _for_each(key, labels.name, _distinct(labels), dims, summary)
    return summary(cases).transpose(*OWN_DIMS, ..., missing_dims="ignore").unify_chunks()


def steps(cases: xr.Dataset, along: str, dims: list[Hashable]) -> xr.Dataset:
    """The mean scores at each step of the sample, in order along `STEP`, and the step's weight."""
    if along not in cases.dims:
        labels = xr.DataArray(cases[along].variable.to_base_variable(), name=STEP)
        series = within_groups(cases, labels, dims, partial(_one_step, dims=dims))
        index = pd.Index(labels.to_numpy().ravel()).dropna().unique()
        return series.isel({STEP: series.get_index(STEP).get_indexer(index[_in_sequence(index)])})
    index = cases.get_index(along)
    series = _one_step(cases, [dim for dim in dims if dim != along])
    series = series.drop_vars([name for name, c in series.coords.items() if along in c.dims])
    series = series.rename_dims({along: STEP}).assign_coords({STEP: (STEP, index.to_numpy())})
    return series.isel({STEP: _in_sequence(index)})


def _in_sequence(index: pd.Index) -> Array:
    """The order of the steps: that of their labels, if those have one, or else as they came."""
    keys = [_sort_key(index.get_level_values(level)) for level in range(index.nlevels)]
    return np.lexsort(keys[::-1])


def _sort_key(labels: pd.Index) -> Array:
    if isinstance(labels, pd.CategoricalIndex) and not labels.ordered:
        labels = pd.Index(labels.to_numpy())
    # Dates that were read as text sort as text, if the year comes first and widths are fixed.
    is_text = labels.inferred_type == "string"
    has_order = not is_text or labels.str.fullmatch(_ISO_DATE).all()
    return np.asarray(labels.factorize(sort=bool(has_order))[0])


def _one_step(cases: xr.Dataset, dims: list[Hashable]) -> xr.Dataset:
    means = {name: average(cases, dims, name) for name in ("score", "reference") if name in cases}
    return xr.Dataset({**means, "weight": (cases["score"].notnull() * cases["weight"]).sum(dims)})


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


def _distinct(labels: xr.DataArray) -> pd.Index:
    distinct = pd.Index(labels.to_numpy().ravel()).dropna().unique().sort_values()
    if distinct.empty:
        raise InputError(f"Every label of {labels.name!r} is missing. Give some cases a group.")
    return distinct


def _for_each(
    key: str, name: Hashable, values: pd.Index, dims: list[Hashable], summary: Summary
) -> Summary:
    def grouped(cases: xr.Dataset) -> xr.Dataset:
        labels = cases[key].variable
        codes = values.get_indexer(labels.to_numpy().ravel()).reshape(labels.shape)
        parts = [
            summary(_only(cases, xr.Variable(labels.dims, codes == code), dims))
            for code in range(len(values))
        ]
        joined = xr.concat(
            parts, name, data_vars="all", coords="minimal", compat="override", join="exact"
        )
        return joined.assign_coords({name: values.to_numpy()})

    return grouped


def _only(cases: xr.Dataset, member: xr.Variable, dims: list[Hashable]) -> xr.Dataset:
    """The cases of one group. Cutting the rest away first keeps many small groups cheap."""
    used = {
        dim: np.flatnonzero(member.any([other for other in member.dims if other != dim]))
        for dim in member.dims
        if dim in dims and member.any()
    }
    cases, member = cases.isel(used), member.isel(used)
    scores = [name for name in ("score", "reference", "dropped") if name in cases]
    return cases.assign({name: cases[name].variable.where(member) for name in scores})
