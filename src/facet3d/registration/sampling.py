"""Take points from a scan, in mm: a spread of all of it, or all that lie near a face."""

import math

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.errors import ScanError
from facet3d.jit import kernel
from facet3d.raster import rasterise
from facet3d.registration.align.icp import move, moved
from facet3d.registration.points import point_at
from facet3d.scans import Scan

UNITS_PER_MM = (1.0, 0.1, 0.001)

# The distance from a scan's middle within which half of it lies: a face alone, a bust, a room.
_LEAST_RADIUS, _USUAL_RADIUS, _MOST_RADIUS = 22, 150, 5000
_SPREAD_POINTS = 20_000
_MESH_SPACING, _MOST_MESH_POINTS = 2.5, 1_000_000

# What is kept around a face, in face axes: the crop and about 20 mm more.
_HALF_WIDTH, _MIDDLE_Y, _HALF_HEIGHT, _BACK, _FRONT = 85.0, 5.0, 100.0, -105.0, 40.0
_VIEW_PITCH = 0.9
_POINTS_AT_ONCE = 1 << 15
# Drawing a head covers the view two or three times.
_MOST_LAYERS = 100


def middle_and_units(scan: Scan) -> tuple[Floats, list[float]]:
    """The scan's middle, and the units per mm that its size allows, likeliest first."""
    middle, radius = middle_and_radius(scan.points)
    if scan.units_per_mm is not None:
        return middle, [scan.units_per_mm]
    possible = [unit for unit in UNITS_PER_MM if _LEAST_RADIUS <= radius / unit <= _MOST_RADIUS]
    return middle, sorted(possible, key=lambda unit: abs(math.log(radius / unit / _USUAL_RADIUS)))


def spread_over(scan: Scan, middle: Floats, units_per_mm: float, longest_stride: int = 1) -> Floats:
    """Enough points to find a face by, in mm from `middle`."""
    if (triangles := _surface_triangles(scan)) is not None:
        return _on_triangles(every_nth(scan.points, 1, middle, units_per_mm), triangles)
    stride = min(len(scan.points) // _SPREAD_POINTS + 1, longest_stride)
    return every_nth(scan.points, stride, middle, units_per_mm)


def around_face(scan: Scan, face_from_file: Floats) -> Floats:
    """The points near a face, in its axes. Of a mesh, they are the surface that is seen from the front."""
    if (triangles := _surface_triangles(scan)) is None:
        # In pieces: with a second array of a frame's size, the allocator asks the system anew for each scan.
        pieces = np.array_split(scan.points, len(scan.points) // _POINTS_AT_ONCE + 1)
        return np.concatenate([_near_face(piece, face_from_file).copy() for piece in pieces])
    vertices = moved(scan.points, face_from_file)
    corner = np.array([-_HALF_WIDTH, _MIDDLE_Y - _HALF_HEIGHT, 0], np.float32)
    scale = np.array([_VIEW_PITCH, _VIEW_PITCH, 1], np.float32)
    size = int(2 * _HALF_HEIGHT / _VIEW_PITCH), int(2 * _HALF_WIDTH / _VIEW_PITCH)
    pixels = (vertices - corner) / scale
    in_view, work = _in_view(pixels, triangles, *size)
    if work > _MOST_LAYERS * math.prod(size):
        raise ScanError(
            "too_large",
            f"its triangles cover the face more than {_MOST_LAYERS} times over, as no scanned surface does. "
            "Mesh it again, or save its points alone.",
        )
    depth, seen = rasterise(pixels, triangles[in_view], *size)
    rows, columns = np.nonzero(seen >= 0)
    view = np.stack([columns, rows, depth[rows, columns]], -1, dtype=np.float32, casting="unsafe")
    return _near_face(view * scale + corner, np.eye(3, 4))


def _surface_triangles(scan: Scan) -> Ints | None:
    """A cloud may come with a few triangles that do not cover it."""
    return (
        scan.triangles if scan.triangles is not None and len(scan.triangles) > len(scan.points) / 4 else None
    )


@kernel
def middle_and_radius(points: Floats) -> tuple[Floats, float]:
    """Medians of a sample, so that stray points do not count."""
    sample = np.empty((3, 255))
    for i in range(sample.shape[1]):
        sample[:, i] = points[int(i * 0.6180339887 % 1 * len(points))]
    middle = np.empty(3)
    squares = np.zeros(sample.shape[1])
    for axis in range(3):
        middle[axis] = np.sort(sample[axis])[127]
        for i in range(len(squares)):
            squares[i] += (sample[axis, i] - middle[axis]) ** 2
    return middle, math.sqrt(np.sort(squares)[127])


@kernel
def every_nth(points: Floats, stride: int, middle: Floats, units_per_mm: float) -> Floats:
    sample = np.empty((len(points) // stride, 3), np.float32)
    for i in range(len(sample)):
        # An uneven step, or a range image would lose whole columns.
        chosen = i * stride + (((i * 40503) & 0xFFFF) * stride >> 16)
        for axis in range(3):
            sample[i, axis] = min(max((points[chosen, axis] - middle[axis]) / units_per_mm, -1e6), 1e6)
    return sample


@kernel
def _on_triangles(vertices: Floats, triangles: Ints) -> Floats:
    """Points spread evenly by area, however coarse or fine the triangles are."""
    areas = np.empty(len(triangles))
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        areas[t] = (
            math.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2) / 2
        )
    area_per_point = max(_MESH_SPACING**2, areas.sum() / _MOST_MESH_POINTS)
    points = np.empty((int(areas.sum() / area_per_point), 3), np.float32)
    count, covered = 0, 0.0
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        covered += areas[t] / area_per_point
        while count < min(covered, len(points)):
            u, v = count * 0.7548776662 % 1, count * 0.5698402910 % 1  # an even sequence in the unit square
            if u + v > 1:
                u, v = 1 - u, 1 - v
            for axis in range(3):
                points[count, axis] = a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis])
            count += 1
    return points[:count]


@kernel
def _in_view(pixels: Floats, triangles: Ints, rows: int, columns: int) -> tuple[Bools, float]:
    """The triangles that may show and are not in front of the face, and about how many pixels they cost."""
    in_view, work = np.zeros(len(triangles), np.bool_), 0.0
    for t in range(len(triangles)):
        a, b, c = pixels[triangles[t, 0]], pixels[triangles[t, 1]], pixels[triangles[t, 2]]
        width = min(max(a[0], b[0], c[0]), columns) - max(min(a[0], b[0], c[0]), 0)
        height = min(max(a[1], b[1], c[1]), rows) - max(min(a[1], b[1], c[1]), 0)
        if width >= 0 and height >= 0 and min(a[2], b[2], c[2]) < _FRONT:
            area = abs((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])) / 2
            in_view[t] = True
            work += height + min(width * height, area)
    return in_view, work


@kernel
def _near_face(points: Floats, face_from_file: Floats) -> Floats:
    flat, kept, count = points.ravel(), np.empty((len(points), 3), np.float32), 0
    for i in range(len(points)):
        x, y, z = move(point_at(flat, i), face_from_file)
        if _BACK < z < _FRONT and (abs(x) / _HALF_WIDTH) ** 3 + (abs(y - _MIDDLE_Y) / _HALF_HEIGHT) ** 3 < 1:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            count += 1
    return kept[:count]
