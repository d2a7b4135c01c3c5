"""Simulated data that many tests share. It is made once per run; tests must not change it."""

import functools
from pathlib import Path

import pytest

from facet3d.facemodel import simulate, simulate_scan
from facet3d.registration import register


@pytest.fixture(scope="session")
def shared():
    """Development data beside the checkout. Tests that ask for it are skipped without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def stripes_dataset(tmp_path_factory):
    """A folder of 20 people (p0000 to p0019) with scans 1.xyz to 6.xyz each, and truth.csv."""
    return simulate(tmp_path_factory.mktemp("stripes"), people=20, sessions=6, seed=1).parent


@pytest.fixture(scope="session")
def face_of():
    """face_of(person, session=0, sensor="laser"): a registered face with a neutral expression."""

    @functools.cache
    def face(person, session=0, sensor="laser"):
        return register(
            simulate_scan(person, session, sensor=sensor, seed=1, expression="neutral").scan, min_quality=0
        )

    return face
