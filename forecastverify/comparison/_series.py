"""Mean scores step by step along a sample, which is what the tests work on."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._labels.blocks import with_whole_dims
from forecastverify._numerics.arrays import Array
from forecastverify.comparison._cases import Pool
from forecastverify.comparison._groups import Groups, joint_codes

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
    def of(cls, pool: Pool, along: str) -> "Series":
        sampled = pool.cases[along].dims
        dividing = {
            name: groups
            for name, groups in pool.groupings.items()
            if set(groups.codes.dims) & set(sampled)
        }
        others = {name: groups for name, groups in pool.groupings.items() if name not in dividing}
        if along in pool.cases.dims and not dividing:
            # Each step is a slice already, so a lazy sample keeps its chunks.
            labels = pool.cases.get_index(along)
            order = slice(None) if _is_in_sequence(labels) else _in_sequence(labels)
            means = _means(replace(pool, dims=[dim for dim in pool.dims if dim != along]), along)
            steps = {name: mean.isel({STEP: order}) for name, mean in means.items()}
            return cls(steps, xr.Variable((), len(labels)), labels[order])
        in_turn, lengths = _in_turn(dividing, _steps_of(pool.cases, along))
        means = _means(replace(pool, groupings={**others, STEP: in_turn}))
        return cls(means, lengths, in_turn.labels)

    def summarise(
        self, function: Callable[..., Array], fields: Sequence[str], core: Sequence[str] = ()
    ) -> dict[str, xr.Variable]:
        """Call `function` on arrays (..., *core, step), for an array (..., *core, field).

        The result also has `n`, the number of steps of positive weight.
        """
        whole = [*core, STEP]
        stacked = xr.apply_ufunc(
            partial(_for_each_group, function, self.lengths.to_numpy(), len(fields)),
            *(with_whole_dims(values, whole) for values in self.steps.values()),
            input_core_dims=[whole] * len(self.steps),
            output_core_dims=[[*core, *self.lengths.dims, _FIELD]],
            dask="parallelized",
            output_dtypes=[float],
            dask_gufunc_kwargs={
                "allow_rechunk": True,
                "output_sizes": {**self.lengths.sizes, _FIELD: len(fields) + 1},
            },
        )
        summary = {name: stacked[..., place] for place, name in enumerate(fields)}
        return summary | {"n": stacked[..., -1].astype(int)}


def steps(cases: xr.Dataset, along: str, dims: list[Hashable]) -> xr.Dataset:
    """The series of all the cases, with its labels."""
    pool = Pool.of(cases, dims)
    series = Series.of(pool, along)
    return xr.Dataset(series.steps, pool.coords()).assign_coords({STEP: series.labels.to_numpy()})


def _means(pool: Pool, step_dim: str = STEP) -> dict[str, xr.Variable]:
    weight = pool.weight(pool["score"])
    scored = [name for name in ("score", "reference") if name in pool.cases]
    means = {name: pool.mean(pool[name], weight) for name in scored} | {"weight": weight}
    return {
        name: xr.Variable([STEP if dim == step_dim else dim for dim in mean.dims], mean.data)
        for name, mean in means.items()
    }


def _steps_of(cases: xr.Dataset, along: str) -> Groups:
    if along not in cases.dims:
        return Groups.of(cases[along], _in_sequence)
    labels = cases.get_index(along)
    order = _in_sequence(labels)
    return Groups(xr.Variable(along, np.argsort(order)), labels[order])


def _in_turn(groupings: Mapping[Hashable, Groups], steps: Groups) -> tuple[Groups, xr.Variable]:
    """The steps that occur in each group, one group after another, and how many each has."""
    if not groupings:
        return steps, xr.Variable((), len(steps.labels))
    every = [*groupings.values(), steps]
    dims = tuple(dict.fromkeys(dim for groups in every for dim in groups.codes.dims))
    sizes = [len(groups.labels) for groups in every]
    joint = joint_codes([groups.codes.set_dims(dims).data for groups in every], sizes)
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
