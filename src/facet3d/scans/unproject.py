"""Depth frames to points."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.jit import kernel
from facet3d.scans import limits
from facet3d.scans.camera import Camera
from facet3d.scans.formats.file import not_depth

_SATURATED = 65535  # Some cameras write this for no data.
_FARTHEST_MM = 1e7
_COARSEST_COUNT_MM = 10
# No camera sees a face from this many metres, or from so few mm.
_METRES_BELOW = 30


def depth_points(depth: NDArray[Any], camera: Camera, depth_scale: float | None) -> Floats:
    """(N, 3) float32 mm in the camera's axes, for the pixels that hold a measurement."""
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[:, :, 0]
    if depth.ndim != 2 or depth.dtype.kind not in "fiu" or depth.dtype.itemsize == 1:
        raise not_depth(f"an array of {depth.dtype} with shape {depth.shape}")
    limits.check_points(depth.size)
    height, width = depth.shape
    if (width, height) != (camera.width, camera.height):
        raise ScanError(
            "camera",
            f"the image is {width} x {height}, but its camera is for {camera.width} x {camera.height}. "
            "Give the camera of this depth stream (--camera).",
        )
    mm_per_count = _mm_per_count(depth, camera, depth_scale)
    farthest = _FARTHEST_MM / mm_per_count
    if depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        counts, farthest = np.require(depth, np.uint16, ["C", "A", "W"]), min(farthest, _SATURATED)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            counts = np.require(depth, np.float32, ["C", "A", "W"])
    across = ((np.arange(width) - camera.cx) / camera.fx).astype(np.float32)
    down = ((np.arange(height) - camera.cy) / camera.fy).astype(np.float32)
    return _unproject(counts, np.float32(farthest), np.float32(mm_per_count), across, down)


def counts_per_metre(depth_scale: float) -> float:
    """Open3D states counts per metre and RealSense metres per count; no sensor's could be both."""
    if not 1e-9 < depth_scale < 1e9:
        raise ScanError(
            "camera", f"the depth scale is {depth_scale}. For counts of 1 mm, give 1000 or 0.001."
        )
    return depth_scale if depth_scale >= 1 else 1 / depth_scale


def _mm_per_count(depth: NDArray[Any], camera: Camera, depth_scale: float | None) -> float:
    is_float = depth.dtype.kind == "f"
    if depth_scale is None:
        # A camera's scale describes its integer counts, which floats in metres have left behind.
        in_metres = is_float and _typical_depth(depth) < _METRES_BELOW
        depth_scale = 1 if in_metres else camera.depth_scale or 1000
    mm_per_count = 1000 / counts_per_metre(depth_scale)
    if mm_per_count > _COARSEST_COUNT_MM and not is_float:
        raise ScanError(
            "camera",
            f"a depth scale of {depth_scale:g} makes each count {mm_per_count:g} mm. "
            "Give counts per metre (--depth-scale 1000 for mm).",
        )
    return mm_per_count


def _typical_depth(depth: Floats) -> float:
    for sample in (depth[::7, ::7], depth):
        with np.errstate(invalid="ignore"):
            seen = sample[(sample > 0) & (sample < math.inf)]
        if len(seen):
            return float(np.partition(seen, len(seen) // 2)[len(seen) // 2])
    return 0


@kernel
def _unproject(
    counts: NDArray[Any], farthest: np.float32, mm_per_count: np.float32, across: Floats, down: Floats
) -> Floats:
    total = 0
    for count in counts.ravel():
        total += int((np.float32(count) > 0) & (np.float32(count) < farthest))
    # Every pixel is written and only good ones are kept: a branch would stall at each hole.
    points = np.empty((total + 1, 3), np.float32)
    kept = np.uint64(0)
    for row in range(counts.shape[0]):
        slope = down[row]
        for column in range(counts.shape[1]):
            count = np.float32(counts[row, column])
            z = count * mm_per_count
            points[kept, 0] = across[column] * z
            points[kept, 1] = slope * z
            points[kept, 2] = z
            kept += np.uint64((count > 0) & (count < farthest))
    return points[:total]
