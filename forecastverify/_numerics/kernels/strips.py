"""Load the members of a few cases from any layout, and sort them.

A strip has a row for each member and a column (a lane) for each of `LANES` cases, so one vector
instruction does the same step for them all. A tile is a few strips.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled_loop
from forecastverify._numerics.kernels.lanes import (
    LANES,
    compiled_as,
    emit_larger,
    emit_smaller,
    load,
    prefetch,
    store,
    vector_at,
    where,
)
from forecastverify._numerics.layouts import Strided
from forecastverify._numerics.sorting_network import sorting_network

# Rows are sorted in blocks of this many: two blocks fill sixteen vector registers.
BLOCK = 8
# The members that are transposed at once, and how many strips ahead memory is fetched.
_RUN, _AHEAD = 4, 2

# The memory, and where in it the members of a later strip start and how far apart their rows lie.
Upcoming: TypeAlias = tuple[Array, int, int]


def _register_bytes(context: Any) -> int:
    features = context.codegen().magic_tuple()[2].split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


def _emit_network(
    context: Any, builder: Any, signature: Any, arguments: Any, pairs: Array, inputs: Sequence[int]
) -> Any:
    """Load the rows of some blocks, put `pairs` of them in order in registers, and store them.

    Row i goes to place `inputs[i]` of the network.
    """
    kind, (strip, *blocks) = signature.args[0], arguments
    width = min(LANES, _register_bytes(context) * 8 // kind.dtype.bitwidth)
    starts = [builder.mul(block, block.type(BLOCK * LANES)) for block in blocks]
    for lane in range(0, LANES, width):
        places = [
            vector_at(context, builder, kind, strip, builder.add(start, start.type(offset)), width)
            for start in starts
            for offset in range(lane, BLOCK * LANES, LANES)
        ]
        rows = {i: builder.load(place, align=4) for i, place in zip(inputs, places, strict=True)}
        if len(blocks) == 1:  # the first sight of these rows: make missing values sort last
            infinity = rows[0].type([np.inf] * width)
            rows = {i: emit_smaller(builder, row, infinity) for i, row in rows.items()}
        for low, high in pairs:
            a, b = rows[low], rows[high]
            rows[low], rows[high] = emit_smaller(builder, a, b), emit_larger(builder, a, b)
        for index, place in enumerate(places):
            builder.store(rows[index], place, align=4)
    return context.get_dummy_value()


def _generate_sort_block(typing_context: Any, strip: Any, block: Any) -> Any:
    emit = partial(_emit_network, pairs=sorting_network(BLOCK), inputs=range(BLOCK))
    return numba.void(strip, numba.intp), emit


@compiled_as(_generate_sort_block)
def _sort_block(strip: Array, block: int) -> None:
    rows = strip.reshape(-1, BLOCK, LANES)[block]
    rows[:] = np.sort(np.fmin(rows, np.inf), axis=0)


def _generate_merge_blocks(typing_context: Any, strip: Any, low: Any, high: Any) -> Any:
    # The network's last pass, of odd distances, merges its sorted even and odd places.
    network = sorting_network(2 * BLOCK)
    last_pass = network[(network[:, 1] - network[:, 0]) % 2 == 1]
    interleaved = [*range(0, 2 * BLOCK, 2), *range(1, 2 * BLOCK, 2)]
    emit = partial(_emit_network, pairs=last_pass, inputs=interleaved)
    return numba.void(strip, numba.intp, numba.intp), emit


@compiled_as(_generate_merge_blocks)
def _merge_blocks(strip: Array, low: int, high: int) -> None:
    """Of two sorted blocks, leave each lane's lower half in `low` and its upper half in `high`."""
    blocks = strip.reshape(-1, BLOCK, LANES)
    blocks[low], blocks[high] = np.split(np.sort(np.r_[blocks[low], blocks[high]], axis=0), 2)


def _generate_transpose(typing_context: Any, memory: Any, starts: Any, strip: Any, at: Any) -> Any:
    # Shuffles are cheap within 16 bytes, so pieces of that size are loaded into place.
    size = 128 // memory.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, offsets, target, first = arguments
        data = context.make_array(starts)(context, builder, offsets).data

        def shuffled(a: Any, b: Any, picks: Sequence[int]) -> Any:
            mask = ir.VectorType(cgutils.int32_t, len(picks))(list(picks))
            return builder.shuffle_vector(a, b, mask)

        def joined(lanes: range, member: Any) -> Any:
            if len(lanes) > 1:
                halves = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
                a, b = (joined(half, member) for half in halves)
                return shuffled(a, b, range(size * len(lanes)))
            offset = builder.add(builder.load(builder.gep(data, [first.type(lanes[0])])), member)
            return builder.load(vector_at(context, builder, memory, source, offset, size), align=4)

        zips = [
            [p + half + i // 2 + i % 2 * LANES for p in range(0, LANES, size) for i in range(size)]
            for half in (0, size // 2)
        ]
        for step in range(0, _RUN, size):
            member = builder.add(first, first.type(step))
            rows = [joined(range(lane, LANES, size), member) for lane in range(size)]
            for _ in range(size.bit_length() - 1):
                pairs = zip(rows, rows[size // 2 :], strict=False)
                rows = [shuffled(a, b, picks) for a, b in pairs for picks in zips]
            for index, row in enumerate(rows):
                offset = builder.mul(builder.add(member, first.type(index)), first.type(LANES))
                builder.store(row, vector_at(context, builder, strip, target, offset), align=4)
        return context.get_dummy_value()

    return numba.void(memory, starts, strip, numba.intp), generate


@compiled_as(_generate_transpose)
def _transpose(memory: Array, starts: Array, strip: Array, member: int) -> None:
    """Copy a run of adjacent members of each case into the strip, by shuffles in registers."""
    members = np.arange(member, member + _RUN)
    strip[members] = memory[members[:, None] + starts]


@compiled_loop
def locate_cases(shape: Array, layout: Array, first: int, count: int, starts: Array) -> bool:
    """Find where each case starts in memory, and tell whether they follow each other."""
    case, last = 0, len(shape) - 1
    while case < count:
        rest, offset = first + case, layout[0]
        run = min(count - case, shape[last] - rest % shape[last])
        for axis in range(last, -1, -1):
            offset += rest % shape[axis] * layout[1 + axis]
            rest //= shape[axis]
        for step in range(run):
            starts[case + step] = offset + step * layout[1 + last]
        case += run
    adjacent = True
    for case in range(len(starts)):
        starts[case] = starts[case if case < count else 0]
        adjacent &= starts[case] == starts[0] + case
    return adjacent


@compiled_loop
def load_tile(
    source: Strided,
    shape: Array,
    n_members: int,
    first: int,
    count: int,
    starts: Array,
    tile: Array,
) -> None:
    """The members of `count` cases. Spare lanes repeat the first of them."""
    memory, layout = source
    adjacent, stride = locate_cases(shape, layout, first, count, starts), layout[-1]
    for strip in range(-(-count // LANES) * (not adjacent)):
        own, rows = starts[strip * LANES : (strip + 1) * LANES], tile[strip]
        if stride == 1 and n_members >= _RUN:
            for member in range(0, n_members, _RUN):
                _transpose(memory, own, rows, min(member, n_members - _RUN))
                for line in range(member, member + _RUN):
                    prefetch(memory, own[0] + (_AHEAD * n_members + line) * LANES)
        else:
            for lane in range(LANES):
                for member in range(n_members):
                    # An unsigned index spares each load numba's test for a negative one.
                    rows[member, lane] = memory[np.uint64(own[lane] + member * stride)]
    for member in range(n_members * adjacent):
        row = memory[starts[0] + member * stride :]
        for strip in range(len(tile)):
            store(tile, strip * tile.shape[1] + member, load(row, strip))
            prefetch(row, (2 * len(tile) + strip) * LANES)


@compiled_loop
def a_tile_ahead(layout: Array, starts: Array, strip: int) -> tuple[int, int]:
    """The last two parts of `Upcoming`."""
    first = starts[strip * LANES] + len(starts) * layout[-2]
    return first, LANES if layout[-1] == 1 else layout[-1]


@compiled_loop
def sort_strip(strip: Array, network: Array, upcoming: Upcoming) -> None:
    """Sort each lane, by merging the pairs of blocks in `network`. Missing members become inf.

    Meanwhile, the members of a later strip are fetched.
    """
    memory, first, stride = upcoming
    for block in range(len(strip) // BLOCK):
        _sort_block(strip, block)
    for step in range(len(network)):
        _merge_blocks(strip, network[step, 0], network[step, 1])
        for row in range(4 * step, min(4 * step + 4, len(strip))):
            prefetch(memory, first + row * stride)


@compiled_loop
def sort_with_weights(strip: Array, weights: Array, network: Array) -> None:
    """Sort each lane, by ordering the pairs of rows in `network`. No member may be NaN."""
    for step in range(len(network)):
        low, high = network[step, 0], network[step, 1]
        a, b, of_a, of_b = (
            load(strip, low),
            load(strip, high),
            load(weights, low),
            load(weights, high),
        )
        store(strip, low, where(a > b, b, a))
        store(strip, high, where(a > b, a, b))
        store(weights, low, where(a > b, of_b, of_a))
        store(weights, high, where(a > b, of_a, of_b))
