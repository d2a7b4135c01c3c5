"""Train the critic, which ranks the search's poses, and the verifier, which judges the best in detail.

    python -m tools.train_critic ICT_CHECKOUT

Their examples are the poses that the search really arrives at, on simulated heads and simulated clutter.
"""

import argparse
import functools
import itertools
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from sklearn.neural_network import MLPClassifier

from facet3d import tensorfile
from facet3d.arrays import Bools, Floats, Ints
from facet3d.facemodel import props
from facet3d.facemodel.fields import field, log_uniform
from facet3d.facemodel.sensors import capture, random_sensor
from facet3d.facemodel.simulator import CAMERA_FROM_UPRIGHT
from facet3d.parallel import ordered_map
from facet3d.registration.align.surface import aligned, cropped
from facet3d.registration.face import IN_FACE_AXES
from facet3d.registration.find.search import ANYWHERE, QUICK, THOROUGH, find_faces
from facet3d.registration.find.verifier import VERDICTS, VERIFIER_FILE, Verdict, features_of
from facet3d.registration.reference import REFERENCE_FILE, Reference, reference_face
from facet3d.registration.sampling import spread_over
from facet3d.scans import Scan
from tools.world import covers
from tools.world.rigs import random_rig
from tools.world.sites import Site, World

SEED, CRITIC_SCENES, VERIFIER_SCENES = 2, 22_000, 9000
_COVERS = {covers.mask: 0.11, covers.hand: 0.13, covers.sunglasses: 0.1, covers.beard: 0.1}  # shares of heads


class Scene(NamedTuple):
    cloud: Floats
    turn: Floats | None = None  # from face axes to the cloud's, if it holds a head of the right size
    covered: bool = False
    hidden: bool = False  # by a cover that can be taken off, which is to be refused

    def errors(self, poses: Floats) -> Floats:
        """Of each pose: up to 1 where it is the face's, and from 1.4 where it is surely not."""
        if self.turn is None:
            return np.full(len(poses), np.inf)
        angles = (
            np.degrees(Rotation.from_matrix(poses[:, :, :3] @ self.turn).magnitude()) if len(poses) else []
        )
        # A hidden face need only be found, and its cover pulls the pose.
        reach = 22 if self.hidden else 16
        return np.asarray(np.maximum(angles, np.linalg.norm(poses[:, :, 3], axis=1)) / reach)

    def verdict(self, error: float, best: bool) -> Verdict | None:
        """On a pose with that error, or None where it is open to argument."""
        if error < 1:
            return "covered" if self.hidden else "face"
        if self.covered and error < 3:  # The cover has pulled the pose away.
            return "covered" if best else None
        return "clutter" if error > 1.4 else None


def sensed_head(rng: Generator, site: Site) -> Floats:
    rig = random_rig(rng)
    if rng.random() < 0.35:  # a wider view, with the neck and chest
        size = {"rows": int(rig.sensor.rows * 2.2), "columns": int(rig.sensor.columns * 1.8)}
        rig = replace(rig, sensor=replace(rig.sensor, shoulders=True, **size))  # type: ignore[arg-type]
    scan, truth = replace(site, rig=rig).view(rng, site.people(rng, 1)[0])
    return np.asarray((scan.points - truth.origin) @ truth.rotation.T)


def meshed_head(rng: Generator, site: Site) -> Floats:
    """All round, and with the insides of the eyes and mouth, as modelled and retouched meshes have them."""
    mesh = site.heads.with_hair(rng, site.heads.session(rng, site.people(rng, 1)[0], rng.random() < 0.4, 0))
    nose_tip = mesh.vertices[site.heads.model.nose_tip].astype(float)
    return spread_over(Scan(mesh.vertices, mesh.triangles), nose_tip, 1.0)


def head(rng: Generator, world: World) -> Scene:
    """In any orientation. One that is read in a wrong unit is not a face."""
    site, hidden = world.site(rng, built_in_share=0.3, unusual_share=0.33), False
    kind = int(np.searchsorted(np.cumsum([*_COVERS.values()]), rng.random()))
    if covered := kind < len(_COVERS):
        make = [*_COVERS][kind]
        cloud, hidden = sensed_head(rng, replace(site, cover=make(rng))), make is not covers.beard
    elif rng.random() < 0.12:
        cloud = meshed_head(rng, world.site(rng, built_in_share=1))
    else:
        cloud = sensed_head(rng, replace(site, cover=lambda _, bare: bare))
    if rng.random() < 0.15:
        direction = rng.uniform(0, 2 * np.pi)
        cloud = cloud[cloud[:, :2] @ [np.cos(direction), np.sin(direction)] < rng.uniform(5, 60)]
    size = 1 if rng.random() < 0.88 else rng.choice([rng.uniform(0.35, 0.55), rng.uniform(1.8, 3)])
    turn = Rotation.random(rng=rng).as_matrix()
    return Scene((cloud @ turn.T * size).astype(np.float32), turn if size == 1 else None, covered, hidden)


def clutter(rng: Generator) -> Scene:
    """A heap of lumps, smooth or crumpled, the largest between the size of a head and of a chest."""
    sensor, roughness = random_sensor(rng), log_uniform(rng, 0.5, 10)
    big = rng.uniform(55, 120, 3) * rng.choice([1, 1.8])
    lumps = [props.lump(rng, np.array([0, 0, sensor.distance + big[2]]), big, roughness)]
    for _ in range(rng.integers(8) * rng.integers(2)):
        centre = np.array([0, 0, sensor.distance + 15]) + rng.normal(0, [35, 35, 10])
        lumps.append(props.lump(rng, centre, rng.uniform(8, 45, 3), roughness / 2))
    if rng.random() < 0.4:  # or a creased shirt
        shirt = props.shoulders(rng)
        creased = shirt.vertices + field(rng, shirt.vertices, 70, 3) * rng.uniform(0, 4)
        lumps = [
            shirt._replace(vertices=(creased + np.array([0, 260, -sensor.distance])) @ CAMERA_FROM_UPRIGHT)
        ]
        sensor = replace(sensor, rows=sensor.rows * 3 // 2, columns=sensor.columns * 2)
    depth = capture(rng, sensor, lumps)
    return Scene(Scan.from_depth(depth / 1000, sensor.camera).points) if depth.any() else clutter(rng)


def searched(world: World, reference: Reference, number: int) -> tuple[Scene, Floats, Floats, Floats]:
    """A scene with the poses found in it, their log odds and their features."""
    rng = np.random.default_rng([SEED, number])
    effort = THOROUGH if rng.random() < 0.4 else QUICK
    scene = head(rng, world) if number % 4 else clutter(rng)
    return scene, *find_faces(scene.cloud, reference, effort, np.inf, ANYWHERE)


def critic_examples(world: World, reference: Reference, number: int) -> tuple[Floats, Bools]:
    scene, poses, _, features = searched(world, reference, number)
    errors = scene.errors(poses)
    clear = (errors < 1) | (errors > 1.4)
    return features[clear], errors[clear] < 1


def verifier_examples(world: World, reference: Reference, number: int) -> tuple[list[Floats], list[int]]:
    """The best right pose and the two best wrong ones, as they lie once aligned."""
    scene, poses, odds, _ = searched(world, reference, number)
    best_first = np.argsort(-odds)
    right = scene.errors(poses)[best_first] < 1
    features, labels = [], []
    for i in [*best_first[right][:1], *best_first[~right][:2]]:
        rough = IN_FACE_AXES.then(poses[i])
        exact = aligned(cropped(Scan(scene.cloud), rough), rough, reference)
        (error,) = scene.errors(exact.placement.face_from_file[None])
        if verdict := scene.verdict(error, best=i == best_first[0]):
            features.append(features_of(exact.surface, odds[i], reference))
            labels.append(VERDICTS.index(verdict))
    return features, labels


def mean_network(
    features: Floats, labels: Ints | Bools, hidden_units: int, decay: float
) -> tensorfile.Arrays:
    """The mean of a few networks, which errs less on unfamiliar faces, as one with a wider hidden layer."""
    settings = {"alpha": decay, "batch_size": 512, "max_iter": 30, "learning_rate_init": 0.003}
    networks = [
        MLPClassifier(hidden_units, random_state=seed, **settings).fit(features, labels) for seed in range(3)
    ]
    print(f"{1 - networks[0].score(features, labels):.2%} of {len(features):,} poses are misjudged")
    weights = {
        "hidden": np.hstack([network.coefs_[0] for network in networks]),
        "hidden_bias": np.hstack([network.intercepts_[0] for network in networks]),
        "output": np.vstack([network.coefs_[1] for network in networks]) / len(networks),
        "output_bias": np.mean([network.intercepts_[1] for network in networks], axis=0),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def with_critic(world: World, reference: Reference, scenes: int) -> Reference:
    examples = ordered_map(functools.partial(critic_examples, world, reference), range(scenes))
    features, labels = map(np.concatenate, zip(*examples, strict=True))
    network = mean_network(features, labels, 48, 0.02)
    always_on = np.r_[np.zeros(features.shape[1]), 1, network["output_bias"]]
    critic = np.vstack([np.c_[network["hidden"].T, network["hidden_bias"], network["output"]], always_on])
    return reference._replace(critic=np.ascontiguousarray(critic, np.float32))


def verifier(world: World, reference: Reference, scenes: int) -> tensorfile.Arrays:
    """On other scenes than the critic's, whose odds would flatter it."""
    numbers = range(CRITIC_SCENES, CRITIC_SCENES + scenes)
    examples = ordered_map(functools.partial(verifier_examples, world, reference), numbers)
    features, labels = (np.array(list(itertools.chain(*parts))) for parts in zip(*examples, strict=True))
    return {name: array.astype(np.float16) for name, array in mean_network(features, labels, 32, 0.3).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ict_checkout", type=Path)
    world = World(parser.parse_args().ict_checkout, 0)
    reference = with_critic(world, reference_face(), CRITIC_SCENES)
    weights = verifier(world, reference, VERIFIER_SCENES)
    REFERENCE_FILE.write_bytes(tensorfile.pack(reference._asdict(), {"kind": "reference face"}))
    VERIFIER_FILE.write_bytes(tensorfile.pack(weights, {"kind": "face verifier"}))


if __name__ == "__main__":
    main()
