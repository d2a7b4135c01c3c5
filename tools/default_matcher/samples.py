"""Registered faces of simulated families, under far more varied conditions than real ones."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facet3d.arrays import Bools, Floats
from facet3d.facemodel.fields import facial_field
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import Person, draw_differences, draw_person
from facet3d.facemodel.sensors import Sensor, random_sensor
from facet3d.facemodel.simulator import random_expression, scan_person
from facet3d.registration import Face, reference_face
from facet3d.registration.finishing import cropped, finish
from facet3d.registration.placement import Placement

# A family stands in for a narrow population, and for the look-alikes that a large gallery holds.
RELATIVES, SCANS = 32, 3

# How much relatives differ in each kind of `draw_differences`, where strangers differ by 1.
# Look-alikes share the bold traits, and differ in the subtle ones as much as anyone does.
DIFFERENCES = np.array([0.45, 0.75, 1.2, 0.45, 0.6, 0.55, 0.65, 0.85, 1.0])


def random_face(rng: Generator, person: Person, sensor: Sensor | None = None) -> Face:
    """One scan, registered from about the true pose. Hair and glasses are new, so they tell nothing."""
    while True:
        habits = replace(
            person,
            hairline=rng.uniform(60, 125),
            bearded=rng.random() < 0.15,
            has_glasses=rng.random() < 0.25,
        )
        simulated = scan_person(
            rng, habits, sensor or random_sensor(rng), random_expression(rng, 0.4), rng.random() < 0.06
        )
        if np.count_nonzero(simulated.depth) < 300:
            continue
        wobble = Rotation.from_rotvec(rng.normal(0, 0.03, 3)).as_matrix()
        rough = Placement(wobble @ simulated.rotation, simulated.nose_tip + rng.normal(0, 1.5, 3), 1.0)
        points = cropped(simulated.scan, rough)
        if rng.random() < 0.1:  # cut off by the frame's edge
            direction = rng.uniform(0, 2 * np.pi)
            points = points[points[:, :2] @ [np.cos(direction), np.sin(direction)] < rng.uniform(10, 60)]
        face = finish(points, rough, reference_face())
        if face.quality > 0.15:
            return face


def relatives(rng: Generator) -> list[Person]:
    """Each family differs in its own kinds of ways and parts of the face, so the network needs them all."""
    mean, first = head_model().mean, draw_person(rng)
    ancestor = mean + (first.shape - mean) * rng.uniform(0.5, 1.25)
    differences = np.array([draw_differences(rng) for _ in range(RELATIVES)])
    kinds = DIFFERENCES * rng.uniform(0.4, 1.4, len(DIFFERENCES))
    parts = np.exp(0.4 * np.tanh(facial_field(rng, mean, 130, 0)[:, 2:]))
    shapes = ancestor + np.tensordot(differences, kinds, (1, 0)) * parts
    return [replace(first, shape=shape.astype(np.float32)) for shape in shapes]


def family(seed: tuple[int, ...]) -> tuple[Floats, Bools]:
    """Heights over the mean face, and where they were observed: (RELATIVES, SCANS, rows, columns)."""
    rng = np.random.default_rng(seed)
    people = relatives(rng)
    faces = [[random_face(rng, person) for _ in range(SCANS)] for person in people]
    heights = np.array([[face.depth for face in own] for own in faces]) - reference_face().depth
    return heights.astype(np.float16), np.array([[face.observed for face in own] for own in faces])
