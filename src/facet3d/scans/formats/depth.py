"""Depth frames in files: images, and RealSense Viewer's snapshots. Each needs its camera."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import CameraSource, camera_fields, read_camera
from facet3d.scans.formats.databases import is_texas_range, scan_of_texas_range
from facet3d.scans.formats.file import ScanFile, cut_off, not_depth
from facet3d.scans.scan import Scan


def read_image(file: ScanFile) -> Scan:
    from facet3d.scans.formats import images  # Pillow is slow to import.

    pixels = images.decode(file.content, allow_grey=is_texas_range(file.name))
    if pixels.dtype == np.uint8:
        return scan_of_texas_range(pixels)
    return scan_of_depth(pixels, file.camera, file.depth_scale)


def read_raw(file: ScanFile) -> Scan:
    """Bare 16-bit depth, whose size only its camera file tells."""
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


def scan_of_depth(depth: NDArray[Any], camera: CameraSource | None, depth_scale: float | None) -> Scan:
    """A frame from a file, with the camera found for it."""
    if depth.dtype.itemsize == 1:
        raise not_depth("an 8-bit grey picture")
    if camera is None:
        raise ScanError(
            "camera",
            "a depth image needs its camera. Put intrinsics.json beside it or one folder above, "
            "or give --camera.",
        )
    camera = read_camera(camera)
    height, width = depth.shape
    # Phones give float depth, and intrinsics for a larger picture of the same view.
    same_view = camera.width > width and camera.width * height == camera.height * width
    if depth.dtype.kind == "f" and same_view:
        camera = camera.resized(width, height)
    return Scan.from_depth(depth, camera, depth_scale=depth_scale)
