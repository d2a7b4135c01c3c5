"""What every frame from a file goes through, and frames with no header."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import CameraSource, read_camera
from facet3d.scans.camera.calibration import sizes_of, stated_cameras
from facet3d.scans.formats.file import ScanFile, cut_off, not_depth
from facet3d.scans.frame import Frame

_NOT_DEPTH = re.compile(r"y|uyvy|rgb|bgr|raw\d|disparity|mjpeg", re.IGNORECASE)  # RealSense's other formats.


def frame_of_depth(depth: NDArray[Any], camera: CameraSource | None) -> Frame:
    """A frame from a file, with the camera found for it."""
    if depth.dtype.itemsize == 1:
        raise not_depth("an 8-bit grey picture")
    if camera is None:
        raise ScanError(
            "camera",
            "a depth image needs its camera. Put intrinsics.json beside it or one folder above, "
            "or give the file as `camera`.",
        )
    # Phones give float depth, and intrinsics for a larger picture of the same view.
    size = depth.shape[1], depth.shape[0]
    return Frame(depth, read_camera(camera, size, scalable=depth.dtype.kind == "f"))


def read_raw(file: ScanFile) -> Frame:
    """Bare 16-bit counts or 32-bit floats, whose size only the camera file tells."""
    if file.camera is None:
        raise ScanError(
            "camera",
            "a .raw frame needs its camera. Keep the Viewer's _metadata.csv beside it, "
            "or give the file as `camera`.",
        )
    stated = stated_cameras(file.camera)
    if all(_NOT_DEPTH.match(item.format) for item in stated):
        raise not_depth(f"a {stated[0].format[:20]!a} picture")
    shapes = [(item.camera.height, item.camera.width) for item in stated]
    limits.check_points(min(map(math.prod, shapes)))
    for dtype in map(np.dtype, ("<u2", "<f4")):
        for shape in shapes:
            if len(file.content) == math.prod(shape) * dtype.itemsize:
                depth = np.frombuffer(file.content, dtype).reshape(shape)
                if dtype.kind == "u" or _are_floats(depth):
                    return Frame(depth, read_camera(file.camera, shape[::-1]))
    if len(file.content) < 2 * min(map(math.prod, shapes)):
        raise cut_off(
            f"it is too short for its camera's {sizes_of(stated)} pixels, unless that is the wrong camera"
        )
    raise ScanError(
        "camera",
        f"the frame does not have its camera's {sizes_of(stated)} pixels, of 16-bit counts or 32-bit floats. "
        "Give the `camera` of this depth stream.",
    )


def _are_floats(depth: NDArray[Any]) -> bool:
    """A larger frame of counts may have as many bytes, but in pairs they make absurd floats."""
    from facet3d.scans.camera.unproject import typical_depth

    return 0.01 < typical_depth(depth) < 1e5
