import functools
from types import SimpleNamespace

import numpy as np
import pytest

from facet3d.batch import register_all
from facet3d.facemodel import simulate_scan
from facet3d.matching import FaceSet, train_model

PEOPLE, SESSIONS = 120, 4


@pytest.fixture(scope="session")
def crowd():
    """Registered neutral stripes scans. `known` marks 90 people to train on; the rest are strangers."""
    people, sessions = np.divmod(np.arange(PEOPLE * SESSIONS), SESSIONS)
    scans = (
        simulate_scan(int(person), int(session), sensor="stripes", seed=5, expression="neutral").scan
        for person, session in zip(people, sessions, strict=True)
    )
    results = list(register_all(scans))
    kept = np.array([not isinstance(result, Exception) for result in results])
    return SimpleNamespace(
        faces=FaceSet(result for result, ok in zip(results, kept, strict=True) if ok),
        names=np.array([f"p{person:03}" for person in people[kept]]),
        sessions=sessions[kept],
        known=people[kept] < 90,
    )


@pytest.fixture(scope="session")
def trained(crowd):
    """trained(name): a model of that method, which has seen only the known people."""
    return functools.cache(
        lambda name: train_model(crowd.faces.take(crowd.known), crowd.names[crowd.known], name)
    )
