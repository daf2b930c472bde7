"""Mean scores step by step along a sample, which is what the tests work on."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._labels.aggregator import Aggregator
from forecastverify._labels.blocks import with_whole_dims
from forecastverify._labels.groups import Groups, coordinate, joint_groups
from forecastverify._numerics.arrays import Array

STEP = "step of the sample"
_FIELD = "field of the summary"
_ISO_DATE = r"\d{4}([-/]?(\d\d([-/]?\d\d([T ]?\d\d[\d:.]*Z?)?)?|W\d\d|Q\d))?"


@dataclass(frozen=True)
class Series:
    """The `score`, the `reference`'s if there is one, and the `weight`, in order along `STEP`.

    Groups that divide the steps among themselves, as seasons do, follow each other along `STEP`.
    `lengths` holds their numbers of steps, so a small group is never padded to a large one's size.
    """

    steps: Mapping[str, xr.Variable]
    lengths: xr.Variable
    labels: pd.Index

    @classmethod
    def of(cls, cases: xr.Dataset, over: Aggregator, along: str) -> "Series":
        """For groups that do not overlap."""
        sampled = coordinate(over.cases, along, "along")
        dividing = {
            name: groups
            for name, groups in over.groupings.items()
            if set(groups.codes.dims) & set(sampled.dims)
        }
        others = {name: groups for name, groups in over.groupings.items() if name not in dividing}
        if along in cases.dims and not dividing:
            # Each step is a slice already, so a lazy sample keeps its chunks.
            labels = cases.get_index(along)
            order = slice(None) if _is_in_sequence(labels) else _in_sequence(labels)
            each_step = replace(over, dims=[dim for dim in over.dims if dim != along])
            steps = {
                n: one.isel({STEP: order}) for n, one in _means(cases, each_step, along).items()
            }
            return cls(steps, xr.Variable((), len(labels)), labels[order])
        in_turn, lengths = _in_turn(dividing, _steps_of(sampled, along in cases.dims))
        means = _means(cases, replace(over, groupings={**others, STEP: in_turn}))
        return cls(means, lengths, in_turn.labels)

    def stacked(
        self, function: Callable[..., Array], count: int, core: Sequence[str]
    ) -> xr.Variable:
        whole = [*core, STEP]
        return xr.apply_ufunc(
            partial(_for_each_group, function, self.lengths.to_numpy(), count),
            *(with_whole_dims(values, whole) for values in self.steps.values()),
            input_core_dims=[whole] * len(self.steps),
            output_core_dims=[[*core, *self.lengths.dims, _FIELD]],
            dask="parallelized",
            output_dtypes=[float],
            dask_gufunc_kwargs={
                "allow_rechunk": True,
                "output_sizes": {**self.lengths.sizes, _FIELD: count + 1},
            },
        )


def of_series(
    function: Callable[..., Array],
    fields: Sequence[str],
    cases: xr.Dataset,
    over: Aggregator,
    along: str,
    core: Sequence[str] = (),
) -> dict[str, xr.Variable]:
    """Call `function` on arrays (..., *core, step), for an array (..., *core, field).

    The result also has `n`, the number of steps of positive weight.
    """
    stacked = over.each_partition(
        lambda part: Series.of(cases, part, along).stacked(function, len(fields), core)
    )
    summary = {name: stacked[..., place] for place, name in enumerate(fields)}
    return summary | {"n": stacked[..., -1].astype(int)}


def _means(cases: xr.Dataset, over: Aggregator, step_dim: str = STEP) -> dict[str, xr.Variable]:
    scored = {name: cases.variables[name] for name in ("score", "reference") if name in cases}
    means = {name: over.mean(values) for name, values in scored.items()}
    means["weight"] = over.total_weight(scored["score"]).astype(float)
    return {
        name: xr.Variable([STEP if dim == step_dim else dim for dim in mean.dims], mean.data)
        for name, mean in means.items()
    }


def _steps_of(sampled: xr.DataArray, is_dimension: bool) -> Groups:
    if not is_dimension:
        return Groups.of(sampled, _in_sequence)
    labels = sampled.get_index(sampled.name)
    order = _in_sequence(labels)
    return Groups(xr.Variable(sampled.dims, np.argsort(order)), labels[order])


def _in_turn(groupings: Mapping[Hashable, Groups], steps: Groups) -> tuple[Groups, xr.Variable]:
    """The steps that occur in each group, one group after another, and how many each has."""
    if not groupings:
        return steps, xr.Variable((), len(steps.labels))
    every = [*groupings.values(), steps]
    sizes, cells = [len(groups.labels) for groups in every], joint_groups(every)
    dims, joint = cells.dims, cells.data
    codes = np.full(joint.shape, -1)
    codes[joint >= 0], occurring = pd.factorize(joint[joint >= 0], sort=True)
    group, step = np.divmod(occurring, sizes[-1])
    lengths = np.bincount(group, minlength=math.prod(sizes[:-1])).reshape(sizes[:-1])
    in_turn = Groups(xr.Variable(dims, codes), steps.labels[step])
    return in_turn, xr.Variable(list(groupings), lengths)


def _for_each_group(
    function: Callable[..., Array], lengths: Array, n_fields: int, *series: Array
) -> Array:
    series = tuple(np.broadcast_arrays(*series))
    outer, sizes = series[0].shape[:-1], lengths.ravel()
    starts = np.cumsum(sizes) - sizes
    result = np.empty((len(sizes), *outer, n_fields + 1))
    for size in np.unique(sizes):
        alike = sizes == size
        places = None if len(sizes) == 1 else starts[alike, None] + np.arange(size)
        runs = [s[None] if places is None else np.moveaxis(s[..., places], -2, 0) for s in series]
        result[alike, ..., :-1] = function(*runs)
        result[alike, ..., -1] = (runs[-1] > 0).sum(axis=-1)
    return np.moveaxis(result, 0, -2).reshape(*outer, *lengths.shape, n_fields + 1)


def _is_in_sequence(labels: pd.Index) -> bool:
    return labels.dtype.kind in "iufmM" and bool(labels.is_monotonic_increasing)


def _in_sequence(labels: pd.Index) -> Array:
    """The order of the steps: that of their labels, if those have one, or else as they came."""
    if _is_in_sequence(labels):
        return np.arange(len(labels))
    keys = [_sort_key(labels.get_level_values(level)) for level in range(labels.nlevels)]
    return np.lexsort(keys[::-1])


def _sort_key(labels: pd.Index) -> Array:
    if isinstance(labels, pd.CategoricalIndex) and not labels.ordered:
        labels = pd.Index(labels.to_numpy())
    # Dates that were read as text sort as text, if the year comes first and widths are fixed.
    is_text = labels.inferred_type == "string"
    has_order = not is_text or labels.str.fullmatch(_ISO_DATE).all()
    return np.asarray(labels.factorize(sort=bool(has_order))[0])
