"""The frontal grid on which every registered face is sampled, in face axes and mm."""

import numpy as np

from facet3d.arrays import Bools, Floats

PITCH = 1.8
ROWS, COLUMNS = 88, 72
TOP = 83.7
LEFT = -(COLUMNS - 1) / 2 * PITCH

# Row 0 is the forehead and column 0 the viewer's left, as in a picture.
X, Y = np.meshgrid(LEFT + PITCH * np.arange(COLUMNS), TOP - PITCH * np.arange(ROWS))


def in_crop(x: Floats, y: Floats) -> Bools:
    """The corners hold hair, neck or nothing, so the crop is a rounded shape."""
    return np.asarray(np.abs(x / 65) ** 2.6 + np.abs((y - Y.mean()) / 80) ** 2.6 <= 1)


CROP = in_crop(X, Y)
