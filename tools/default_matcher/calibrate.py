"""Turn a trained encoder into the model that ships: blend the mirror image in, and calibrate. Needs no torch.

python tools/default_matcher/calibrate.py encoder.safetensors
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from samples import random_face

from facet3d import tensorfile
from facet3d.arrays import Floats
from facet3d.facemodel import SENSORS
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import Person, draw_person
from facet3d.matching import Model, calibrate
from facet3d.matching.default import DefaultMatcher
from facet3d.matching.default.network import FEATURES, Network
from facet3d.parallel import ordered_map

SEED, MIRRORED_FACES, PEOPLE, SCANS = 1, 4000, 4000, 2

# Multiplies the measured false match rates, since real people may be more alike than simulated ones.
MARGIN = 1.8

# Strangers match most easily in clean scans, so rates that hold for those hold for poorer ones too.
FINE_SENSOR = replace(
    SENSORS["laser"], rows=220, columns=200, row_pitch=1.2, column_pitch=1.2, shoulders=False
)


def for_each(work: Callable[[Generator], Floats], count: int, stream: int) -> Floats:
    return np.array(list(ordered_map(lambda i: work(np.random.default_rng([SEED, stream, i])), range(count))))


def fitted_blend(network: Network) -> Floats:
    """Half the face's own features, and half of those that its mirror image's predict."""
    features = for_each(
        lambda rng: network.describe(random_face(rng, draw_person(rng))).features, MIRRORED_FACES, 0
    )
    own, mirrored = features.swapaxes(0, 1)
    reflection = np.linalg.lstsq(np.vstack([own, mirrored]), np.vstack([mirrored, own]))[0]
    return np.vstack([np.eye(FEATURES), reflection]).astype(np.float32) / 2


def descendant(rng: Generator, ancestor: Person) -> Person:
    """Any real population differs from the simulator's mean as a whole, which raises all its scores."""
    person = draw_person(rng)
    return replace(person, shape=ancestor.shape + person.shape - head_model().mean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("encoder", type=Path)
    network = Network.from_state(*tensorfile.unpack(parser.parse_args().encoder.read_bytes()))
    matcher = DefaultMatcher(network, fitted_blend(network))
    ancestor = draw_person(np.random.default_rng(SEED))

    def templates_of_one(rng: Generator) -> Floats:
        person = descendant(rng, ancestor)
        return np.vstack([matcher.encode([random_face(rng, person, FINE_SENSOR)]) for _ in range(SCANS)])

    templates = for_each(templates_of_one, PEOPLE, 1).reshape(-1, FEATURES)
    calibration = calibrate(
        matcher, templates, np.arange(PEOPLE).repeat(SCANS), source="simulation", margin=MARGIN
    )
    Model("default", matcher, calibration).save(tensorfile.DATA / "default.safetensors")


if __name__ == "__main__":
    main()
