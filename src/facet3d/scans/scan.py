"""A raw scan: what a sensor saw, in the file's own units and axes."""

from dataclasses import InitVar, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Bools, Floats, Ints
from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import Camera, CameraSource

# Farther than anything measured: the largest float32 is one way of writing "no data".
_FARTHEST = 1e15
# Others are x = y = z = 0, or one large negative number three times.
_LARGE_NEGATIVE = -9999
# STL repeats a vertex for each of its triangles, so in a mesh a few equal points are no holes.
_REPEATS_IN_A_MESH = 32


class Unprojection(NamedTuple):
    """How a depth frame became points, so that registration can tell what was wrong with that."""

    camera: Camera
    mm_per_count: float
    unit_is_assumed: bool  # Nothing stated it, so counts were taken for mm.


@dataclass(eq=False, repr=False)
class Scan:
    """Points, and the triangles between them if the source is a mesh. Holes are dropped on the way in.

    Attributes:
        points: (N, 3) finite float32 or float64, C-contiguous, in the file's units and axes.
        triangles: (M, 3) int32 indices into `points`, or None.
        units_per_mm: set only where the format tells it; 1 for a depth image.
        path: the file that it came from, for messages.
        unprojection: set for a depth frame.
    """

    points: Floats
    triangles: Ints | None = None
    units_per_mm: float | None = None
    path: str | None = None
    unprojection: Unprojection | None = None
    _has_no_holes: InitVar[bool] = False

    def __post_init__(self, _has_no_holes: bool) -> None:
        self.points = _as_points(self.points)
        self.triangles = as_triangles(self.triangles, len(self.points))
        if len(self.points) and not _has_no_holes:
            self._drop_holes()
        if not len(self.points):
            raise ScanError(
                "empty",
                "the scan holds no valid points. Check that the sensor saw something, and save it again.",
            )

    def __repr__(self) -> str:
        mesh = "" if self.triangles is None else f", {len(self.triangles)} triangles"
        return f"Scan({len(self.points)} points{mesh})"

    @classmethod
    def from_depth(
        cls, depth: ArrayLike, camera: CameraSource, *, depth_scale: float | None = None
    ) -> "Scan":
        """The points of a depth frame, in mm, with x to the right, y down and z away from the camera.

        Args:
            depth: (height, width) distance along the optical axis; 0 and NaN mean no data.
                Integers are mm and floats are metres, unless a depth scale says otherwise.
            camera: a `Camera` for a frame of this size (see `Camera.resized`), or its file.
            depth_scale: counts per metre (1000) or metres per count (0.001).
        """
        from facet3d.scans.camera.unproject import depth_points  # Only depth needs numba.

        points, how = depth_points(np.asarray(depth), camera, depth_scale)
        return cls(points, units_per_mm=1.0, unprojection=how, _has_no_holes=True)

    def _drop_holes(self) -> None:
        keep = _measured(self.points, repeats_allowed=1 if self.triangles is None else _REPEATS_IN_A_MESH)
        if keep is None:
            return
        self.points = self.points.compress(keep, axis=0)
        if self.triangles is not None:
            whole = self.triangles.compress(keep[self.triangles].all(axis=1), axis=0)
            self.triangles = as_triangles((np.cumsum(keep) - 1)[whole], len(self.points))


def _as_points(values: ArrayLike) -> Floats:
    points = np.asarray(values)
    if points.size == 0:
        return np.empty((0, 3))
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise ScanError(
            "unreadable",
            f"points must be N x 3 numbers, not {points.dtype} of shape {points.shape}. Reshape them.",
        )
    limits.check_points(len(points))
    precision = np.float32 if np.can_cast(points.dtype, np.float32) else np.float64
    return np.require(points, precision, ["C", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])


def as_triangles(values: ArrayLike | None, point_count: int) -> Ints | None:
    """Checked int32 indices, or None if there are none."""
    if values is None or (triangles := np.asarray(values)).size == 0:
        return None
    if triangles.ndim != 2 or triangles.shape[1] != 3 or triangles.dtype.kind not in "iu":
        raise ScanError(
            "unreadable", "triangles must be M x 3 whole numbers. Reshape them, or leave them out."
        )
    limits.check_triangles(len(triangles))
    # Read as unsigned, a negative index is too large as well, which saves a pass.
    if triangles.dtype.itemsize == 4 and triangles.dtype.isnative:
        triangles = triangles.view(np.int32)
        out_of_range = triangles.view(np.uint32).max() >= point_count
    else:
        out_of_range = triangles.min() < 0 or triangles.max() >= point_count
    if out_of_range:
        raise ScanError("unreadable", "the mesh refers to points that it does not hold. Export it again.")
    return np.require(triangles, np.int32, ["C", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])


def _measured(points: Floats, repeats_allowed: int) -> Bools | None:
    """Which points are not holes, or None if all of them."""
    keep = None
    with np.errstate(invalid="ignore"):  # Damaged files hold signalling NaNs.
        if not (points.min() > -_FARTHEST and points.max() < _FARTHEST):
            near = np.abs(points) < _FARTHEST
            keep = near[:, 0] & near[:, 1] & near[:, 2]
        # Neighbours in the flat array compare several times faster than columns do.
        flat = points.ravel()
        same = flat[:-1] == flat[1:]
        starts = np.flatnonzero(same[:-1] & same[1:])
        equal = starts[starts % 3 == 0] // 3
        value = points[equal, 0]
        fillers = equal[(value == 0) | (value <= _LARGE_NEGATIVE)]
    if len(fillers) > repeats_allowed:
        keep = np.ones(len(points), bool) if keep is None else keep
        keep[fillers] = False
    return keep
