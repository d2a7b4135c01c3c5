"""Depth frames to points."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.jit import kernel
from facet3d.scans import limits
from facet3d.scans.camera import Camera, CameraSource, read_camera
from facet3d.scans.formats.file import not_depth
from facet3d.scans.scan import Unprojection

_SATURATED = 65535  # Some cameras write this for no data.
_FARTHEST_MM = 1e7
_COARSEST_COUNT_MM = 10
# No camera sees a face from this many metres, or from so few mm.
_METRES_BELOW = 30

Window = tuple[slice, slice]  # rows and columns


def depth_points(
    depth: NDArray[Any], source: CameraSource, depth_scale: float | None, window: Window = np.s_[:, :]
) -> tuple[Floats, Unprojection]:
    """(N, 3) float32 mm in the camera's axes, for the pixels in the `window` that hold a measurement."""
    depth = as_depth(depth)
    camera = read_camera(source, (depth.shape[1], depth.shape[0]))
    how = _unprojection(depth, camera, depth_scale)
    depth, farthest = depth[window], _FARTHEST_MM / how.mm_per_count
    if depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        counts, farthest = np.require(depth, np.uint16, ["C", "A", "W"]), min(farthest, _SATURATED)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            counts = np.require(depth, np.float32, ["C", "A", "W"])
    across, down = rays_of(camera)
    rays = (across[window], down[window]) if camera.lens else (across[:, window[1]], down[window[0]])
    across, down = map(np.ascontiguousarray, rays)
    return _unproject(counts, np.float32(farthest), np.float32(how.mm_per_count), across, down), how


def as_depth(depth: NDArray[Any]) -> NDArray[Any]:
    """(height, width), or a refusal of an array that cannot be depth."""
    if depth.ndim == 3 and depth.shape[2] == 1:
        depth = depth[:, :, 0]
    if depth.ndim != 2 or depth.dtype.kind not in "fiu" or depth.dtype.itemsize == 1:
        raise not_depth(f"an array of {depth.dtype} with shape {depth.shape}")
    limits.check_points(depth.size)
    return depth


@functools.lru_cache(maxsize=4)
def rays_of(camera: Camera) -> tuple[Floats, Floats]:
    """x / z and y / z of each pixel, or NaN. A pinhole's are one row and one column, which broadcast."""
    across = ((np.arange(camera.width) - camera.cx) / camera.fx).astype(np.float32)[None, :]
    down = ((np.arange(camera.height) - camera.cy) / camera.fy).astype(np.float32)[:, None]
    if camera.lens is None:
        return across, down
    with np.errstate(over="ignore"):
        across, down = (
            part.astype(np.float32) for part in camera.lens.undistorted(*np.broadcast_arrays(across, down))
        )
    across[~np.isfinite(across + down)] = np.nan
    if np.isnan(across).mean() > 0.5:
        raise ScanError(
            "camera",
            f"as {camera.lens.model}, the lens's coefficients give no ray for most pixels. "
            "Check their order and their model.",
        )
    return across, down


def counts_per_metre(depth_scale: float) -> float:
    """Open3D states counts per metre and RealSense metres per count; no sensor's could be both."""
    if not 1e-9 < depth_scale < 1e9:
        raise ScanError(
            "camera", f"the depth scale is {depth_scale}. For counts of 1 mm, give 1000 or 0.001."
        )
    return depth_scale if depth_scale >= 1 else 1 / depth_scale


def _unprojection(depth: NDArray[Any], camera: Camera, depth_scale: float | None) -> Unprojection:
    is_float = depth.dtype.kind == "f"
    if depth_scale is None:
        # A camera's scale describes its integer counts, which floats in metres have left behind.
        depth_scale = 1 if is_float and typical_depth(depth) < _METRES_BELOW else camera.depth_scale
    mm_per_count = 1 if depth_scale is None else 1000 / counts_per_metre(depth_scale)
    if mm_per_count > _COARSEST_COUNT_MM and not is_float:
        raise ScanError(
            "camera",
            f"a depth scale of {depth_scale:g} makes each count {mm_per_count:g} mm. "
            "Give `depth_scale` in counts per metre: 1000 for mm.",
        )
    return Unprojection(camera, mm_per_count, unit_is_assumed=depth_scale is None)


def typical_depth(depth: Floats) -> float:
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
    # Every pixel is written and only good ones are kept: a branch would stall at each hole.
    points = np.empty((counts.size, 3), np.float32)
    flat, at, step = points.ravel(), np.uint64(0), np.uint64(down.shape[1] > 1)
    for row in range(counts.shape[0]):
        values, xs, ys = counts[row], across[min(row, len(across) - 1)], down[row]
        for column in range(len(values)):
            count, x = np.float32(values[column]), xs[column]
            z = count * mm_per_count
            flat[at] = x * z
            flat[at + np.uint64(1)] = ys[np.uint64(column) * step] * z
            flat[at + np.uint64(2)] = z
            at += np.uint64(3 * ((count > 0) & (count < farthest) & (x == x)))
    return points[: int(at) // 3]
