"""The depth image."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.registration import grid
from facet3d.registration.face import Face

ROWS, COLUMNS = 80, 60

# Centred on the nose tip, which leaves out the top of the forehead: hair and holes gather there.
WINDOW = np.s_[grid.ROWS - ROWS :, (grid.COLUMNS - COLUMNS) // 2 : (grid.COLUMNS + COLUMNS) // 2]


def depth_image(face: Face) -> Floats:
    """(80, 60) z in mm, forehead first: the part of `Face.depth` that twelve 20 x 20 blocks tile."""
    return face.depth[WINDOW].astype(np.float32)
