"""Faces made of smooth bumps, which need no registration and whose difficulty is a number."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from facet3d.matching import Model, as_method
from facet3d.matching.calibration.curve import Calibration
from facet3d.registration import Face, grid, reference_face


@dataclass
class Crowd:
    faces: list
    labels: list

    def without(self, *places):
        """The same crowd, with a scan that will be refused in each of these places."""
        return replace(self, faces=[np.zeros((0, 3)) if i in places else f for i, f in enumerate(self.faces)])


def make_crowd(people, scans, *, noise=1.0, seed=0, prefix="p"):
    random = np.random.default_rng(seed)

    def bumps(count):
        return 30 * gaussian_filter(random.normal(size=(count, *grid.X.shape)), (0, 5, 5))

    depths = reference_face().depth + np.repeat(bumps(people), scans, axis=0) + noise * bumps(people * scans)
    frame = {"rotation": np.eye(3), "origin": np.zeros(3), "nose_tip": np.zeros(3), "units_per_mm": 1.0}
    faces = [
        Face(
            np.column_stack([grid.X.ravel(), grid.Y.ravel(), depth.ravel()]),
            depth,
            grid.CROP,
            **frame,
            quality=1.0,
        )
        for depth in depths.astype(np.float32)
    ]
    return Crowd(faces, [f"{prefix}{person:03}" for person in range(people) for _ in range(scans)])


@pytest.fixture(scope="session")
def crowd_of():
    return make_crowd


@pytest.fixture(scope="session")
def crowd():
    """40 people with 5 scans each, hard enough that every kind of error occurs."""
    return make_crowd(40, 5, noise=0.9)


@pytest.fixture(scope="session")
def model():
    """A small DCT model, trained and calibrated on other people than the crowd."""
    others = make_crowd(60, 4, noise=0.9, seed=9)
    matcher = as_method("depth-dct:k=6").fit(others.faces, others.labels)
    first, second = (matcher.encode(others.faces[scan::4]) for scan in (0, 1))
    levels = np.linspace(0, 2.5, 11)
    raw = np.quantile(matcher.compare(first, second)[np.triu_indices(60, 1)], 1 - 10**-levels)
    return Model("small", matcher, Calibration(tuple(raw), tuple(levels), "user", pairs=1770))


@pytest.fixture(scope="session")
def save_crowd(tmp_path_factory):
    """Writes a crowd as a folder of .face files and returns it."""

    def save(crowd):
        folder = tmp_path_factory.mktemp("crowd")
        for face, label in zip(crowd.faces, crowd.labels, strict=True):
            (folder / label).mkdir(exist_ok=True)
            path = folder / label / f"{len(list((folder / label).iterdir())) + 1}.face"
            face.save(path) if isinstance(face, Face) else path.write_bytes(b"not a face")
        return folder

    return save
