"""RealSense Viewer's .raw snapshot: bare 16-bit depth, whose size only its camera file tells."""

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import camera_fields, read_camera
from facet3d.scans.formats.file import ScanFile, cut_off, not_depth
from facet3d.scans.scan import Scan


def read(file: ScanFile) -> Scan:
    if file.camera is None:
        raise ScanError(
            "camera",
            "a .raw frame needs its camera. Keep the Viewer's _metadata.csv beside it, or give --camera.",
        )
    if isinstance(file.camera, bytes):
        stream = str(camera_fields(file.camera).get("format", "Z16"))
        if stream.upper() != "Z16":
            raise not_depth(f"a {stream[:20]!a} picture")
    camera = read_camera(file.camera)
    pixels = camera.width * camera.height
    limits.check_points(pixels)
    size = f"{camera.width} x {camera.height}"
    if len(file.content) < 2 * pixels:
        raise cut_off(f"it is too short for its camera's {size} pixels, unless that is the wrong camera")
    if len(file.content) > 2 * pixels:
        raise ScanError(
            "camera",
            f"the frame is larger than its camera's {size} pixels. Give this stream's camera (--camera).",
        )
    depth = np.frombuffer(file.content, "<u2").reshape(camera.height, camera.width)
    return Scan.from_depth(depth, camera, depth_scale=file.depth_scale)
