"""One picture of a depth camera's stream."""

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
