"""What a sensor sees besides skin: hair, beards, glasses, a hand, a mask, shoulders."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Floats, Ints
from facet3d.facemodel.fields import blob, field, log_uniform, ramp
from facet3d.facemodel.model import HeadModel, triangulate
from facet3d.facemodel.people import Person


class Surface(NamedTuple):
    vertices: Floats
    triangles: Ints
    darkness: Floats  # per vertex: about the share of it that returns no measurement


class Hair(NamedTuple):
    """For each of the head model's coarse vertices."""

    shifts: Floats
    darkness: Floats


def head_with_hair(model: HeadModel, shape: Floats, hair: Hair) -> Surface:
    vertices = model.smooth((shape + hair.shifts).astype(np.float32))
    return Surface(vertices, model.triangles, model.smooth(hair.darkness))


def draw_hair(rng: Generator, person: Person) -> Hair:
    """Today's hairstyle and beard, and how dark the eyes and brows are."""
    mean = person.model.mean
    x, y, z = mean.T
    ragged = field(rng, mean, log_uniform(rng, 25, 90), 3)

    hairline = person.hairline + rng.normal(0, 8) - rng.uniform(0, 0.009) * x**2
    if rng.random() < 0.15:  # a fringe
        hairline = rng.uniform(45, 75) + rng.normal(0, 0.2) * x
    into_hair = np.maximum(y - hairline, np.where(y > -25, -100 - z, -50))
    if rng.random() < 0.15:  # long hair beside the cheeks
        into_hair = np.maximum(into_hair, np.abs(x + rng.normal(0, 8)) - rng.uniform(45, 68))
    hair = ramp(into_hair + ragged[:, 0] * rng.uniform(2, 9), rng.uniform(3, 14))
    lift = hair * np.abs(log_uniform(rng, 2, 28) + ragged[:, 1] * rng.uniform(0.5, 3.5))
    darkness = hair * rng.uniform(0, 1.2)

    if person.bearded and rng.random() < 0.8:
        top = rng.uniform(-50, -12) + rng.uniform(0, 0.007) * x**2
        beard = ramp(top - y + 4 * ragged[:, 2], 10) * ramp(z + 100, 20) * (1 - blob(mean, (0, -36), (26, 9)))
        lift += beard * log_uniform(rng, 0.3, 10) * np.abs(1 + 0.3 * ragged[:, 1])
        darkness += beard * rng.uniform(0, 1)
    darkness += blob(mean, (31, 44), (14, 7)) * rng.uniform(0, 1.4)  # eyes
    darkness += blob(mean, (32, 61), (24, 5)) * rng.uniform(-0.3, 1.1)  # brows

    outward = mean - np.array([0, 30, -110], np.float32)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    return Hair(outward * lift[:, None], darkness.astype(np.float32))


def glasses(rng: Generator, model: HeadModel, shape: Floats) -> list[Surface]:
    """Rims and a bridge, and sometimes lenses that hide the eyes or return nothing."""
    eyes = shape[model.eyeballs].mean(1)
    width, height, rim = rng.uniform(21, 29), rng.uniform(12, 23), rng.uniform(0.05, 0.25)
    forward = np.array([0, rng.uniform(-8, 3), rng.uniform(22, 36)])
    squareness, wrap, darkness = rng.uniform(0.55, 1), rng.uniform(0, 0.003), rng.uniform(-0.5, 1)
    lens_darkness = rng.choice([0.0, 0.7, 2.0]) if rng.random() < 0.3 else None
    angle = np.linspace(0, 2 * np.pi, 33)
    outline = np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1)
    outline = np.sign(outline) * np.abs(outline) ** squareness * [width, height, 0]

    sheets = [(eye + outline * [[[1]], [[1 + rim]]], darkness) for eye in eyes]
    if lens_darkness is not None:
        sheets += [(eye + outline * [[[0]], [[1]]], lens_darkness) for eye in eyes]
    bridge = eyes + np.outer(np.sign(eyes[:, 0] - eyes[:, 0].mean()), [-width, 0, 0])
    sheets.append((bridge + np.array([[[0, 3, 0]], [[0, 3 + rim * 20, 0]]]), darkness))
    return [_sheet(nodes + forward - wrap * nodes[..., :1] ** 2 * [0, 0, 1], dark) for nodes, dark in sheets]


def hand(rng: Generator) -> Surface:
    """A hand, a cup or a scarf before one edge of the face."""
    direction = rng.uniform(0, 2 * np.pi)
    centre = np.array([68 * np.cos(direction), 78 * np.sin(direction), rng.uniform(-20, 25)])
    return lump(rng, centre, rng.uniform([15, 15, 8], [48, 48, 20]), rng.uniform(0, 3))


def face_mask(rng: Generator) -> Surface:
    """Over the nose, the mouth and the chin."""
    return lump(rng, np.array([0, -30, -54]), np.array([74, 66, 68]), 1)


def photo(rng: Generator) -> Surface:
    """A page of A4, bent about its long axis, before the face."""
    x, y = np.meshgrid(np.linspace(-105, 105, 22), [-140, 157])
    return _sheet(np.stack([x, y, 60 - x**2 / rng.uniform(180, 600)], -1), 0)


def lump(rng: Generator, centre: Floats, radii: Floats, creases: float) -> Surface:
    around, along = np.meshgrid(np.linspace(0, 2 * np.pi, 41), np.linspace(0, np.pi, 25))
    ball = np.stack([np.sin(along) * np.cos(around), np.cos(along), np.sin(along) * np.sin(around)], -1)
    return _sheet(ball * radii + centre, 0, rng, creases)


def shoulders(rng: Generator) -> Surface:
    """The front of a clothed chest, below an upright head."""
    across, down = np.meshgrid(np.linspace(-1, 1, 41), np.linspace(0, 1, 25) ** 2)
    half_width = 58 + rng.uniform(130, 190) * ramp(down, 0.22) ** 0.7
    front = -75 + rng.uniform(15, 70) * ramp(down, 0.4)
    z = -150 + (front + 150) * np.sqrt(1 - across**2)
    return _sheet(np.stack([half_width * across, -100 - 380 * down, z], -1), 0, rng, rng.uniform(1, 6))


def _sheet(nodes: Floats, darkness: float, rng: Generator | None = None, creases: float = 0) -> Surface:
    """A surface through a (rows, columns, 3) lattice."""
    index = np.arange(nodes.size // 3).reshape(nodes.shape[:2])
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], -1).reshape(-1, 4)
    vertices = nodes.reshape(-1, 3)
    if rng is not None:
        vertices = vertices + field(rng, vertices, 75, 3) * creases
    return Surface(
        vertices.astype(np.float32), triangulate(quads), np.full(len(vertices), darkness, np.float32)
    )
