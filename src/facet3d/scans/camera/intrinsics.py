"""A depth camera's intrinsics."""

import math
from dataclasses import dataclass, replace
from typing import Any

from facet3d.errors import ScanError
from facet3d.scans.camera.lens import Lens, lens_of


@dataclass(frozen=True)
class Camera:
    """A camera, in pixels, with the centre of the first pixel at (0, 0). Without a `lens` it is a pinhole.

    `depth_scale` is counts per metre (1000) or metres per count (0.001), if the camera states one.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float | None = None
    lens: Lens | None = None

    def __post_init__(self) -> None:
        for name in ("width", "height", "fx", "fy", "depth_scale"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ScanError("camera", f"the camera's {name} is {value}. It must be a positive number.")
        # A field of view beyond 150 degrees, or under 1, is a focal length in mm or with a lost decimal mark.
        if not all(0.13 < f / size < 60 for f, size in ((self.fx, self.width), (self.fy, self.height))):
            raise ScanError(
                "camera",
                f"focal lengths of {self.fx:g} and {self.fy:g} do not fit a camera of {self.width} x "
                f"{self.height}. Give them in pixels.",
            )
        if not (0 <= self.cx <= self.width and 0 <= self.cy <= self.height) and not self._is_cropped():
            raise ScanError(
                "camera", f"the camera's centre ({self.cx:g}, {self.cy:g}) is far outside its image."
            )

    @classmethod
    def from_realsense(cls, intrinsics: Any, depth_scale: float | None = None) -> "Camera":
        """From pyrealsense2's `intrinsics` of a stream, with its distortion."""
        pinhole = (getattr(intrinsics, name) for name in ("width", "height", "fx", "fy", "ppx", "ppy"))
        width, height, fx, fy, cx, cy = pinhole
        lens = lens_of(str(intrinsics.model), intrinsics.coeffs)
        return cls(width, height, fx, fy, cx, cy, depth_scale, lens)

    def _is_cropped(self) -> bool:
        """A frame cut from a larger one has its centre outside, though within the lens's reach."""
        return abs(self.cx) < 3 * self.fx and abs(self.cy) < 3 * self.fy

    def resized(self, width: int, height: int) -> "Camera":
        """The same camera for its image scaled (not cropped) to another size."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)
