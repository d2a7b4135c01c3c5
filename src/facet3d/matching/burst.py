"""Checking that the frames of one attempt show one person."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError

# Frames are taken for one person from this score on, which 1% of strangers reach at most.
BURST_THRESHOLD = 2.0


def check_one_person(scores: Floats) -> None:
    """Raise ScanError unless every frame joins the most typical one, given their (n, n) calibrated scores.

    A frame joins by its median score against those that have joined, so a long burst gives a stranger
    no more chances than a short one.
    """
    typical = int(np.median(scores, axis=0).argmax())
    joined = np.arange(len(scores)) == typical
    while not joined.all():
        joining = ~joined & (np.median(scores[joined], axis=0) >= BURST_THRESHOLD)
        if not joining.any():
            first, second = sorted([typical + 1, int(joined.argmin()) + 1])
            reason = f"scans {first} and {second} may show different people. Scan one person at a time."
            raise ScanError("mixed_burst", reason)
        joined |= joining
