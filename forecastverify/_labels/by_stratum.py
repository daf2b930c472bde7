"""Apply a statistic to the cases of every sample and group at once, lazily if they are lazy."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import xarray as xr

from forecastverify._labels.blocks import with_whole_dims
from forecastverify._labels.groups import Groups, joint_groups
from forecastverify._numerics.arrays import CACHE_SIZED_BLOCK, Array, batches_of
from forecastverify._numerics.strata import Strata

# From the strata and flat arrays of their complete cases, an array (stratum, ...).
Statistic: TypeAlias = Callable[..., Array]

_FIELD = "field of a case"


def by_stratum(
    statistic: Statistic,
    values: Sequence[xr.Variable],
    weight: xr.Variable,
    dims: Sequence[Hashable],
    groupings: Mapping[Hashable, Groups],
    shape: Mapping[str, int],
    additive: bool,
) -> xr.Variable:
    """An array along the kept dimensions of the first values, the groupings and `shape`."""
    sizes = values[0].sizes
    kept = [dim for dim in sizes if dim not in dims]
    groups = {name: len(one.labels) for name, one in groupings.items()}
    codes = [joint_groups(list(groupings.values()))] if groupings else []
    fields = [one.set_dims(sizes).transpose(*kept, *dims) for one in (*values, weight, *codes)]
    size = math.prod(shape.values())
    n_groups = math.prod(groups.values()) if groupings else None
    summary = _Summary(statistic, len(dims), n_groups, size, additive)
    if all(field.chunks is None for field in fields):
        parts = summary([field.to_numpy() for field in fields])
    else:
        joined = xr.Variable.concat(fields, _FIELD)
        data = with_whole_dims(joined, [_FIELD, *(() if additive else dims)]).data
        ones = [(1,) * len(chunks) for chunks in data.chunks[1 + len(kept) :]]
        chunks = (*data.chunks[1 : 1 + len(kept)], *ones, ((n_groups or 1) * size,))
        parts = np.moveaxis(data, 0, -1).map_blocks(
            summary.of_stacked, chunks=chunks, meta=np.empty((0,) * data.ndim)
        )
    total = parts.sum(axis=tuple(range(len(kept), parts.ndim - 1)))
    return xr.Variable(
        [*kept, *groups, *shape],
        total.reshape((*total.shape[:-1], *groups.values(), *shape.values())),
    )


@dataclass(frozen=True)
class _Summary:
    """A block's fields are the values, the weights and, if there are groups, their codes."""

    statistic: Statistic
    n_dims: int
    n_groups: int | None
    size: int
    additive: bool

    def of_stacked(self, block: Array) -> Array:
        return self(list(np.moveaxis(block, -1, 0)))

    def __call__(self, fields: Sequence[Array]) -> Array:
        kept = fields[0].shape[: fields[0].ndim - self.n_dims]
        length = math.prod(fields[0].shape[len(kept) :])
        width = (self.n_groups or 1) * self.size
        result = np.full((math.prod(kept), width), 0.0 if self.additive else np.nan)
        for rows in batches_of(len(result) * bool(length), 4 * max(length, width)):
            count = rows.stop - rows.start
            # One row is taken as a view, since it may be all of the data.
            place = np.unravel_index(rows.start if count == 1 else np.r_[rows], kept)
            flat = [field[(*place, ...)].reshape(-1) for field in fields]
            cells = result[rows].reshape(-1, self.size)
            for strata, values in self._batches(flat, count, length):
                with np.errstate(all="ignore"):
                    part = self.statistic(strata, *values).reshape(cells.shape)
                filled = strata.sizes > 0
                cells[filled] = (cells + part if self.additive else part)[filled]
        return result.reshape(*kept, *(1,) * self.n_dims, width)

    def _batches(
        self, flat: list[Array], n_rows: int, length: int
    ) -> Iterator[tuple[Strata, Array]]:
        """The complete cases of positive weight: all at once or, if sums will do, in runs."""
        count, total = n_rows * (self.n_groups or 1), n_rows * length
        step = max(CACHE_SIZED_BLOCK // 4, count * self.size) if self.additive else total
        for start in range(0, total, step):
            cases = np.array([field[start : start + step] for field in flat], float)
            usable = ~np.isnan(cases).any(axis=0)
            index = np.zeros(len(usable), np.intp)
            if n_rows > 1:
                index = np.arange(start, start + len(usable)) // length
            if self.n_groups is not None:
                cases, codes = cases[:-1], cases[-1].astype(np.intp)
                index, usable = index * self.n_groups + codes, usable & (codes >= 0)
            usable &= cases[-1] > 0
            if not usable.all():
                cases, index = cases[:, usable], index[usable]
            if len(index):
                yield Strata(index, count, cases[-1]), cases[:-1]
