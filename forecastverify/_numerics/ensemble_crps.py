"""The CRPS of equally weighted members, read in place from an array of any layout.

With the m members in order, the CRPS is twice their mean pinball loss at the levels (i - 1/2) / m,
and the fair CRPS is the same at the levels (i - 1) / (m - 1).
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from forecastverify._numerics.arrays import CACHE_SIZED_BLOCK, Array
from forecastverify._numerics.sorting_network import sorting_network
from forecastverify._numerics.threads import run_in_parts

# A network takes O(m log^2 m) steps. Beyond this size NumPy's O(m log m) sort is the faster.
LARGEST_NETWORK = 1024

_CACHE_LINE = 64


def ensemble_crps(members: Array, y: Array, *, fair: bool) -> Array:
    """Score float members, which lie along the last axis; NaN members are left out."""
    n_members = members.shape[-1]
    shape = np.broadcast_shapes(members.shape[:-1], y.shape)
    if 0 in shape:
        return np.empty(shape)
    members = np.require(members, requirements="A")  # a packed record's field is not aligned
    members = np.broadcast_to(members, (*(shape or (1,)), n_members))

    # Visit the cases in the order in which they lie in memory.
    axes = sorted(range(members.ndim - 1), key=lambda axis: -_step(members, axis))
    observed = np.broadcast_to(y, members.shape[:-1]).transpose(axes).reshape(-1)
    members = members.transpose(*axes, -1)
    scores = np.empty(members.shape[:-1])
    flat_scores = scores.reshape(-1)

    def sort_in_kernel(start: int, stop: int) -> None:
        flat_scores[start:stop] = observed[start:stop]
        _run_kernel(members, True, fair, flat_scores, start, stop)

    def sort_in_numpy(start: int, stop: int) -> None:
        flat_scores[start:stop] = observed[start:stop]
        step = max(4 * CACHE_SIZED_BLOCK // n_members, 64)
        for first in range(start, stop, step):
            cases = slice(first, min(first + step, stop))
            block = members[np.unravel_index(np.arange(cases.start, cases.stop), scores.shape)]
            block.sort()
            _run_kernel(block, False, fair, flat_scores[cases], 0, len(block))

    task = sort_in_kernel if n_members <= LARGEST_NETWORK else sort_in_numpy
    run_in_parts(task, scores.size, n_members)
    return scores.transpose(np.argsort(axes)).reshape(shape)


def _step(array: Array, axis: int) -> float:
    """The stride of an axis, with repeated and trivial axes counted as the outermost."""
    return abs(array.strides[axis]) if array.shape[axis] > 1 and array.strides[axis] else np.inf


def _run_kernel(
    members: Array, sort: bool, fair: bool, scores: Array, start: int, stop: int
) -> None:
    from forecastverify._numerics.kernels.ensemble import BLOCK, LANES, score_cases

    memory, origin, strides = _flat_view(members)
    n_members = members.shape[-1]
    n_blocks = -(-n_members // BLOCK)
    network = sorting_network(n_blocks if sort else 1)
    tile = _aligned_empty(n_blocks * BLOCK, LANES, members.dtype)
    shape = np.array(members.shape[:-1], np.int64)
    layout = (origin, shape, strides[:-1], strides[-1], n_members)
    score_cases(memory, *layout, sort, network, fair, tile, scores, start, stop)


def _flat_view(array: Array) -> tuple[Array, int, Array]:
    """The memory that an array spans, the place in it of the first element, and the strides."""
    strides = np.array(array.strides, np.int64) // array.itemsize
    spans = strides * (np.array(array.shape) - 1)
    lowest = np.flip(array, tuple(np.flatnonzero(strides < 0)))
    memory = as_strided(lowest, (np.abs(spans).sum() + 1,), (array.itemsize,), writeable=False)
    return memory, int(-spans[spans < 0].sum()), strides


def _aligned_empty(rows: int, columns: int, dtype: np.dtype[np.floating]) -> Array:
    """An array that starts on a cache line; vectors that straddle two are half as fast."""
    size = rows * columns * dtype.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(rows, columns)
