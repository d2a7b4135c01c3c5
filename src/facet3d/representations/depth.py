"""The depth image."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.registration import grid
from facet3d.registration.face import Face

ROWS, COLUMNS = 80, 60
WINDOW = np.s_[
    (grid.ROWS - ROWS) // 2 : (grid.ROWS + ROWS) // 2,
    (grid.COLUMNS - COLUMNS) // 2 : (grid.COLUMNS + COLUMNS) // 2,
]


def depth_image(face: Face) -> Floats:
    """(80, 60) z in mm, forehead first: the middle of `Face.depth`, which twelve 20 x 20 blocks tile."""
    return face.depth[WINDOW].astype(np.float32)
