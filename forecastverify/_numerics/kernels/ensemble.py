"""The compiled ensemble CRPS.

Cases are handled a tile at a time. A tile has a row for each member and a column (a lane) for
each case, so one vector instruction does the same step for many cases. The vector operations share
this file with the loops that use them, because numba's cache notices changes to no other.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled
from forecastverify._numerics.sorting_network import sorting_network

LANES = 64
# Rows are sorted in blocks of this many: two blocks fill sixteen vector registers.
BLOCK = 8


def _register_bytes(context: Any) -> int:
    features = context.codegen().magic_tuple()[2].split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


def _vector_at(builder: Any, data: Any, offset: Any, element: Any, width: int) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(element, width).as_pointer())


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    """Like `_larger`, this gives b if either is NaN, and is one instruction."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_network(
    context: Any, builder: Any, signature: Any, arguments: Any, pairs: Array, inputs: Sequence[int]
) -> Any:
    """Load the rows of some blocks, put `pairs` of them in order in registers, and store them.

    Row i goes to place `inputs[i]` of the network. These are explicit vector operations because the
    compiler cannot tell that two rows of one buffer do not overlap, and so leaves plain loops be.
    """
    tile, (array, *blocks) = signature.args[0], arguments
    data = context.make_array(tile)(context, builder, array).data
    element = context.get_data_type(tile.dtype)
    width = _register_bytes(context) * 8 // tile.dtype.bitwidth
    with cgutils.for_range(builder, cgutils.intp_t(LANES // width)) as part:
        lane = builder.mul(part.index, cgutils.intp_t(width))
        starts = [builder.add(builder.mul(b, b.type(BLOCK * LANES)), lane) for b in blocks]
        places = [
            _vector_at(builder, data, builder.add(start, start.type(row * LANES)), element, width)
            for start in starts
            for row in range(BLOCK)
        ]
        rows = {i: builder.load(place, align=4) for i, place in zip(inputs, places, strict=True)}
        if len(blocks) == 1:  # the first sight of these rows: make missing values sort last
            infinity = ir.VectorType(element, width)([np.inf] * width)
            rows = {i: _smaller(builder, row, infinity) for i, row in rows.items()}
        for low, high in pairs:
            a, b = rows[low], rows[high]
            rows[low], rows[high] = _smaller(builder, a, b), _larger(builder, a, b)
        for index, place in enumerate(places):
            builder.store(rows[index], place, align=4)
    return context.get_dummy_value()


def _generate_sort_block(typing_context: Any, tile: Any, block: Any) -> Any:
    """Sort each lane of one block of rows."""
    emit = partial(_emit_network, pairs=sorting_network(BLOCK), inputs=range(BLOCK))
    return numba.void(tile, numba.intp), emit


def _generate_merge_blocks(typing_context: Any, tile: Any, low: Any, high: Any) -> Any:
    """Of two sorted blocks, leave each lane's lower half in `low` and its upper half in `high`."""
    # The network's last pass, of odd distances, merges its sorted even and odd places.
    network = sorting_network(2 * BLOCK)
    last_pass = network[(network[:, 1] - network[:, 0]) % 2 == 1]
    interleaved = [*range(0, 2 * BLOCK, 2), *range(1, 2 * BLOCK, 2)]
    emit = partial(_emit_network, pairs=last_pass, inputs=interleaved)
    return numba.void(tile, numba.intp, numba.intp), emit


def _generate_transpose_square(
    typing_context: Any, memory: Any, offsets: Any, tile: Any, member: Any, lane: Any
) -> Any:
    """Copy `BLOCK` adjacent members of `BLOCK` cases into the tile, by shuffles in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, starts, target = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:3], arguments, strict=False)
        )
        member, lane = arguments[3:]
        element, half = context.get_data_type(tile.dtype), BLOCK // 2
        rows = []
        for case in range(BLOCK):
            start = builder.load(builder.gep(starts, [builder.add(lane, lane.type(case))]))
            place = _vector_at(builder, source, builder.add(start, member), element, BLOCK)
            rows.append(builder.load(place, align=4))
        zipped = [index + side for index in range(BLOCK) for side in (0, BLOCK)]
        masks = [ir.VectorType(cgutils.int32_t, BLOCK)(zipped[i : i + BLOCK]) for i in (0, BLOCK)]
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(rows[i], rows[i + half], mask)
                for i in range(half)
                for mask in masks
            ]
        corner = builder.add(builder.mul(member, member.type(LANES)), lane)
        for index, row in enumerate(rows):
            offset = builder.add(corner, corner.type(index * LANES))
            builder.store(row, _vector_at(builder, target, offset, element, BLOCK), align=4)
        return context.get_dummy_value()

    return numba.void(memory, offsets, tile, numba.intp, numba.intp), generate


def _generate_sum_pinball_losses(
    typing_context: Any, tile: Any, n_members: Any, sizes: Any, y: Any, shrink: Any, totals: Any
) -> Any:
    """For each lane, sum max(e * above, -e * below, 0) over its ranks, in float64.

    Here e = member - y, below = rank + (1 - shrink) / 2 and above = size - shrink - below. No term
    is negative, so nothing cancels whatever the data's offset. A missing member adds nothing.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width = _register_bytes(context) // 4
        vector = ir.VectorType(ir.DoubleType(), width)

        def lanes(argument: int, offset: Any) -> Any:
            kind = signature.args[argument]
            data = context.make_array(kind)(context, builder, arguments[argument]).data
            return _vector_at(builder, data, offset, context.get_data_type(kind.dtype), width)

        def repeated(value: Any) -> Any:
            one = builder.insert_element(vector(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, width)(None))

        one, shrinks = vector([1.0] * width), repeated(arguments[4])
        first_below = builder.fmul(builder.fsub(one, shrinks), vector([0.5] * width))
        for lane in map(cgutils.intp_t, range(0, LANES, width)):
            size, observed = (builder.load(lanes(index, lane), align=8) for index in (2, 3))
            top = builder.fsub(size, shrinks)
            below = cgutils.alloca_once_value(builder, first_below)
            total = cgutils.alloca_once_value(builder, vector(None))
            with cgutils.for_range(builder, arguments[1]) as rank:
                offset = builder.add(builder.mul(rank.index, lane.type(LANES)), lane)
                member = builder.fpext(builder.load(lanes(0, offset), align=4), vector)
                error, count = builder.fsub(member, observed), builder.load(below)
                over = builder.fmul(error, builder.fsub(top, count))
                under = builder.fmul(error, builder.fneg(count))
                term = _larger(builder, _larger(builder, over, under), vector(None))
                builder.store(builder.fadd(builder.load(total), term), total)
                builder.store(builder.fadd(count, one), below)
            builder.store(builder.load(total), lanes(5, lane), align=8)
        return context.get_dummy_value()

    return numba.void(tile, numba.intp, sizes, y, numba.float64, totals), generate


def _generate_prefetch(typing_context: Any, memory: Any, index: Any) -> Any:
    """Ask for an element to be brought into the cache. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(memory)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, into every level, as data
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *(f.type for f in flags)])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(prefetch, [address, *flags])
        return context.get_dummy_value()

    return numba.void(memory, numba.intp), generate


_sort_block = intrinsic(_generate_sort_block)
_merge_blocks = intrinsic(_generate_merge_blocks)
_transpose_square = intrinsic(_generate_transpose_square)
_sum_pinball_losses = intrinsic(_generate_sum_pinball_losses)
_prefetch = intrinsic(_generate_prefetch)


@compiled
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


@compiled
def _load_tile(
    memory: Array, offsets: Array, adjacent: bool, stride: int, n_members: int, tile: Array
) -> None:
    # Unsigned indices spare each load numba's test for a negative index.
    if adjacent:
        for member in range(n_members):
            start = offsets[0] + member * stride
            for lane in range(tile.shape[1]):
                tile[member, lane] = memory[np.uint64(start + lane)]
            for lane in range(0, LANES, 8):
                _prefetch(memory, start + 2 * LANES + lane)
    elif stride == 1 and n_members >= BLOCK:
        for lane in range(0, LANES, BLOCK):
            for member in range(0, n_members, BLOCK):
                _transpose_square(memory, offsets, tile, min(member, n_members - BLOCK), lane)
    else:
        for lane in range(LANES):
            for member in range(n_members):
                tile[member, lane] = memory[np.uint64(offsets[lane] + member * stride)]


@compiled
def _sort_tile(tile: Array, network: Array, memory: Array, upcoming: int, length: int) -> None:
    """Sort each lane, and meanwhile fetch the stretch of memory that is needed next."""
    n_blocks = len(tile) // BLOCK
    line = 64 // memory.itemsize
    lines = -(-length // (line * (n_blocks + len(network))))
    for step in range(n_blocks + len(network)):
        for ahead in range(step * lines, (step + 1) * lines):
            _prefetch(memory, upcoming + ahead * line)
        if step < n_blocks:
            _sort_block(tile, step)
        else:
            _merge_blocks(tile, network[step - n_blocks, 0], network[step - n_blocks, 1])


@compiled
def _count_members(tile: Array, n_members: int, sizes: Array) -> None:
    """Missing members have sorted last, so count down to the first row that has none."""
    sizes[:] = n_members
    for rank in range(n_members - 1, -1, -1):
        n_missing = 0
        for lane in range(tile.shape[1]):
            missing = not tile[rank, lane] < np.inf
            sizes[lane] -= missing
            n_missing += missing
        if n_missing == 0:
            return


@compiled
def score_cases(
    memory: Array,
    origin: int,
    shape: Array,
    strides: Array,
    member_stride: int,
    n_members: int,
    sort: bool,
    network: Array,
    fair: bool,
    tile: Array,
    scores: Array,
    start: int,
    stop: int,
) -> None:
    """Replace the observations in `scores[start:stop]` by their scores.

    To sort, it merges the pairs of blocks in `network`.
    """
    offsets = np.empty(LANES, np.int64)
    y, sizes, totals = np.zeros(LANES), np.empty(LANES), np.empty(LANES)
    tile[n_members:] = np.inf  # rows that fill the last block sort last, and so stay as they are
    shrink = 1.0 if fair else 0.0
    for first in range(start, stop, LANES):
        count = min(LANES, stop - first)
        adjacent = _locate_cases(first, count, origin, shape, strides, offsets)
        _load_tile(memory, offsets, adjacent, member_stride, n_members, tile)
        if sort:
            length = LANES * n_members if member_stride == 1 else 0
            _sort_tile(tile, network, memory, offsets[count - 1] + n_members, length)
        for lane in range(count):
            y[lane] = scores[np.uint64(first + lane)]
        _count_members(tile, n_members, sizes)
        _sum_pinball_losses(tile, n_members, sizes, y, shrink, totals)
        for lane in range(count):
            score = 2 * totals[lane] / (sizes[lane] * (sizes[lane] - shrink))
            scores[np.uint64(first + lane)] = score if y[lane] == y[lane] else np.nan
