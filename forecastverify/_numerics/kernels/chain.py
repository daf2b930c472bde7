"""Isotonic distributional regression under a total order."""

import numpy as np

from forecastverify._numerics.arrays import Array
from forecastverify._numerics.kernels.compilation import compiled

# Each node of the tree has 2 ** _BITS children.
_BITS = 3


@compiled
def chain_losses(rank: Array, y: Array, weights: Array, sizes: Array) -> Array:
    """The weighted sum of the fit's CRPS, for each run of cases of the given size.

    Within a run the outcomes fall, and `rank` is each forecast's place in the order, from 0.
    """
    losses, start = np.zeros(len(sizes)), 0
    for run, size in enumerate(sizes):
        if size:
            cases = slice(start, start + size)
            losses[run] = _loss(rank[cases], y[cases], weights[cases])
        start += size
    return losses


@compiled
def _loss(rank: Array, y: Array, weights: Array) -> float:
    """The CRPS is the integral of the Brier score, and one threshold's fit is much like the next's.

    Adjacent violators may be pooled in any order. So each node of a tree keeps the pooled blocks of
    its own range of ranks, and a new event changes only the nodes above it.
    """
    n, depth = rank.max() + 1, 1
    while 1 << _BITS * depth < n:
        depth += 1
    # By height in the tree, from the first rank of each node on: its blocks' events and weights.
    blocks, counts = np.zeros((depth + 1, n, 2)), np.ones((depth + 1, n), np.int32)
    for case in range(len(y)):
        blocks[0, rank[case], 1] += weights[case]
    for height in range(1, depth + 1):
        for first in range(0, n, 1 << _BITS * height):
            _pool(blocks, counts, height, first)
    loss, start = 0.0, 0
    for case in range(len(y) - 1):
        blocks[0, rank[case], 0] += weights[case]
        if y[case + 1] == y[case]:
            continue
        for height in range(1, depth + 1):
            done = -1
            for changed in range(start, case + 1):
                first = rank[changed] >> _BITS * height << _BITS * height
                if first != done:
                    _pool(blocks, counts, height, first)
                done = first
        brier, start = 0.0, case + 1
        for block in range(counts[depth, 0]):
            events, weight = blocks[depth, block, 0], blocks[depth, block, 1]
            brier += events * max(weight - events, 0.0) / weight
        loss += (y[case] - y[case + 1]) * brier
    return loss


@compiled
def _pool(blocks: Array, counts: Array, height: int, first: int) -> None:
    """Find the blocks of one node from those of its children."""
    width, top = 1 << _BITS * (height - 1), first
    for child in range(first, min(first + (width << _BITS), blocks.shape[1]), width):
        for block in range(child, child + counts[height - 1, child]):
            events, weight = blocks[height - 1, block, 0], blocks[height - 1, block, 1]
            while top > first and (
                blocks[height, top - 1, 0] * weight >= events * blocks[height, top - 1, 1]
            ):
                top -= 1
                events += blocks[height, top, 0]
                weight += blocks[height, top, 1]
            blocks[height, top, 0], blocks[height, top, 1] = events, weight
            top += 1
    counts[height, first] = top - first
