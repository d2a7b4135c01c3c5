"""How far a template can be trusted: less for the kinds of face that strangers match too easily."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facet3d.arrays import Bools
from facet3d.registration import grid

# The network had few examples of very unusual faces, and tells them apart less well.
_USUAL_ODDNESS, _ODDNESS_COST = 8.0, 0.022

# Two half faces agree by chance more often than two whole ones. Thin gaps hide next to nothing.
_WHOLE, _GAP_COST = 0.82, 0.1
_THIN_GAP = 7  # pixels


def strength(observed: Bools, oddness: float) -> float:
    """From 1, for a whole and ordinary face, down to about 0.9."""
    unusual = max(oddness / _USUAL_ODDNESS, 1) ** -_ODDNESS_COST
    return float(unusual * (1 - _GAP_COST * max(_WHOLE - _share_seen(observed), 0)))


def _share_seen(observed: Bools) -> float:
    near = np.pad(observed, _THIN_GAP // 2, "edge").astype(np.float32)
    for axis in (0, 1):
        near = sliding_window_view(near, _THIN_GAP, axis).mean(axis=-1)
    return float(np.mean(near[grid.CROP] > 0.3))
