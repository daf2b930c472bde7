"""The compiled ensemble CRPS. Importing this module imports numba.

Cases are handled a tile at a time. A tile has a row for each member and a column (a lane) for
each case, so one vector instruction does the same step for many cases. Everything that numba
caches is in this file, because it notices changes to no other.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from forecastverify._numerics.arrays import Array

LANES = 32

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compiled(function: _Function) -> _Function:
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(_Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no folder is writable, so compile once in each process
        return cast(_Function, numba.njit(function, **options))


def _generate_order_rows(typing_context: Any, tile: Any, low: Any, high: Any) -> Any:
    """Leave the smaller value of each lane in row `low` and the larger in row `high`.

    Written as explicit vector operations: the compiler will not vectorise the plain loop, since
    it cannot tell that two rows of one buffer do not overlap.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(tile)(context, builder, arguments[0]).data
        row_type = ir.VectorType(context.get_data_type(tile.dtype), LANES)
        rows = builder.bitcast(data, row_type.as_pointer())
        places = [builder.gep(rows, [index]) for index in arguments[1:]]
        a, b = (builder.load(place, align=4) for place in places)
        builder.store(builder.select(builder.fcmp_ordered("<", a, b), a, b), places[0], align=4)
        builder.store(builder.select(builder.fcmp_ordered(">", a, b), a, b), places[1], align=4)
        return context.get_dummy_value()

    return numba.void(tile, numba.intp, numba.intp), generate


def _generate_prefetch(typing_context: Any, memory: Any, index: Any) -> Any:
    """Ask for an element to be brought into the cache. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(memory)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 2, 1)]  # to read, into level 2, as data
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *(f.type for f in flags)])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(prefetch, [address, *flags])
        return context.get_dummy_value()

    return numba.void(memory, numba.intp), generate


_order_rows = intrinsic(_generate_order_rows)
_prefetch = intrinsic(_generate_prefetch)


@_compiled
def _locate_cases(
    first: int, count: int, origin: int, shape: Array, strides: Array, offsets: Array
) -> bool:
    """Find where each lane's case starts in memory, and tell whether the cases are adjacent."""
    lane = 0
    while lane < count:
        rest, offset = first + lane, origin
        run = min(count - lane, shape[-1] - rest % shape[-1])
        for axis in range(len(shape) - 1, -1, -1):
            offset += rest % shape[axis] * strides[axis]
            rest //= shape[axis]
        for step in range(run):
            offsets[lane + step] = offset + step * strides[-1]
        lane += run
    offsets[count:] = offsets[0]
    return run == LANES and strides[-1] == 1


@_compiled
def _load_tile(memory: Array, offsets: Array, adjacent: bool, stride: int, tile: Array) -> None:
    # Unsigned indices spare each load numba's test for a negative index.
    n_members, n_lanes = tile.shape
    if adjacent:
        for member in range(n_members):
            start = offsets[0] + member * stride
            for lane in range(n_lanes):
                tile[member, lane] = memory[np.uint64(start + lane)]
            for lane in range(0, LANES, 8):
                _prefetch(memory, start + 2 * LANES + lane)
    else:
        for lane in range(LANES):
            start = offsets[lane]
            for member in range(n_members):
                tile[member, lane] = memory[np.uint64(start + member * stride)]


@_compiled
def _set_missing_aside(tile: Array, sizes: Array) -> None:
    """Count each lane's members, and make the missing ones sort last."""
    sizes[:] = 0
    for member in range(len(tile)):
        for lane in range(LANES):
            value = tile[member, lane]
            present = value == value
            sizes[lane] += present
            tile[member, lane] = value if present else np.inf


@_compiled
def _sum_pinball_losses(tile: Array, sizes: Array, y: Array, shrink: float, totals: Array) -> None:
    """Sum terms that are never negative, so that nothing cancels whatever the data's offset."""
    totals[:] = 0.0
    for rank in range(len(tile)):
        below = rank + (1.0 - shrink) / 2
        for lane in range(LANES):
            error = np.float64(tile[rank, lane]) - y[lane]
            above = sizes[lane] - shrink - below
            term = error * (above if error > 0 else -below)
            totals[lane] += term if rank < sizes[lane] else 0.0


@_compiled
def score_cases(
    memory: Array,
    origin: int,
    shape: Array,
    strides: Array,
    member_stride: int,
    network: Array,
    fair: bool,
    tile: Array,
    observed: Array,
    scores: Array,
    start: int,
    stop: int,
) -> None:
    """Fill `scores[start:stop]`, sorting each case's members by the pairs of rows in `network`."""
    offsets = np.empty(LANES, np.int64)
    sizes = np.empty(LANES, np.int32)
    y, totals = np.zeros(LANES), np.empty(LANES)
    shrink = 1.0 if fair else 0.0
    for first in range(start, stop, LANES):
        count = min(LANES, stop - first)
        adjacent = _locate_cases(first, count, origin, shape, strides, offsets)
        _load_tile(memory, offsets, adjacent, member_stride, tile)
        _set_missing_aside(tile, sizes)
        for pair in range(len(network)):
            _order_rows(tile, network[pair, 0], network[pair, 1])
        for lane in range(count):
            y[lane] = observed[first + lane]
        _sum_pinball_losses(tile, sizes, y, shrink, totals)
        for lane in range(count):
            scores[first + lane] = 2 * totals[lane] / (sizes[lane] * (sizes[lane] - shrink))
