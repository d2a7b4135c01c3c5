"""Tell a face from clutter by where the points agree with the fitted reference, and where they don't."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import inline_kernel, kernel
from facet3d.registration.align.icp import moved, paired
from facet3d.registration.reference import Reference

# The face in zones, alike on both sides: three from the middle outwards, and six from chin to forehead.
_ZONE_COLUMNS, _ZONE_ROWS = 3, 6
_ZONE_WIDTH, _ZONE_HEIGHT, _CHIN = 21.0, 26.0, -75.0
_CLOSE, _NEAR, _IN_FRONT, _BEHIND, _KINDS = 0, 1, 2, 3, 4
_ZONE_FEATURES = _ZONE_COLUMNS * _ZONE_ROWS * _KINDS
_LOPSIDED, _BESIDE, _COARSE_SHAPE, _FINE_SHAPE = range(_ZONE_FEATURES, _ZONE_FEATURES + 4)
FEATURES = _ZONE_FEATURES + 4


@kernel
def fit_features(points: Floats, area: float, reference: Reference, pose: Floats, shape: Floats) -> Floats:
    """For each zone, the area that fits closely, nearly, or lies off the face; then how odd the shape is."""
    planes, placed = reference.planes, moved(points, pose)
    nearest, errors = paired(placed, reference, shape)
    spread_column = 7 if len(shape) else 6
    found = np.zeros(FEATURES, np.float32)
    share = area / (2 * _ZONE_WIDTH * _ZONE_HEIGHT)
    for i in range(len(points)):
        x, y, z = placed[i, 0], placed[i, 1], placed[i, 2]
        column, row = abs(x) / _ZONE_WIDTH, (y - _CHIN) / _ZONE_HEIGHT
        found[_BESIDE] += share * (abs(x) > 75 and z > -45)  # a head falls away at its sides; a coat does not
        if not (column < _ZONE_COLUMNS and 0 <= row < _ZONE_ROWS and -100 < z < 40):
            continue
        zone = (int(row) * _ZONE_COLUMNS + int(column)) * _KINDS
        p, error = nearest[i], errors[i]
        if p < 0:
            found[zone + (_IN_FRONT if z > -22 - x * x / 100 else _BEHIND)] += share
            continue
        misfit = error * error / (planes[p, spread_column] ** 2 + 0.5**2)
        close, near = 1 / (1 + misfit), 1 / (1 + (misfit / 6) ** 2)
        found[zone + _CLOSE] += share * close
        found[zone + _NEAR] += share * near
        found[zone + (_IN_FRONT if error > 0 else _BEHIND)] += share * (1 - near)
        found[_LOPSIDED] += share * near * x / 200
    found[_LOPSIDED] = abs(found[_LOPSIDED])
    for k in range(len(shape)):
        found[_COARSE_SHAPE if k < 8 else _FINE_SHAPE] += shape[k] ** 2 / 20
    return found


@inline_kernel
def rough_score(found: Floats) -> float:
    """A rough score, to rank poses that are not yet fitted well enough for `log_odds`."""
    total = -found[_COARSE_SHAPE] - found[_FINE_SHAPE] - found[_BESIDE] / 2
    for zone in range(_ZONE_COLUMNS * _ZONE_ROWS):
        at = zone * _KINDS
        # Any smooth thing fits a cheek or a forehead, so the middle counts most.
        importance = 1 / (1 + zone % _ZONE_COLUMNS + abs(zone // _ZONE_COLUMNS - 3) / 2)
        total += importance * (found[at + _CLOSE] - found[at + _IN_FRONT] - found[at + _BEHIND])
    return float(total)


@inline_kernel
def log_odds(found: Floats, weights: Floats) -> float:
    """That a fully fitted pose is a face's, by a network with one hidden layer.

    Each row of `weights` is a hidden unit: its input weights, its bias, and its weight in the answer.
    """
    total = 0.0
    for unit in range(len(weights)):
        drive = weights[unit, FEATURES]
        for feature in range(FEATURES):
            drive += weights[unit, feature] * found[feature]
        total += max(drive, 0) * weights[unit, FEATURES + 1]
    return total
