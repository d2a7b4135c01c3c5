"""Faces made of random numbers: thousands a second, and never mistaken for one another.

They let tests of storage stand apart from how well registration and matching work. Their points
are no face, so they cannot be rebuilt.
"""

import functools

import numpy as np

from facet3d.matching import Model, as_method, calibrate
from facet3d.registration import Face, grid

_WAVES = 12
_DOWN = np.cos(np.pi * np.outer(np.linspace(0, 1, grid.ROWS), np.arange(_WAVES)))
_ACROSS = np.cos(np.pi * np.outer(np.arange(_WAVES), np.linspace(0, 1, grid.COLUMNS)))


def invented_face(person, session=0, quality=0.9):
    own = np.random.default_rng([person, 0]).normal(size=(_WAVES, _WAVES))
    today = np.random.default_rng([person, session + 1])
    return Face(
        points=today.uniform(-60, 60, (today.integers(20, 900), 3)).astype(np.float32),
        depth=(_DOWN @ (own + today.normal(0, 0.1, own.shape)) @ _ACROSS).astype(np.float32),
        observed=grid.CROP,
        rotation=np.eye(3),
        origin=np.zeros(3),
        nose_tip=np.zeros(3),
        units_per_mm=1.0,
        quality=quality,
    )


@functools.cache
def invented_model(method="depth-dct"):
    people = np.repeat(np.arange(10**6, 10**6 + 200), 3).tolist()
    faces = [invented_face(person, session % 3) for session, person in enumerate(people)]
    matcher = as_method(method).fit(faces[:300], people[:300])
    # One person scores over 60. The margin keeps strangers near 0, however many a test compares.
    templates = matcher.encode(faces[300:])
    calibration = calibrate(matcher, templates, people[300:], source="simulation", margin=1e8)
    return Model(method, matcher, calibration)
