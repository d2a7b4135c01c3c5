"""One picture of a depth camera's stream."""

from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from facet3d.scans.camera import Camera


class Frame(NamedTuple):
    """A depth image with its camera. A source fills in `time` and `number` where they are left out.

    Attributes:
        depth: (height, width) as for `Scan.from_depth`: integers are mm and floats are metres, unless the
            camera has a depth scale.
        time: in seconds from the first frame.
        number: from 0. Frames that were dropped count too.
    """

    depth: NDArray[Any]
    camera: Camera
    time: float | None = None
    number: int | None = None

    def scaled(self, counts_per_metre: float | None) -> "Frame":
        """The frame with its values taken to be in this unit, if one is given."""
        if counts_per_metre is None:
            return self
        if self.depth.dtype.kind == "f":  # Small floats are metres whatever their camera says.
            return self._replace(depth=self.depth / counts_per_metre)
        return self._replace(camera=replace(self.camera, depth_scale=counts_per_metre))
