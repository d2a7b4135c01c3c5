"""Turn a face's points into a depth image, leaving out what is not skin and filling the holes."""

import math
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Bools, Floats, Real
from facet3d.jit import inline_kernel, kernel
from facet3d.registration import grid
from facet3d.registration.align.icp import paired
from facet3d.registration.reference import Reference

_GRID = np.array([grid.LEFT, grid.TOP, grid.PITCH])
_SKIN_REACH = 9.0  # mm; what lies further from the fitted face is not skin
_TRUST_IN_SURROUNDINGS = 0.12  # in points per pixel
_COVER_GAP = 4.0  # mm
_LEAST_DENSITY = 0.3  # of the scan's usual one, for a pixel to count as observed


class Surface(NamedTuple):
    depth: Floats
    observed: Bools
    hidden: Floats  # about 1 where something that is not skin lies before it
    noise: float  # mm
    spacing: float  # mm between points


def resample(points: Floats, skin: Floats, expected: Floats) -> Surface:
    """Holes take the `expected` depth image, bent to meet what was seen around them."""
    depth, density, noise = _resample(points, skin, expected, _GRID)
    depth += expected
    usual = float(np.vdot(density, density) / max(density.sum(), 1e-6))
    observed = (density > _LEAST_DENSITY * min(usual, 1)) & grid.CROP
    usual = max(usual, 1e-6)
    hidden = _points_in_front(points, skin, depth, _GRID) / np.float32(usual)
    return Surface(depth, observed, hidden, noise, grid.PITCH / math.sqrt(usual))


@kernel
def expected_depth(reference: Reference, shape: Floats) -> Floats:
    depth, depth_modes = reference.depth.copy(), reference.depth_modes
    for k in range(len(shape)):
        for row in range(depth.shape[0]):
            for column in range(depth.shape[1]):
                depth[row, column] += shape[k] * depth_modes[k, row, column]
    return depth


@kernel
def skin_weights(points: Floats, reference: Reference, shape: Floats) -> Floats:
    """0 for hair, hands, glasses and spikes. Steep skin counts little, since its depth is unsure."""
    planes, (nearest, heights) = reference.planes, paired(points, reference, shape)
    weights = np.zeros(len(points), np.float32)
    for i in range(len(points)):
        if nearest[i] >= 0 and abs(heights[i]) < _SKIN_REACH:
            weights[i] = max(planes[nearest[i], 5], 0.15)
    return weights


@kernel
def _resample(points: Floats, skin: Floats, expected: Floats, layout: Floats) -> tuple[Floats, Floats, float]:
    samples = _over_expected(points, skin, expected, layout)
    sums, weights = _splat(samples, *expected.shape)
    density = blurred(weights)
    noise = _discount_spikes(samples, _filled(blurred(sums), density))
    return _filled(*_splat(samples, *expected.shape)), density, noise


@kernel
def _points_in_front(points: Floats, skin: Floats, depth: Floats, layout: Floats) -> Floats:
    """How many lie before each pixel, of those that are not skin."""
    samples = _over_expected(points, (skin == 0).astype(np.float32), depth, layout)
    return _splat(samples[samples[:, 2] > _COVER_GAP], *depth.shape)[1]


@kernel
def _over_expected(points: Floats, skin: Floats, expected: Floats, layout: Floats) -> Floats:
    """Rows of (row, column, depth less the expected depth, weight) for the skin within the grid."""
    samples = np.empty((len(points), 4), np.float32)
    count = 0
    for i in range(len(points)):
        row = np.float32((layout[1] - points[i, 1]) / layout[2])
        column = np.float32((points[i, 0] - layout[0]) / layout[2])
        if skin[i] > 0 and 0 <= row < expected.shape[0] - 1 and 0 <= column < expected.shape[1] - 1:
            samples[count, 0], samples[count, 1] = row, column
            samples[count, 2], samples[count, 3] = (
                points[i, 2] - _interpolated(expected, row, column),
                skin[i],
            )
            count += 1
    return samples[:count]


@kernel
def _discount_spikes(samples: Floats, smooth: Floats) -> float:
    """Weigh down the samples that are far from a first, smooth surface. Returns the noise in mm."""
    errors = np.empty(len(samples), np.float32)
    total = weight = 1e-6
    for i in range(len(samples)):
        errors[i] = samples[i, 2] - _interpolated(smooth, samples[i, 0], samples[i, 1])
        total, weight = total + min(abs(errors[i]), 5) * samples[i, 3] ** 3, weight + samples[i, 3] ** 3
    noise = 1.25 * total / weight  # from a normal distribution's mean absolute value
    for i in range(len(samples)):
        samples[i, 3] /= 1 + (errors[i] * samples[i, 3] / (0.7 + 2.5 * noise)) ** 4
    return noise


@inline_kernel
def _interpolated(image: Floats, row: Real, column: Real) -> float:
    r, c = np.uint32(row), np.uint32(column)
    down, right = row - np.float32(r), column - np.float32(c)
    upper = image[r, c] + right * (image[r, c + 1] - image[r, c])
    lower = image[r + 1, c] + right * (image[r + 1, c + 1] - image[r + 1, c])
    return float(upper + down * (lower - upper))


@kernel
def _splat(samples: Floats, rows: int, columns: int) -> tuple[Floats, Floats]:
    """Share each sample among its four pixels. Returns the weighted sums and the weights."""
    sums, weights = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.float32)
    for i in range(len(samples)):
        r, c = np.uint32(samples[i, 0]), np.uint32(samples[i, 1])
        down, right = samples[i, 0] - r, samples[i, 1] - c
        for dr in range(2):
            for dc in range(2):
                share = samples[i, 3] * (down if dr else 1 - down) * (right if dc else 1 - right)
                sums[r + dr, c + dc] += share * samples[i, 2]
                weights[r + dr, c + dc] += share
    return sums, weights


@kernel
def blurred(image: Floats) -> Floats:
    """The 1-2-1 filter down and across, with the edge repeated."""
    rows, columns = image.shape
    result, line = np.empty_like(image), np.empty(columns + 2, np.float32)
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for column in range(columns):
            line[column + 1] = image[above, column] + 2 * image[row, column] + image[below, column]
        line[0], line[columns + 1] = line[1], line[columns]
        for column in range(columns):
            result[row, column] = (line[column] + 2 * line[column + 1] + line[column + 2]) / 16
    return result


@kernel
def _filled(sums: Floats, weights: Floats) -> Floats:
    """The weighted means, leaning on ever coarser ones where weight is lacking (pull-push)."""
    levels = [(sums, weights)]
    for _ in range(4):
        levels.append((_halved(levels[-1][0]), _halved(levels[-1][1])))
    means = np.zeros_like(levels[-1][0])
    for level in range(len(levels) - 1, -1, -1):
        level_sums, level_weights = levels[level]
        finer = np.empty_like(level_sums)
        for row in range(finer.shape[0]):
            for column in range(finer.shape[1]):
                finer[row, column] = means[row >> 1, column >> 1]
        means, trust = blurred(finer), _TRUST_IN_SURROUNDINGS
        for row in range(finer.shape[0]):
            for column in range(finer.shape[1]):
                total = level_sums[row, column] + trust * means[row, column]
                means[row, column] = total / (level_weights[row, column] + trust)
    return means


@kernel
def _halved(image: Floats) -> Floats:
    smooth = blurred(image)
    half = np.zeros(((image.shape[0] + 1) // 2, (image.shape[1] + 1) // 2), np.float32)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            half[row >> 1, column >> 1] += smooth[row, column] / 2
    return half
