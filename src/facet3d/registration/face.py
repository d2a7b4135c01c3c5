"""A registered face, and where it lies in its file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facet3d import tensorfile
from facet3d.arrays import Bools, Floats
from facet3d.errors import ScanError
from facet3d.files import write_private
from facet3d.registration import grid

SUFFIX = ".face"
POSE_DECIMALS = 8

# Raise this whenever the same scan would give another Face: caches are keyed by it.
REGISTRATION_VERSION = 1

_ARRAYS = {
    "points": (None, np.float32),
    "depth": (grid.X.shape, np.float32),
    "observed": (grid.X.shape, np.bool_),
    "rotation": ((3, 3), np.float64),
    "origin": ((3,), np.float64),
    "nose_tip": ((3,), np.float64),
}


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """A face in face axes: mm, origin near the nose tip, x to the viewer's right, y up, z out of the face.

    Attributes:
        points: (N, 3) what the sensor saw, thinned, to about 20 mm beyond the crop. No hole is filled.
        depth: (88, 72) z at each node of `registration.grid`, with holes filled.
        observed: (88, 72) False where `depth` was filled in, which includes all outside the crop.
        rotation: (3, 3) turns the file's axes into face axes.
        origin: (3,) the origin of the face axes, in the file's units and axes.
        nose_tip: (3,) on the scan's surface, in the file's units and axes.
        units_per_mm: 1 for a file in mm, 0.001 for one in metres.
        quality: 0 to 1; how much of the face was seen, and how well.
        inferred_depth_scale: counts per metre, if a depth frame stated no unit and mm was not it.
        noise: mm that were taken out of a face fused from a live camera, and otherwise 0. It is not saved.
    """

    points: Floats
    depth: Floats
    observed: Bools
    rotation: Floats
    origin: Floats
    nose_tip: Floats
    units_per_mm: float
    quality: float
    inferred_depth_scale: float | None = None
    noise: float = 0.0

    @property
    def note(self) -> str | None:
        """What a user should be told about how the scan was read."""
        if (scale := self.inferred_depth_scale) is None:
            return None
        return (
            f"The depth unit is not stated. It was taken as {1000 / scale:g} mm a count, the only known "
            f"one that gives a face of human size. Set `depth_scale` to {scale:g} to skip this search."
        )

    def __repr__(self) -> str:
        return f"Face({len(self.points)} points, quality {self.quality:.2f})"

    def to_bytes(self) -> bytes:
        header = {"kind": "face", "units_per_mm": self.units_per_mm, "quality": self.quality}
        if self.inferred_depth_scale:
            header["inferred_depth_scale"] = self.inferred_depth_scale
        return tensorfile.pack({name: getattr(self, name) for name in _ARRAYS}, header)

    @classmethod
    def from_bytes(cls, content: bytes, path: str | None = None) -> "Face":
        try:
            arrays, header = tensorfile.unpack(content)
            for name, (shape, dtype) in _ARRAYS.items():
                array = arrays[name] = arrays[name].astype(dtype)
                if array.shape != (shape or (len(array), 3)) or not np.isfinite(array).all():
                    raise ValueError(f"{name} is damaged")
            names = ("units_per_mm", "quality", *header.keys() & {"inferred_depth_scale"})
            fields: dict[str, Any] = {**arrays, **{name: float(header[name]) for name in names}}
            return cls(**fields)
        except (ValueError, KeyError, TypeError) as error:
            raise ScanError(
                "unreadable", "this is not a whole saved face. Register the scan again.", path=path
            ) from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.face` file that only its owner can read."""
        write_private(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Face":
        try:
            return cls.from_bytes(Path(path).read_bytes(), str(path))
        except OSError as error:
            raise ScanError("unreadable", f"{error.strerror}. Check the path.", path=str(path)) from error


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
        # Freshly compiled kernels and cached ones differ in the last digits, and results must not.
        pose = pose.round(POSE_DECIMALS)
        turn, shift = pose[:, :3], pose[:, 3]
        return Placement(turn @ self.rotation, self.in_file(-shift @ turn), self.units_per_mm)


IN_FACE_AXES = Placement(np.eye(3), np.zeros(3), 1.0)
