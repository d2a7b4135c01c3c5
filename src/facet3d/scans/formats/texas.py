"""Texas 3DFRD's range images: orthographic, so they need no camera. No real file has been tried."""

import numpy as np
from numpy.typing import NDArray

from facet3d.scans.scan import Scan

_STEP_MM = 0.32  # Of a pixel, and of a grey level.


def is_range_image(name: str) -> bool:
    return name.lower().endswith("_range.png")


def scan_of_range(levels: NDArray[np.uint8]) -> Scan:
    """Brighter is nearer and 0 is background. Rows run downwards, so y is their negative."""
    rows, columns = np.nonzero(levels)
    steps = np.stack([columns, -rows, levels[rows, columns]], axis=1, dtype=np.float32)
    return Scan(steps * np.float32(_STEP_MM), units_per_mm=1.0)
