"""The shipped matcher, on simulated people whom it has not seen."""

import numpy as np
import pytest
from scipy import signal

import facet3d
from facet3d.errors import TooFewScansError
from facet3d.facemodel import simulate_scan
from facet3d.matching.calibration.degradation import DEGRADATIONS
from facet3d.matching.default import DefaultMatcher, network
from facet3d.matching.default.adaptation import whitening
from facet3d.registration import realign

PEOPLE = 24


@pytest.fixture(scope="module")
def model():
    return facet3d.Model.default()


@pytest.fixture(scope="module")
def enrolled(model, face_of):
    return model.encode([face_of(person) for person in range(PEOPLE)])


@pytest.mark.parametrize(("window", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (4, 2, 1), (6, 1, 0)])
def test_a_layer_is_scipys_correlation(window, stride, padding):
    rng = np.random.default_rng(0)
    images, weights = rng.normal(size=(2, 6, 8, 3)), rng.normal(size=(window, window, 3, 5))
    padded = np.pad(images, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    filtered = [signal.correlate(padded, weights[None, ..., f], "valid")[..., 0] for f in range(5)]
    expected = np.maximum(np.stack(filtered, -1)[:, ::stride, ::stride] + 0.5, 0)
    layer = network.Layer(weights, np.full(5, 0.5), stride, padding, residual=False)
    assert network.forward([layer], images) == pytest.approx(expected.reshape(2, -1), abs=1e-4)


@pytest.mark.parametrize(("sensor", "least"), [("laser", 0.95), ("stripes", 0.9), ("depthcam", 0.9)])
def test_one_scan_finds_people_across_sensors_and_expressions(model, enrolled, sensor, least):
    scans = [simulate_scan(person, 1, sensor=sensor, seed=1).scan for person in range(PEOPLE)]
    faces = dict(enumerate(facet3d.register_all(scans)))
    found = {person: face for person, face in faces.items() if isinstance(face, facet3d.Face)}
    scores = model.scores(model.encode(list(found.values())), enrolled)
    assert np.sum(scores.argmax(axis=1) == list(found)) >= least * PEOPLE
    assert scores[np.array(list(found))[:, None] != np.arange(PEOPLE)].max() < 4


def test_filled_holes_are_not_evidence(model, face_of):
    face = face_of(1)
    refilled = facet3d.Face(**vars(face) | {"depth": np.where(face.observed, face.depth, 17)})
    assert np.array_equal(model.encode([face]), model.encode([refilled]))


def test_a_template_does_not_depend_on_its_batch(model, face_of, enrolled):
    assert np.array_equal(model.encode([face_of(3)])[0], enrolled[3])
    assert model.encode([]).shape == (0, 128)


@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_less_evidence_gives_a_weaker_score_and_no_false_match(model, face_of, enrolled, kind):
    probes = [face_of(person, 1) for person in range(12)]
    weak = model.encode([realign(DEGRADATIONS[kind](face.points)) for face in probes])
    whole, partial = (model.scores(side, enrolled).diagonal() for side in (model.encode(probes), weak))
    assert np.median(partial) < np.median(whole)
    assert model.scores(weak, weak)[~np.eye(len(weak), dtype=bool)].max() < 4


def test_several_scans_do_better_than_one(model, face_of):
    single, pooled = [], []
    for person in range(8):
        probe, *own = model.encode([face_of(person, session, "stripes") for session in range(4)])
        single.append(np.mean(np.array(own) @ probe))
        pooled.append(model.pool(np.array(own)) @ probe)
    assert (np.array(pooled) > single).all()
    assert model.pool(np.array([probe] * 5)) == pytest.approx(probe, abs=1e-6)


def test_adapting_discounts_what_varies_within_people():
    rng = np.random.default_rng(0)
    people = np.arange(400).repeat(4)
    vectors = rng.normal(size=(400, 16))[people] + rng.normal(size=(1600, 16)) * np.r_[3, [0.3] * 15]
    gains = np.diag(whitening(vectors, people))
    assert gains[0] < gains[1:].min() / 4
    with pytest.raises(TooFewScansError, match="second scans"):
        whitening(vectors, np.arange(1600))


def test_an_adapted_matcher_is_stored_without_loss(model, face_of):
    faces = [face_of(person, session) for person in range(4) for session in range(2)]
    adapted = model.matcher.adapted(faces, np.arange(4).repeat(2))
    assert not np.array_equal(adapted.encode(faces), model.encode(faces))
    assert DefaultMatcher.from_state(*adapted.state()).encode(faces) == pytest.approx(
        adapted.encode(faces), abs=1e-5
    )


def test_real_people_are_told_apart(shared, model):
    views = {name: sorted((shared / "real" / name).iterdir()) for name in ("infinite", "menpo")}
    templates = model.encode([facet3d.register(path) for paths in views.values() for path in paths])
    scores = model.scores(templates, templates)
    assert scores[:4, 4:].max() < 2 < min(scores[:4, :4].min(), scores[4:, 4:].min())
