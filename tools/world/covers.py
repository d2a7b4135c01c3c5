"""What hides part of a face: a mask, a hand, sunglasses, a thick beard.

Each function draws one make, and returns how to put it on. People who share a make look alike in it.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Bools, Floats
from facet3d.facemodel.fields import field, log_uniform, ramp
from facet3d.facemodel.props import Surface

# Takes a head whose nose tip is at the origin.
Cover = Callable[[Generator, Surface], Surface]


def mask(make: Generator) -> Cover:
    """From cloth that hangs from the nose to a stiff cup that stands before the mouth."""
    stiffness = make.random() * (make.random() < 0.5)
    apex, forward = -28 * stiffness, make.uniform(1, 5) + 14 * stiffness
    across, down, nose_slope = make.uniform(0.008, 0.019), make.uniform(0.001, 0.006), make.uniform(0.4, 0.8)
    top, half_width, bottom = make.uniform(10, 28), make.uniform(55, 78), make.uniform(-110, -85)
    pleats, pleat_pitch, sag = (
        make.uniform(0, 2) * (1 - stiffness),
        make.uniform(2, 5),
        make.uniform(0, 0.004),
    )

    def wear(rng: Generator, head: Surface) -> Surface:
        x, y, z = _shifted(rng, head, 2)
        fall = np.where(y > apex, nose_slope * (y - apex), down * (y - apex) ** 2)
        cloth = forward - across * x**2 - fall + pleats * np.sin(y / pleat_pitch + rng.normal())
        cloth += field(rng, head.vertices, 45)[:, 0] * rng.uniform(0, 1.5) * (1 - stiffness)
        return _behind(
            head, (y < top - sag * x**2) & (y > bottom) & (np.abs(x) < half_width), np.maximum(cloth, z + 1)
        )

    return wear


def hand(make: Generator) -> Cover:
    """Flat, with the fingers side by side, mostly over the mouth."""
    over_mouth = make.random() < 0.6
    centre = make.normal([0, -52], [10, 8]) if over_mouth else make.uniform([-60, -60], [60, 80])
    turn, half_length, half_width = (
        make.normal(0, 0.3 if over_mouth else 2),
        make.uniform(45, 80),
        make.uniform(25, 42),
    )
    curve, finger_depth, gap = make.uniform(0.002, 0.011), make.uniform(0.5, 3), make.uniform(4, 22)

    def wear(rng: Generator, head: Surface) -> Surface:
        x, y, z = _shifted(rng, head, 3)
        along = (x - centre[0]) * np.cos(turn) + (y - centre[1]) * np.sin(turn)
        side = (y - centre[1]) * np.cos(turn) - (x - centre[0]) * np.sin(turn)
        under = (np.abs(along) < half_length) & (np.abs(side) < half_width)
        back = finger_depth * np.abs(np.sin(side / 6)) - curve * x**2
        touching = np.quantile((z - back)[under], 0.9) if under.any() else 0
        return _behind(head, under, back + touching + gap)

    return wear


def sunglasses(make: Generator) -> Cover:
    middle, radii = make.uniform([30, 28], [36, 44]), make.uniform([24, 15], [33, 27])
    squareness, wrap, forward = make.uniform(2, 4), make.uniform(0.001, 0.007), make.uniform(-20, -6)
    darkness = make.choice([0, 0, 0.5, 2])

    def wear(rng: Generator, head: Surface) -> Surface:
        x, y, _ = _shifted(rng, head, 1.5)
        lens = (np.abs((np.column_stack([np.abs(x), y]) - middle) / radii) ** squareness).sum(axis=1) < 1
        return _behind(head, lens, forward + rng.normal(0, 1.5) - wrap * x**2, darkness)

    return wear


def beard(make: Generator) -> Cover:
    thickness, top, rise = log_uniform(make, 4, 18), make.uniform(-24, -8), make.uniform(0, 0.006)
    darkness, edge = make.random() ** 2 * 0.8, make.uniform(1, 14)

    def wear(rng: Generator, head: Surface) -> Surface:
        x, y, z = _shifted(rng, head, 2)
        lips = np.hypot(x / rng.uniform(20, 30), (y + 35) / rng.uniform(4, 11))
        share = ramp(top + rise * x**2 - y, edge) * ramp(lips - 1, 0.2)
        tufts = thickness * rng.uniform(0.8, 1.2) + field(rng, head.vertices, 22)[:, 0] * rng.uniform(0.5, 2)
        return _behind(head, share > 0, z + share * tufts, darkness)

    return wear


def _shifted(rng: Generator, head: Surface, slip: float) -> Floats:
    """x, y and z, as if the cover sat a little differently each time."""
    return np.asarray(head.vertices + rng.normal(0, [slip, slip, 0]).astype(np.float32)).T


def _behind(head: Surface, where: Bools, front: Floats, darkness: float = 0) -> Surface:
    vertices = head.vertices.copy()
    hidden = where & (vertices[:, 2] > -95) & (front > vertices[:, 2])
    vertices[hidden, 2] = front[hidden]
    return Surface(vertices, head.triangles, np.where(hidden, np.float32(darkness), head.darkness))
