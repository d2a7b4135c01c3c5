"""Thin a cloud to one point per cube, with a hash table in place of a sort."""

import math

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import inline_kernel, kernel

EMPTY = -1

# A key holds three cube numbers of 21 bits, so a step to a neighbouring cube is an addition.
STEP_X, STEP_Y, STEP_Z = 1 << 42, 1 << 21, 1
_MIDDLE = (1 << 20) * (STEP_X + STEP_Y + STEP_Z)
_SCRAMBLE = 0x2545F4914F6CDD1D


@inline_kernel
def slot_of(key: int, table: Ints, keys: Ints) -> int:
    """Where in the table this cube's number is, or would go."""
    last = len(table) - 1
    slot = ((key * _SCRAMBLE) >> 36) & last
    while table[slot] != EMPTY and keys[table[slot]] != key:
        slot = (slot + 1) & last
    return slot


@kernel
def group_by_cube(points: Floats, size: float) -> tuple[Ints, Ints, Ints]:
    """Number the occupied cubes. Returns each point's cube, each cube's key, and the table of keys."""
    table = np.full(1 << int(math.log2(len(points) * 1.3 + 1) + 1), EMPTY, np.int32)
    keys = np.empty(len(points), np.int64)
    cubes = np.empty(len(points), np.int32)
    per_mm = np.float32(1 / size)
    for i in range(len(points)):
        x, y, z = points[i, 0] * per_mm, points[i, 1] * per_mm, points[i, 2] * per_mm
        x, y, z = np.floor(x), np.floor(y), np.floor(z)  # math.floor would call the C library.
        keys[i] = _MIDDLE + int(x) * STEP_X + int(y) * STEP_Y + int(z) * STEP_Z
    count = 0
    for i in range(len(points)):
        key = keys[i]
        slot = slot_of(key, table, keys)
        if table[slot] == EMPTY:
            table[slot], keys[count] = count, key
            count += 1
        cubes[i] = table[slot]
    return cubes, keys[:count], table


@kernel
def voxel_means(points: Floats, size: float) -> tuple[Floats, Floats]:
    """The mean of the points in each cube, and how many there were."""
    cubes, keys, _ = group_by_cube(points, size)
    means = np.zeros((len(keys), 3), np.float32)
    counts = np.zeros(len(keys), np.float32)
    for i in range(len(points)):
        counts[cubes[i]] += 1
        for axis in range(3):
            means[cubes[i], axis] += points[i, axis]
    for cube in range(len(keys)):
        for axis in range(3):
            means[cube, axis] /= counts[cube]
    return means, counts
