"""Poor scans made from good ones. Filled holes look alike, so a calibration must have seen some."""

from collections.abc import Callable

import numpy as np

from facet3d.arrays import Floats
from facet3d.registration import DEFAULT_MIN_QUALITY, realign
from facet3d.registration.face import Face

_SPARSE_POINTS = 1200

DEGRADATIONS: dict[str, Callable[[Floats], Floats]] = {
    "sparse": lambda points: points[np.random.default_rng(0).permutation(len(points))[:_SPARSE_POINTS]],
    "side hidden": lambda points: points[points[:, 0] < 20],
    "mouth hidden": lambda points: points[points[:, 1] > -22],
}


def degraded(face: Face, degradation: Callable[[Floats], Floats]) -> Face | None:
    """The face registered again from part of its points, or None if a scan so poor would be refused."""
    poor = realign(degradation(face.points))
    return poor if poor.quality >= DEFAULT_MIN_QUALITY else None
