"""The sums of `pairs` for n = 2 and templates of length 2 or 3, without visiting pairs.

A Gaussian is the convolution of two narrower ones, so on a fine enough grid of nodes z

    exp(-(x - y)²) = const · Σ_z exp(-2 (x - z)²) · exp(-2 (y - z)²).

Each value therefore becomes a bump on its sixteen nearest nodes, and its similarity to a whole
set of values is the product of its bump with the sum of theirs. The error is about 1e-7.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfd_core import simd
from sfd_core.features.entropy.pairs import FAR, far_from
from sfd_core.jit import kernel
from sfd_core.simd import WIDTH

_STEP = 0.38  # between nodes: balances the error of the grid against that of the bump's ends
_NORM = 2 * _STEP / math.sqrt(math.pi)
_NODES = (math.sqrt(2) * _STEP * (np.arange(WIDTH) - (WIDTH // 2 - 1))).astype(np.float32)
_BUCKET_BITS = 7  # pairs within a bucket of 128 are cheaper to visit than to look up


def sum_twos(templates: NDArray[np.float32]) -> NDArray[np.float64]:
    """In linear time: a centred template of length 2 is (x, -x), a point on a line."""
    return _sum_on_line(templates, *_grids(templates[:, 0]))


def sum_threes(templates: NDArray[np.float32]) -> NDArray[np.float64]:
    """In time N log N.

    The three coordinates sum to zero, so a pair's distance is its gap in one coordinate exactly
    when the other two put the pair in the same order.
    """
    index_bits = templates.shape[-1].bit_length()
    keys = _sort_keys(templates, index_bits)
    keys.sort()
    return _sum_on_plane(templates, keys, index_bits, *_grids(templates))


def _grids(values: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Along the last axis: the least value, and how many nodes the bumps need."""
    lows = values.min(axis=-1).astype(np.float64)
    return lows, ((values.max(axis=-1) - lows) / _STEP).astype(np.int64) + 1 + WIDTH


@kernel
def _bump(above_least: float) -> tuple[int, Any]:
    """The first node of a value's bump, and the bump."""
    position = above_least * (1 / _STEP)
    node = int(position)
    gap = simd.subtract(simd.load(_NODES, 0), (position - node) * (math.sqrt(2) * _STEP))
    return node, simd.exp_negative(simd.multiply(gap, gap))


@kernel
def _sum_on_line(
    templates: NDArray[np.float32], lows: NDArray[np.float64], node_counts: NDArray[np.int64]
) -> NDArray[np.float64]:
    sums = np.zeros(len(templates))
    for series in range(len(templates)):
        low, seen = lows[series], np.zeros(node_counts[series])
        whole = simd.broadcast(0.0)
        for value in templates[series, 0]:
            node, bump = _bump(value - low)
            earlier = simd.load(seen, node)
            whole = simd.add(whole, simd.multiply(earlier, bump))
            simd.store(seen, node, simd.add(earlier, bump))
        sums[series] = _NORM * simd.total(whole)
    return sums


@kernel
def _sort_keys(templates: NDArray[np.float32], index_bits: int) -> NDArray[np.int64]:
    """Integers that sort like the coordinates and end in the template's index.

    Just two of the three orders may agree on a pair, or it would be counted three times. So the
    third coordinate is the exact negative of the others' sum, and breaks ties the other way.
    """
    keys = np.empty(templates.shape, np.int64)
    for series in range(len(keys)):
        peak = 1.0
        for i in range(templates.shape[2]):
            peak = max(peak, abs(templates[series, 0, i]), abs(templates[series, 1, i]))
        scale = (1 << (61 - index_bits)) / peak
        for i in range(templates.shape[2]):
            first = int(templates[series, 0, i] * scale) << index_bits
            second = int(templates[series, 1, i] * scale) << index_bits
            keys[series, 0, i], keys[series, 1, i] = first + i, second + i
            keys[series, 2, i] = -(first + second + i)
    return keys


@kernel
def _sum_on_plane(
    templates: NDArray[np.float32],
    keys: NDArray[np.int64],
    index_bits: int,
    lows: NDArray[np.float64],
    node_counts: NDArray[np.int64],
) -> NDArray[np.float64]:
    """For each coordinate, sums the pairs that the other two put in the same order.

    The values are lined up by one of those two and given their rank by the other, so a pair counts
    when its earlier value has the lower rank. Runs of consecutive ranks form buckets.
    """
    n_series, _, count = templates.shape
    sums = np.zeros(n_series)
    rank_of, ranks = np.empty(count, np.uint32), np.empty(count, np.uint32)
    values = np.empty(count, np.float32)
    mask = (1 << index_bits) - 1
    for series in range(n_series):
        for axis in range(3):
            first, second = (axis + 1) % 3, (axis + 2) % 3
            for rank in range(count):
                key = keys[series, second, rank]
                rank_of[(-key if second == 2 else key) & mask] = rank
            for place in range(count):
                key = keys[series, first, place]
                index = (-key if first == 2 else key) & mask
                values[place], ranks[place] = templates[series, axis, index], rank_of[index]
            low, n_nodes = lows[series, axis], node_counts[series, axis]
            bits = _BUCKET_BITS
            while n_nodes > 16 << bits:  # outliers widen the grid; this keeps the memory linear
                bits += 1
            sums[series] += _sum_within_buckets(values, ranks, bits)
            sums[series] += _sum_across_buckets(values, ranks, bits, low, n_nodes)
    return sums


@kernel
def _sum_within_buckets(values: NDArray[np.float32], ranks: NDArray[np.uint32], bits: int) -> float:
    size, n_buckets = 1 << bits, (len(values) >> bits) + 1
    members = np.zeros(n_buckets * size, np.float32)
    heights = np.zeros(n_buckets * size, np.float32)  # ranks, so far apart that they mask pairs
    filled = np.zeros(n_buckets, np.int64)
    for i in range(len(values)):
        bucket, height = np.int64(ranks[i]) >> bits, np.int64(ranks[i]) & (size - 1)
        place = bucket * size + filled[bucket]
        members[place], heights[place] = values[i], height * FAR
        filled[bucket] += 1
    whole = simd.broadcast(0.0)
    for bucket in range(n_buckets):  # type: ignore[assignment]
        for i in range(bucket * size, bucket * size + filled[bucket]):
            part = simd.broadcast(np.float32(0))
            for j in range(bucket * size, i, WIDTH):
                gap = simd.subtract(simd.load(members, j), members[i])
                higher = simd.subtract(simd.load(heights, j), heights[i])
                masked = simd.maximum(higher, far_from(i - j))
                part = simd.add(
                    part, simd.exp_negative(simd.maximum(simd.multiply(gap, gap), masked))
                )
            whole = simd.add(whole, part)
    return simd.total(whole)


@kernel
def _sum_across_buckets(
    values: NDArray[np.float32], ranks: NDArray[np.uint32], bits: int, low: float, n_nodes: int
) -> float:
    """The buckets are the leaves of a binary tree; a fork sums the bumps of its lower branch."""
    depth = 0
    while len(values) > 1 << (bits + depth):
        depth += 1
    forks = np.zeros(n_nodes << depth)
    whole = simd.broadcast(0.0)
    for i in range(len(values)):
        node, bump = _bump(values[i] - low)
        below = simd.broadcast(0.0)
        branch = (1 << depth) + (np.int64(ranks[i]) >> bits)
        for _ in range(depth):
            upper = np.float64(branch & 1)  # a factor, as the processor could not predict a jump
            branch >>= 1
            start = branch * n_nodes + node
            lower = simd.load(forks, start)
            below = simd.add(below, simd.multiply(lower, upper))
            simd.store(forks, start, simd.add(lower, simd.multiply(bump, 1 - upper)))
        whole = simd.add(whole, simd.multiply(below, bump))
    return _NORM * simd.total(whole)
