"""Train the classifiers that tell faces from clutter and masked faces from others, and store them in the reference.

    python -m tools.train_critic ICT_CHECKOUT

Their examples are the poses that the search really arrives at, on simulated heads and simulated clutter.
"""

import argparse
import functools
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from sklearn.neural_network import MLPClassifier

from facet3d import tensorfile
from facet3d.arrays import Bools, Floats
from facet3d.facemodel import props
from facet3d.facemodel.fields import log_uniform
from facet3d.facemodel.sensors import capture, random_sensor
from facet3d.parallel import ordered_map
from facet3d.registration.find.search import QUICK, THOROUGH, Effort, find_faces
from facet3d.registration.reference import REFERENCE_FILE, Reference, reference_face
from facet3d.registration.sampling import spread_over
from facet3d.scans import Scan
from tools.world import covers
from tools.world.rigs import random_rig
from tools.world.sites import Site, World

SEED, SCENES = 2, 15_000
_MASKED_SHARE, _OTHERWISE_COVERED_SHARE = 0.14, 0.2


class Examples(NamedTuple):
    features: Floats
    is_face: Bools
    masked: Bools


def sensed_head(rng: Generator, site: Site) -> Floats:
    rig = random_rig(rng)
    if rng.random() < 0.35:  # a wider view, with the neck and chest
        size = {"rows": int(rig.sensor.rows * 2.2), "columns": int(rig.sensor.columns * 1.8)}
        rig = replace(rig, sensor=replace(rig.sensor, shoulders=True, **size))  # type: ignore[arg-type]
    scan, truth = replace(site, rig=rig).view(rng, site.people(rng, 1)[0])
    return np.asarray((scan.points - truth.origin) @ truth.rotation.T)


def meshed_head(rng: Generator, site: Site) -> Floats:
    """All round, and with the insides of the eyes and mouth, as modelled and retouched meshes have them."""
    head = site.heads.with_hair(rng, site.heads.session(rng, site.people(rng, 1)[0], rng.random() < 0.4, 0))
    nose_tip = head.vertices[site.heads.model.nose_tip].astype(float)
    return spread_over(Scan(head.vertices, head.triangles), nose_tip, 1.0)


def head_examples(rng: Generator, world: World, effort: Effort) -> Examples:
    """The right pose is a face. Any other is not, nor is a head that is read in a wrong unit."""
    site, luck = world.site(rng, built_in_share=0.3), rng.random()
    makes = [covers.hand, covers.sunglasses, covers.beard]
    if masked := luck < _MASKED_SHARE:
        cloud = sensed_head(rng, replace(site, cover=covers.mask(rng)))
    elif luck < _MASKED_SHARE + _OTHERWISE_COVERED_SHARE:
        cloud = sensed_head(rng, replace(site, cover=makes[rng.integers(len(makes))](rng)))
    elif rng.random() < 0.12:
        cloud = meshed_head(rng, world.site(rng, built_in_share=1))
    else:
        cloud = sensed_head(rng, replace(site, cover=lambda _, head: head))
    if rng.random() < 0.15:
        direction = rng.uniform(0, 2 * np.pi)
        cloud = cloud[cloud[:, :2] @ [np.cos(direction), np.sin(direction)] < rng.uniform(5, 60)]
    size = 1 if rng.random() < 0.88 else rng.choice([rng.uniform(0.35, 0.55), rng.uniform(1.8, 3)])
    turn = Rotation.random(rng=rng).as_matrix()
    poses, _, features = find_faces((cloud @ turn.T * size).astype(np.float32), reference_face(), effort, np.inf)

    angle = np.degrees(np.arccos(np.clip((np.trace(poses[:, :, :3] @ turn, axis1=1, axis2=2) - 1) / 2, -1, 1)))
    error = np.maximum(angle, np.linalg.norm(poses[:, :, 3], axis=1)) if size == 1 else angle + np.inf
    # A mask need only be found, and it pulls the pose.
    right, wrong = (22, 30) if masked else (16, 22)
    clear = (error < right) | (error > wrong)
    return Examples(features[clear], error[clear] < right, np.full(clear.sum(), masked))


def clutter_examples(rng: Generator, effort: Effort) -> Examples:
    """A heap of lumps, smooth or crumpled, the largest between the size of a head and of a chest."""
    sensor, roughness = random_sensor(rng), log_uniform(rng, 0.5, 10)
    big = rng.uniform(55, 120, 3) * rng.choice([1, 1.8])
    lumps = [props.lump(rng, np.array([0, 0, sensor.distance + big[2]]), big, roughness)]
    for _ in range(rng.integers(8) * rng.integers(2)):
        centre = np.array([0, 0, sensor.distance + 15]) + rng.normal(0, [35, 35, 10])
        lumps.append(props.lump(rng, centre, rng.uniform(8, 45, 3), roughness / 2))
    depth = capture(rng, sensor, lumps)
    cloud = Scan.from_depth(depth / 1000, sensor.camera).points if depth.any() else np.empty((0, 3), np.float32)
    features = find_faces(cloud, reference_face(), effort, np.inf)[2]
    return Examples(features, *np.zeros((2, len(features)), bool))


def examples(world: World, scene: int) -> Examples:
    rng = np.random.default_rng([SEED, scene])
    effort = THOROUGH if rng.random() < 0.4 else QUICK
    return head_examples(rng, world, effort) if scene % 3 else clutter_examples(rng, effort)


def classifier(features: Floats, labels: Bools, hidden_units: int) -> Floats:
    """The weights, as `log_odds` takes them."""
    network = MLPClassifier(
        hidden_units, alpha=0.02, batch_size=512, max_iter=60, learning_rate_init=0.003, random_state=SEED
    ).fit(features, labels)
    print(f"{1 - network.score(features, labels):.2%} of {len(features):,} poses are misjudged")
    (hidden, answer), (hidden_bias, answer_bias) = network.coefs_, network.intercepts_
    always_on = np.r_[np.zeros(features.shape[1]), 1, answer_bias]
    return np.ascontiguousarray(np.vstack([np.c_[hidden.T, hidden_bias, answer], always_on]), np.float32)


def trained(world: World, scenes: int) -> Reference:
    found = ordered_map(functools.partial(examples, world), range(scenes))
    features, is_face, masked = map(np.concatenate, zip(*found, strict=True))
    return reference_face()._replace(
        critic=classifier(features, is_face, 64), mask_critic=classifier(features[is_face], masked[is_face], 24)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ict_checkout", type=Path)
    reference = trained(World(parser.parse_args().ict_checkout, 0), SCENES)
    REFERENCE_FILE.write_bytes(tensorfile.pack(reference._asdict(), {"kind": "reference face"}))


if __name__ == "__main__":
    main()
