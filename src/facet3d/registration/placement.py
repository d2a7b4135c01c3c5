"""Where a face lies in its file."""

from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats


class Placement(NamedTuple):
    """In face axes, a file's point is at `rotation @ (point - origin) / units_per_mm`."""

    rotation: Floats
    origin: Floats
    units_per_mm: float

    @property
    def face_from_file(self) -> Floats:
        return np.column_stack([self.rotation, -self.rotation @ self.origin]) / self.units_per_mm

    def in_file(self, point: Floats) -> Floats:
        return self.origin + point @ self.rotation * self.units_per_mm

    def then(self, pose: Floats) -> "Placement":
        """This placement, corrected by a 3 x 4 pose in face axes."""
        turn, shift = pose[:, :3], pose[:, 3]
        return Placement(turn @ self.rotation, self.in_file(-shift @ turn), self.units_per_mm)


IN_FACE_AXES = Placement(np.eye(3), np.zeros(3), 1.0)
