"""Azure Kinect's factory calibration, which holds for the whole sensor and not for any one mode."""

from facet3d.errors import ScanError
from facet3d.scans.camera.fields import Fields
from facet3d.scans.camera.intrinsics import Camera
from facet3d.scans.camera.lens import lens_of

_DEPTH_SENSOR = 1024, 1024
# A frame's size, the size that the sensor is binned to, and where the frame begins in that.
_DEPTH_MODES = (
    ((640, 576), 1024, (192, 180)),
    ((320, 288), 512, (96, 90)),
    ((1024, 1024), 1024, (0, 0)),
    ((512, 512), 512, (0, 0)),
)
# Depth that was aligned to colour has these sizes. Each takes the sensor's whole width, about its middle.
_COLOUR_MODES = ((1280, 720), (1920, 1080), (2560, 1440), (2048, 1536), (3840, 2160), (4096, 3072))


def modes_of(fields: Fields) -> list[Camera]:
    """A camera for each size of frame that one sensor gives."""
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, *shift, p2, p1 = fields.numbers("kinect", 14, 15)[:14]
    if any(shift):
        raise ScanError("camera", "the lens's centre of distortion is shifted, which no known model allows.")
    lens = lens_of(fields.text("model") or "brown_conrady", (k1, k2, p1, p2, k3, k4, k5, k6))
    sensor = fields.number("sensor_width"), fields.number("sensor_height")
    aspect = sensor[1] / (sensor[0] or 1)
    colour = tuple(
        ((width, height), width, (0, (width * aspect - height) / 2)) for width, height in _COLOUR_MODES
    )
    cameras = []
    for size, across, (left, top) in _DEPTH_MODES if sensor == _DEPTH_SENSOR else colour:
        down = across * aspect
        # The parameters are shares of the sensor, from its corner and not from the first pixel's centre.
        centre = cx * across - left - 0.5, cy * down - top - 0.5
        cameras.append(Camera(*size, fx * across, fy * down, *centre, depth_scale=1000, lens=lens))
    return cameras
