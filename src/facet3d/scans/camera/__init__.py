"""Depth cameras. A file goes through `syntax`, `fields` and `calibration` to a `Camera` with its `Lens`."""

from facet3d.scans.camera.calibration import CameraSource, check_camera_file, read_camera
from facet3d.scans.camera.files import ENDINGS, camera_file_content
from facet3d.scans.camera.intrinsics import Camera
from facet3d.scans.camera.lens import Lens
from facet3d.scans.camera.syntax import MAX_CAMERA_BYTES

__all__ = [
    "ENDINGS",
    "MAX_CAMERA_BYTES",
    "Camera",
    "CameraSource",
    "Lens",
    "camera_file_content",
    "check_camera_file",
    "read_camera",
]
