"""Train the critic that tells faces from clutter, and store it in the reference face.

    python tools/build_reference.py
    python tools/train_critic.py

Its examples are the poses that the search really arrives at, on simulated heads and simulated clutter.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from sklearn.neural_network import MLPClassifier

from facet3d import tensorfile
from facet3d.arrays import Bools, Floats
from facet3d.facemodel import props
from facet3d.facemodel.expressions import draw_expression
from facet3d.facemodel.fields import log_uniform
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import Person, draw_person
from facet3d.facemodel.sensors import capture, random_sensor
from facet3d.facemodel.simulator import random_expression, scan_person
from facet3d.parallel import ordered_map
from facet3d.registration.reference import REFERENCE_FILE, reference_face
from facet3d.registration.sampling import spread_over
from facet3d.registration.search import QUICK, THOROUGH, Effort, find_faces
from facet3d.scans import Camera, Scan

SEED, SCENES, HIDDEN_UNITS = 0, 13_000, 48


def points_of(depth: Floats, camera: Camera) -> Floats:
    return Scan.from_depth(depth / 1000, camera).points if depth.any() else np.empty((0, 3), np.float32)


def sensed_head(rng: Generator, person: Person, expression: str) -> Floats:
    sensor = random_sensor(rng)
    if rng.random() < 0.5:  # a wider view, with the neck and chest
        sensor = replace(sensor, rows=int(sensor.rows * 2.2), columns=int(sensor.columns * 1.8))
    simulated = scan_person(rng, person, sensor, expression, hand=rng.random() < 0.1)
    return (points_of(simulated.depth, simulated.camera) - simulated.nose_tip) @ simulated.rotation.T


def meshed_head(rng: Generator, person: Person, expression: str) -> Floats:
    """All round, and with the insides of the eyes and mouth, as modelled and retouched meshes have them."""
    head = props.head_with_hair(rng, person, person.shape + draw_expression(rng, expression))
    return spread_over(
        Scan(head.vertices, head.triangles), head.vertices[head_model().nose_tip].astype(float), 1.0
    )


def head_examples(rng: Generator, effort: Effort) -> tuple[Floats, Bools]:
    """The right pose is a face. Any other is not, nor is a head that is read in a wrong unit."""
    person, expression = draw_person(rng, rng.uniform(0.6, 1)), random_expression(rng, 0.4)
    cloud = (meshed_head if rng.random() < 0.12 else sensed_head)(rng, person, expression)
    if rng.random() < 0.2:
        direction = rng.uniform(0, 2 * np.pi)
        cloud = cloud[cloud[:, :2] @ [np.cos(direction), np.sin(direction)] < rng.uniform(5, 60)]
    size = 1 if rng.random() < 0.85 else rng.choice([rng.uniform(0.35, 0.6), rng.uniform(1.6, 3)])
    turn = Rotation.random(rng=rng).as_matrix()
    poses, _, clues = find_faces((cloud @ turn.T * size).astype(np.float32), reference_face(), effort, np.inf)

    angle = np.degrees(
        np.arccos(np.clip((np.trace(poses[:, :, :3] @ turn, axis1=1, axis2=2) - 1) / 2, -1, 1))
    )
    error = np.maximum(angle, np.linalg.norm(poses[:, :, 3], axis=1)) if size == 1 else angle + np.inf
    clear = (error < 14) | (error > 20)
    return clues[clear], error[clear] < 14


def clutter_examples(rng: Generator, effort: Effort) -> tuple[Floats, Bools]:
    """A heap of lumps, smooth or crumpled, the largest between the size of a head and of a chest."""
    sensor, roughness = random_sensor(rng), log_uniform(rng, 0.5, 10)
    big = rng.uniform(55, 120, 3) * rng.choice([1, 1.8])
    lumps = [props.lump(rng, np.array([0, 0, sensor.distance + big[2]]), big, roughness)]
    for _ in range(rng.integers(8) * rng.integers(2)):
        centre = np.array([0, 0, sensor.distance + 15]) + rng.normal(0, [35, 35, 10])
        lumps.append(props.lump(rng, centre, rng.uniform(8, 45, 3), roughness / 2))
    cloud = points_of(capture(rng, sensor, lumps), sensor.camera)
    clues = find_faces(cloud, reference_face(), effort, np.inf)[2]
    return clues, np.zeros(len(clues), bool)


def examples(scene: int) -> tuple[Floats, Bools]:
    rng = np.random.default_rng([SEED, scene])
    return (head_examples if scene % 3 else clutter_examples)(rng, THOROUGH if rng.random() < 0.4 else QUICK)


def main() -> None:
    clues, is_face = map(np.concatenate, zip(*ordered_map(examples, range(SCENES)), strict=True))
    network = MLPClassifier(
        HIDDEN_UNITS, alpha=0.02, batch_size=512, max_iter=60, learning_rate_init=0.003, random_state=SEED
    )
    network.fit(clues, is_face)
    (hidden, answer), (hidden_bias, answer_bias) = network.coefs_, network.intercepts_
    always_on = np.r_[np.zeros(clues.shape[1]), 1, answer_bias]
    critic = np.vstack([np.c_[hidden.T, hidden_bias, answer], always_on])
    reference = reference_face()._replace(critic=np.ascontiguousarray(critic, np.float32))
    REFERENCE_FILE.write_bytes(tensorfile.pack(reference._asdict(), {"kind": "reference face"}))
    print(f"{1 - network.score(clues, is_face):.2%} of {len(clues):,} poses are misjudged")


if __name__ == "__main__":
    main()
