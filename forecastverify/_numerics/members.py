"""Statistics of ensembles, from one pass over members that lie in memory in any layout."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from forecastverify._numerics.arrays import Array, Shape, as_float64, flat, stack_in_front
from forecastverify._numerics.sorting_network import sorting_network
from forecastverify._numerics.threads import run_in_parts

STATISTICS = ("size", "effective_size", "mean", "var", "abs_error", "abs_spread", "crps")
OF_OBSERVATION = frozenset({"abs_error", "crps"})
# Sums of weights that agree to this relative precision count as tied.
TIE = 1e-12

# A network takes O(m log^2 m) steps. Beyond this size NumPy's O(m log m) sort is the faster.
LARGEST_NETWORK = 1024
# If an ensemble serves this many cases, it is quicker to sort it once beforehand.
_WIDELY_SHARED = 8
_MOST_STRIPS, _MOST_ROWS = 8, 2**13
_CACHE_LINE = 64


class Summary(NamedTuple):
    """Each is NaN where the case, or the value that it is asked about, is missing."""

    statistics: dict[str, Array]
    # By point, the weight of the members below it, on it and above it. All are 0 at a NaN.
    sides: Array
    # By level, the lowest and the highest value that is a quantile.
    quantiles: Array


def summarise(
    members: Array,
    weights: Array | None,
    statistics: Collection[str] = (),
    *,
    y: Array | None = None,
    points: Sequence[Array] = (),
    levels: Array | None = None,
    fair: bool = False,
    propagate: bool = False,
) -> Summary:
    """Members lie along the last axis. `levels` is a stack, and all else broadcasts as cases.

    A NaN member is left out or, to `propagate`, makes its case missing. A point is compared with
    the members in the coarser of their two types. With weights, "crps" is never the fair one.
    """
    from forecastverify._numerics.kernels.ensemble import summarise_cases
    from forecastverify._numerics.kernels.strips import BLOCK, LANES

    names, places = _places(frozenset(statistics))
    levels = np.empty(0) if levels is None else levels
    arrays = [members if members.dtype == np.float32 else as_float64(members)]
    arrays += [] if weights is None else [as_float64(weights)]
    arrays = [a if a.flags.aligned else a.copy() for a in arrays]  # a packed record's field is not
    observed = [] if y is None else [y]
    shapes = [*(a.shape[:-1] for a in arrays), *(x.shape for x in (*observed, *points))]
    cases = np.broadcast_shapes(*shapes, levels.shape[1:])
    shape = cases or (1,)
    n_cases, n_members = math.prod(shape), members.shape[-1]

    sorts = "crps" in names or "abs_spread" in names or len(levels) > 0
    is_shared = n_cases * n_members >= _WIDELY_SHARED * max(array.size for array in arrays)
    if is_sorted := sorts and (n_members > LARGEST_NETWORK or is_shared):
        arrays = _sorted(*arrays)
    n_blocks = -(-n_members // BLOCK)
    n_sorted = 1 if is_sorted or not sorts else n_blocks if weights is None else n_members

    # Visit the cases in the order in which they lie in memory.
    strides = [_strides(array, len(shape) + 1) for array in arrays]
    axes = sorted(range(len(shape)), key=lambda axis: -(abs(strides[0][axis]) or math.inf))
    visited = tuple(shape[axis] for axis in axes)
    sources = [
        _strided(a, [*(s[i] for i in axes), s[-1]]) for a, s in zip(arrays, strides, strict=True)
    ]
    n_strips = -(-n_cases // LANES)

    def by_case(rows: Array) -> Array:
        values = rows[..., :n_cases].reshape(*rows.shape[:-1], *visited)
        front = rows.ndim - 1
        return values.transpose(*range(front), *(front + axes.index(a) for a in range(len(axes))))

    def as_rows(values: Sequence[Array] | Array) -> Array:
        rows = np.empty((len(values), n_strips * LANES))
        rows[:, n_cases:] = np.nan
        if isinstance(values, np.ndarray):
            by_case(rows)[...] = stack_in_front(values, len(shape))
        else:
            for index, value in enumerate(values):
                by_case(rows[index])[...] = value
        return rows

    narrow = members.dtype == np.float32
    rounded = [x.astype(np.float32) for x in points] if narrow else points
    in_float32 = np.array([x.dtype == np.float32 and not narrow for x in points], bool)
    arguments = places, as_rows(observed).ravel(), as_rows(rounded), in_float32, as_rows(levels)
    sizes = (len(names),), (len(points), 3), (len(levels), 2)
    results = tuple(np.empty((*size, n_strips * LANES)) for size in sizes)

    def run(start: int, stop: int) -> None:
        count = min(stop - start, _MOST_STRIPS, max(1, _MOST_ROWS // n_members))
        tile = _aligned_empty((count, n_blocks * BLOCK, LANES), arrays[0].dtype)
        tile[:, n_members:] = np.inf  # rows that fill the last block sort last, and stay so
        weight_tile = np.empty((count * (weights is not None), n_members, LANES))
        summarise_cases(
            sources[0],
            None if weights is None else sources[1],
            np.array(visited),
            n_members,
            (bool(fair), bool(propagate), is_sorted),
            sorting_network(n_sorted),
            arguments,  # type: ignore[arg-type]
            results,  # type: ignore[arg-type]
            (np.empty(count * LANES, np.int64), tile, weight_tile),
            start * LANES,
            min(stop * LANES, n_cases),
        )

    if n_cases:
        run_in_parts(run, n_strips, LANES * n_members)
    found, sides, ends = (by_case(one).reshape(one.shape[:-1] + cases) for one in results)
    return Summary(dict(zip(names, found, strict=True)), sides, ends)


@lru_cache
def _places(wanted: frozenset[str]) -> tuple[list[str], Array]:
    """The statistics to compute, and for each of all that there are its row of the result or -1."""
    names = [name for name in STATISTICS if name in wanted or name == "size"]
    return names, np.array([names.index(name) if name in names else -1 for name in STATISTICS])


def _sorted(members: Array, weights: Array | None = None) -> list[Array]:
    """With the members that do not count last."""
    if weights is None:
        return [np.sort(members)]
    members, weights = np.broadcast_arrays(members, weights)
    order = np.argsort(np.where(weights > 0, members, np.nan))
    return [np.take_along_axis(array, order, -1) for array in (members, weights)]


def _strides(array: Array, ndim: int) -> list[int]:
    """In bytes, and 0 along the axes on which it is broadcast."""
    own = [stride * (size > 1) for stride, size in zip(array.strides, array.shape, strict=True)]
    return [0] * (ndim - array.ndim) + own


def _strided(array: Array, strides: list[int]) -> tuple[Array, Array]:
    """The memory that an array spans, and where the elements lie in it."""
    steps = [stride // array.itemsize for stride in strides]
    if array.flags.c_contiguous:
        return flat(array, array.shape), np.array([0, *steps])
    spans = np.array(array.strides) // array.itemsize * (np.array(array.shape) - 1)
    lowest = np.flip(array, tuple(np.flatnonzero(spans < 0)))
    memory = as_strided(lowest, (np.abs(spans).sum() + 1,), (array.itemsize,), writeable=False)
    return memory, np.array([-spans[spans < 0].sum(), *steps])


def _aligned_empty(shape: Shape, dtype: np.dtype[np.floating]) -> Array:
    """An array that starts on a cache line; vectors that straddle two are half as fast."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)
