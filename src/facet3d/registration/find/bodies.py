"""Find the people in a sensor's view by their bulk, so that one who shows no face is noticed too."""

from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import inline_kernel, kernel
from facet3d.registration.align.icp import moved
from facet3d.registration.face import Placement
from facet3d.registration.points import within
from facet3d.registration.sampling import every_nth
from facet3d.scans import Scan

CELL = 0.025  # of a range image, in radians at its middle
CELLS = 104  # across and down, which is a view of 105 degrees

_STEP, DEPTH = 70.0, 250.0  # mm within one body: between neighbouring cells, and from front to back
_LEAST_AREA, _LEAST_WIDTH = 14_000.0, 105.0  # a child's head has more, and a hand less
_LOOMING = 300.0  # mm. Of anything nearer only a part is in view, so it is measured as if it stood here.
_LEAST_THICKNESS, _SHEET = 40.0, 420.0  # What is flat is furniture, unless it is small enough to hold up.

_NORMALS, _SAME_PLANE, _OFF_PLANE = 64, 0.97, 0.22  # how many are sampled, a cosine, and a share of them

_HEAD_MIDDLE = np.array([0, 20, -75])
_OWN_REACH, _SHOULDERS = 200.0, -150.0  # mm from the middle of a head: around it, and below it
_LOWEST, _WIDEST = -350.0, 600.0  # mm below a face and beside its line of sight, for a body to be in the way
_SENSOR_DISTANCES, _SAMPLE = (250.0, 4000.0), 24_000


class Body(NamedTuple):
    cells: Ints  # flat indices into the range image, nearest first
    points: Floats
    distance: float  # mm, of its nearest part

    @property
    def front(self) -> Floats:
        """The middle of its nearest part."""
        return np.asarray(self.points[: len(self.points) // 8 + 1].mean(axis=0))


@kernel
def range_image(points: Floats, reach: float) -> Floats:
    """(cells, 4) the nearest point in each direction, and its distance. That is `reach` where none is."""
    image = np.zeros((CELLS * CELLS, 4), np.float32)
    image[:, 3] = reach
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if 0 < z < reach:
            row, column = y / z / CELL + CELLS / 2, x / z / CELL + CELLS / 2
            if 1 <= row < CELLS - 1 and 1 <= column < CELLS - 1:
                cell, distance = int(row) * CELLS + int(column), (x * x + y * y + z * z) ** 0.5
                if distance < image[cell, 3]:
                    image[cell, 0], image[cell, 1], image[cell, 2], image[cell, 3] = x, y, z, distance
    return image


def bodies_in(image: Floats, within: float) -> list[Body]:
    """Whatever has the size and roundness of a head or a trunk and begins `within` mm, nearest first."""
    seen = np.flatnonzero(image[:, 2])
    seen = seen[np.argsort(image[seen, 3])]
    labels, areas, covariances = _pieces(image, seen, within)
    bodies = []
    for label in np.flatnonzero(areas >= _LEAST_AREA):
        thickness, width, length = _extents(covariances[label])
        is_flat = thickness < _LEAST_THICKNESS
        if width > _LEAST_WIDTH and (not is_flat or length < _SHEET):
            cells = seen[labels == label]
            if is_flat or not _is_a_corner(image, cells):
                bodies.append(Body(cells, image[cells, :3], float(image[cells[len(cells) // 50], 3])))
    return sorted(bodies, key=lambda body: body.distance)


def in_the_way(body: Body, rotation: Floats, nose: Floats) -> bool:
    """Whether this is somebody else, who is nearer than the face with this pose."""
    distance, points = float(np.linalg.norm(nose)), body.points
    if body.distance >= distance:
        return False
    from_head = points - (nose + _HEAD_MIDDLE @ rotation)
    heights, is_apart = from_head @ rotation[1], (from_head**2).sum(axis=1) > _OWN_REACH**2
    if is_apart.all():
        beside = np.linalg.norm(np.cross(points, nose / distance), axis=1)
        return bool(((heights > _LOWEST) & (beside < _WIDEST)).any())
    # It is their own chest or arm, unless it bears a head of its own, as when they look over a shoulder.
    head = points[is_apart & (heights > _SHOULDERS)]
    if _area(head) < _LEAST_AREA or np.linalg.norm(head[len(head) // 50]) >= distance:
        return False
    return bool(_extents(np.cov(head.T))[1] > _LEAST_WIDTH)


def _area(points: Floats) -> float:
    return float(((points[:, 2] * CELL) ** 2).sum())


def _extents(covariance: Floats) -> Floats:
    """Least first. An even strip is the root of 12 times as wide as its standard deviation."""
    return np.asarray(np.abs(12 * np.linalg.eigvalsh(covariance)) ** 0.5)


def _is_a_corner(image: Floats, cells: Ints) -> bool:
    """Whether two planes make up nearly all of it, as of a post, a door's frame or a cupboard."""
    cells = cells[:: len(cells) // _NORMALS + 1, None]
    beside = image[cells + np.array([1, -1, CELLS, -CELLS])]
    beside = beside[(np.abs(beside[..., 3] - image[cells, 3]) < _STEP).all(axis=1), :, :3]
    normals = np.cross(beside[:, 0] - beside[:, 1], beside[:, 2] - beside[:, 3])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    alike = normals @ normals.T > _SAME_PLANE
    for _ in range(2):
        if len(alike):
            others = ~alike[alike.sum(axis=1).argmax()]
            alike = alike[others][:, others]
    return len(alike) < _OFF_PLANE * len(normals)


def is_behind_somebody(scan: Scan, face: Placement) -> bool:
    """As seen from the file's origin, if the face looks that way as it does at a sensor."""
    distance = float(np.linalg.norm(face.origin)) / face.units_per_mm
    ahead = face.origin / max(distance * face.units_per_mm, 1e-30)
    if not (_SENSOR_DISTANCES[0] < distance < _SENSOR_DISTANCES[1] and face.rotation[2] @ ahead < 0):
        return False
    sample = every_nth(scan.points, len(scan.points) // _SAMPLE + 1, np.zeros(3), face.units_per_mm)
    if not len(within(sample, np.zeros(3, np.float32), distance - _STEP)):
        return False
    axes = np.linalg.svd(ahead[None])[2][::-1]  # three at right angles, the last along the line of sight
    axes *= np.sign(axes[2] @ ahead)
    image = range_image(moved(sample, np.column_stack([axes, np.zeros(3)])), distance + DEPTH)
    rotation, nose = face.rotation @ axes.T, np.array([0, 0, distance])
    return any(in_the_way(body, rotation, nose) for body in bodies_in(image, distance))


@kernel
def _pieces(image: Floats, seen: Ints, within: float) -> tuple[Ints, Floats, Floats]:
    """Grow a piece from each nearest cell that is left. Returns the cells' pieces, areas and covariances."""
    pieces, queue = np.full(len(image), -1), np.empty(len(seen), np.int64)
    areas, covariances, count = np.zeros(len(seen)), np.empty((len(seen), 3, 3)), 0
    for seed in seen:
        if pieces[seed] >= 0 or image[seed, 3] >= within:
            continue
        pieces[seed], queue[0], done, size = count, seed, 0, 1
        while done < size:
            cell, done = queue[done], done + 1
            areas[count] += (max(image[cell, 2], _LOOMING) * CELL) ** 2
            for other in (cell - 1, cell + 1, cell - CELLS, cell + CELLS):
                distance = image[other, 3]
                is_joined = abs(distance - image[cell, 3]) < _STEP and distance < image[seed, 3] + DEPTH
                if is_joined and pieces[other] < 0 < image[other, 2]:
                    pieces[other], queue[size], size = count, other, size + 1
        _covariance(image, queue[:size], covariances[count])
        count += 1
    return pieces[seen], areas[:count], covariances[:count]


@inline_kernel
def _covariance(image: Floats, cells: Ints, out: Floats) -> None:
    gain = max(_LOOMING / image[cells[0], 2], 1)
    for a, b in np.ndindex(3, 3):
        sum_a = sum_b = products = 0.0
        for cell in cells:
            u, v = gain * image[cell, a], gain * image[cell, b]
            sum_a, sum_b, products = sum_a + u, sum_b + v, products + u * v
        out[a, b] = (products - sum_a * sum_b / len(cells)) / len(cells)
