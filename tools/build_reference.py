"""Derive the reference face for registration from the project's own simulated people.

python -m tools.build_reference
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from facet3d import tensorfile
from facet3d.arrays import Bools, Floats, Ints
from facet3d.facemodel.expressions import draw_drift, draw_expression
from facet3d.facemodel.fields import blob, ramp
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import draw_person
from facet3d.facemodel.simulator import random_expression
from facet3d.raster import rasterise
from facet3d.registration import grid
from facet3d.registration.find.classifier import FEATURES
from facet3d.registration.reference import REFERENCE_FILE, Reference

SEED, PEOPLE, MODES = 0, 1500, 26
PLANE_SPACING, CELL, REACH = 2.5, 2.0, 18.0  # mm
CORNER, CELLS = np.array([-84, -92, -104]), (84, 96, 62)
TRIANGLES = head_model().triangles


def vertex_normals(vertices: Floats) -> Floats:
    a, b, c = vertices[TRIANGLES.T]
    facing = np.cross(b - a, c - a)
    sums = np.stack([np.bincount(TRIANGLES.ravel(), axis.repeat(3), len(vertices)) for axis in facing.T], -1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def outer_triangles(vertices: Floats) -> Ints:
    """Those that can be seen from before the face, unlike the insides of the mouth and eyes."""
    seen = []
    for angles in ((0, 0), (35, 0), (-35, 0), (0, 20), (0, -20)):
        turned = Rotation.from_euler("yx", angles, degrees=True).apply(vertices)
        seen.append(rasterise((turned * 3 + 450).astype(np.float32), TRIANGLES, 900, 900)[1])
    return np.asarray(TRIANGLES[np.unique(seen)[1:]])


def even_planes(vertices: Floats, triangles: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Evenly spaced points on the front of the head, with their normals."""
    mix = rng.dirichlet([1, 1, 1], (len(triangles), 40))
    points, normals = (
        (mix @ values[triangles]).reshape(-1, 3) for values in (vertices, vertex_normals(vertices))
    )
    front = points[:, 2] > -115
    points, normals = points[front], normals[front]
    offsets = np.linalg.norm(points / PLANE_SPACING % 1 - 0.5, axis=1)
    order = np.argsort(offsets)
    chosen = order[np.unique(points[order] // PLANE_SPACING, axis=0, return_index=True)[1]]
    chosen = chosen[offsets[chosen] < 0.62]
    return points[chosen], normals[chosen] / np.linalg.norm(normals[chosen], axis=1, keepdims=True)


def on_face(points: Floats) -> Bools:
    x, y, z = points.T
    within = np.abs(x / 67) ** 2.6 + np.abs((y - grid.Y.mean()) / 83) ** 2.6 <= 1
    return np.asarray(within & (z > -82) & (z > -45 - (y + 80) * 1.2))


def heights(head: Floats, outer: Ints, points: Floats, normals: Floats) -> Floats:
    """How far a head's surface stands off each plane."""
    surface, facing = head[outer], vertex_normals(head)[outer]
    nearest = KDTree(surface).query(points)[1]
    gap = ((surface[nearest] - points) * facing[nearest]).sum(1)
    return np.asarray(np.clip(gap / np.maximum((facing[nearest] * normals).sum(1), 0.7), -15, 15))


def depth_image(head: Floats) -> Floats:
    x, y, z = head.T
    pixels = np.stack([(x - grid.LEFT) / grid.PITCH, (grid.TOP - y) / grid.PITCH, z], -1, dtype=np.float32)
    return np.maximum(rasterise(pixels, TRIANGLES, grid.ROWS, grid.COLUMNS)[0], -90)


def sample_faces(
    rng: np.random.Generator, outer: Ints, points: Floats, normals: Floats
) -> tuple[Floats, Floats]:
    """Heights and depth images of many faces. A person's pose is that of their stable, neutral face."""
    model = head_model()
    stable = 0.1 + blob(points, (0, 30), (50, 50))
    motion = np.linalg.pinv(np.c_[np.cross(points, normals), normals] * stable[:, None]) * stable
    all_heights, depths = [], []
    for _ in range(PEOPLE):
        shape = draw_person(rng, model).shape
        for _ in range(2):
            step = -motion @ heights(model.smooth(shape), outer, points, normals)
            shape = Rotation.from_rotvec(step[:3]).apply(shape) + step[3:]
        head = model.smooth(
            shape + draw_expression(rng, model, random_expression(rng, 0.5)) + draw_drift(rng, model)
        )
        all_heights.append(heights(head, outer, points, normals))
        depths.append(depth_image(head))
    return np.array(all_heights), np.array(depths)


def continued(image: Floats) -> Floats:
    """Carry the crop's edge outwards, so that the corners hold no neck or hair."""
    rows, columns = ndimage.distance_transform_edt(~grid.CROP, return_distances=False, return_indices=True)
    return np.where(grid.CROP, image, ndimage.gaussian_filter(image[rows, columns], 1.5))


def main() -> None:
    rng = np.random.default_rng(SEED)
    mean = head_model().smooth(head_model().mean)
    triangles = outer_triangles(mean)
    surround, surround_normals = even_planes(mean, triangles, rng)
    inside = on_face(surround)
    points, normals = surround[inside], surround_normals[inside]

    samples, depths = sample_faces(rng, np.unique(triangles), points, normals)
    centred = samples - samples.mean(0)
    scores = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :MODES] * np.sqrt(PEOPLE)
    modes = centred.T @ scores / PEOPLE
    # Hair may lie on the forehead and a beard around the mouth, so neither is trusted much.
    height = points[:, 1] + 0.004 * points[:, 0] ** 2
    hair = np.hypot(4 * ramp(height - 50, 25), 20 * ramp(height - 58, 12)) + 1.5 * blob(
        points, (20, -50), (45, 32)
    )
    spreads = np.hypot(np.c_[centred.std(0), (centred - scores @ modes.T).std(0)], hair[:, None])

    # Cells nearest to the head beyond the face belong to no plane, or ICP would pull on the rim.
    cells = CORNER + (np.moveaxis(np.indices(CELLS), 0, -1) + 0.5) * CELL
    nearest = KDTree(surround).query(cells, distance_upper_bound=REACH)[1]
    plane_number = np.append(np.where(inside, np.cumsum(inside) - 1, -1), -1)

    # A look into an open mouth or past a jaw would otherwise dent the mean.
    typical = np.median(depths, axis=0)
    depths = np.where(depths < typical - 14, typical, depths)
    mean_depth = depths.mean(0)
    reference = Reference(
        planes=np.c_[points + normals * samples.mean(0)[:, None], normals, spreads].astype(np.float32),
        modes=modes.astype(np.float32),
        nearest=plane_number[nearest].astype(np.int16),
        lattice=np.array([*CORNER, CELL], np.float32),
        depth=continued(mean_depth).astype(np.float32),
        depth_modes=np.array(
            [*map(continued, np.tensordot(scores.T, depths - mean_depth, 1) / PEOPLE)], np.float32
        ),
        critic=np.zeros((1, FEATURES + 2), np.float32),  # train_critic.py comes next
    )
    REFERENCE_FILE.write_bytes(tensorfile.pack(reference._asdict(), {"kind": "reference face"}))


if __name__ == "__main__":
    main()
