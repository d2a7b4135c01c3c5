"""Say how good a registered face is and, if it is too poor, why."""

import numpy as np

from facet3d.arrays import Bools, Floats
from facet3d.errors import Hint, ScanError
from facet3d.registration import grid
from facet3d.registration.align.resample import Surface

DEFAULT_MIN_QUALITY = 0.3

# The nose and eyes say most about who someone is.
_IMPORTANCE = grid.CROP / (1 + (grid.X / 45) ** 2 + ((grid.Y - 18) / 50) ** 2) ** 2
_IMPORTANCE /= _IMPORTANCE.sum()

# In mm. At either, the quality of a whole face is a half.
_HALVING_NOISE, _HALVING_SPACING = 2.2, 6.5
_CLEAR = 0.94  # The clarity of a stereo camera at about 0.8 m.

_REMEDIES: dict[Hint, str] = {
    "too_far": "the scan is too noisy or too sparse. Move closer to the sensor.",
    "turned": "one side of the face is turned away. Look at the sensor.",
    "cut_off": "too much of the face is missing. Keep the whole face in the sensor's view.",
    "occluded": "something covers the face. Move hands, hair or a mask out of the way.",
}


def quality_of(surface: Surface) -> float:
    return _coverage(surface.observed) * _clarity(surface)


def is_noisy(quality: float, observed: Bools) -> bool:
    """Whether the seen part of a face is so noisy or sparse that two frames of it may look unlike."""
    return quality < _CLEAR * _coverage(observed)


def poor_quality(surface: Surface, points: Floats, least: float) -> ScanError:
    hint = cause(surface, points)
    reason = f"the face's quality is {quality_of(surface):.2f}, below {least:.2f}: {_REMEDIES[hint]}"
    return ScanError("low_quality", reason, hint)


def covered() -> ScanError:
    return ScanError("low_quality", _REMEDIES["occluded"], "occluded")


def behind_somebody() -> ScanError:
    reason = "somebody or something stands nearer than the face, and shows none. Scan one person at a time."
    return ScanError("low_quality", reason, "occluded")


def _coverage(observed: Bools) -> float:
    return min(float(_IMPORTANCE[observed].sum()), 1.0)


def _clarity(surface: Surface) -> float:
    return 1 / (1 + (surface.noise / _HALVING_NOISE) ** 2 + (surface.spacing / _HALVING_SPACING) ** 4)


def cause(surface: Surface, points: Floats) -> Hint:
    if _clarity(surface) < _coverage(surface.observed):
        return "too_far"
    missing = grid.CROP & ~surface.observed
    if surface.hidden[missing].sum() > 0.25 * np.count_nonzero(missing):
        return "occluded"

    # A turned head shows much of one of its sides, which a face at the edge of the frame does not.
    side = points[points[:, 2] < -75, 0]
    return "turned" if len(side) > 0.12 * len(points) and abs(np.sign(side).mean()) > 0.8 else "cut_off"
