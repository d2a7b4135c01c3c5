"""The shipped matcher, on simulated people whom it has not seen."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from scipy.spatial.distance import cdist

import facet3d
from facet3d.errors import ModelError
from facet3d.facemodel import SENSORS, props, simulate_scan
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import draw_person
from facet3d.facemodel.simulator import scan_surfaces
from facet3d.matching import train_model
from facet3d.matching.calibration.degradation import DEGRADATIONS
from facet3d.matching.default import DefaultMatcher
from facet3d.matching.default.adaptation import carried_over, whitening
from facet3d.matching.default.matcher import distances
from facet3d.matching.default.network import Network
from facet3d.registration import realign
from tools.world import covers

HERE = Path(__file__).parent
PEOPLE = 24


@pytest.fixture(scope="module")
def model():
    return facet3d.Model.default()


@pytest.fixture(scope="module")
def enrolled(model, face_of):
    return model.encode([face_of(person) for person in range(PEOPLE)])


def test_the_distance_is_as_documented(enrolled):
    ours, theirs = enrolled[:3].astype(float), enrolled[3:7].astype(float)
    lengths = np.outer(*(np.linalg.norm(side[:, :128], axis=1) for side in (ours, theirs)))
    network = cdist(ours[:, :128], theirs[:, :128], "cosine") * lengths
    surface = cdist(ours[:, 128:], theirs[:, 128:], "sqeuclidean")
    assert distances(ours, theirs) == pytest.approx(network**0.625 * surface**0.375)


def test_this_processor_gives_the_templates_that_the_docs_promise(model):
    faces = [facet3d.Face.load(path) for path in sorted((HERE / "version_1").glob("*.face"))]
    expected = np.loadtxt(HERE / "default-templates.txt").T.astype(np.float32)
    templates = model.encode(faces)
    assert distances(templates, expected).diagonal().max() < 0.005
    strangers = (model.scores(side[:2], side[2:]) for side in (templates, expected))
    assert next(strangers) == pytest.approx(next(strangers), abs=0.05)


def test_a_network_cannot_name_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_from_string(facet3d.Model.default().matcher.network.graph)
    onnx.save(graph, "graph.onnx", save_as_external_data=True, location="weights.bin")
    with pytest.raises(ModelError, match="other files"):
        Network((tmp_path / "graph.onnx").read_bytes())
    with pytest.raises(ModelError, match="cannot load"):
        Network(b"not a graph")()


def test_the_runtime_keeps_no_telemetry_and_the_environment_is_as_it_was(tmp_path):
    program = (
        "import os, sys, facet3d; before = dict(os.environ);"
        "facet3d.Model.default().encode([facet3d.Face.load(sys.argv[1])]); assert os.environ == before"
    )
    environment = {
        name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")
    }
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", program, HERE / "version_1/p0100-0.face"], env=environment, check=True
    )
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(("sensor", "least"), [("laser", 0.95), ("stripes", 0.9), ("depthcam", 0.9)])
def test_one_scan_finds_people_across_sensors_and_expressions(model, enrolled, sensor, least):
    scans = [simulate_scan(person, 1, sensor=sensor, seed=1).scan for person in range(PEOPLE)]
    faces = dict(enumerate(facet3d.register_all(scans)))
    found = {person: face for person, face in faces.items() if isinstance(face, facet3d.Face)}
    scores = model.scores(model.encode(list(found.values())), enrolled)
    assert np.sum(scores.argmax(axis=1) == list(found)) >= least * PEOPLE
    assert scores[np.array(list(found))[:, None] != np.arange(PEOPLE)].max() < 4


@pytest.mark.parametrize("cover", [covers.hand, covers.sunglasses, covers.beard, covers.mask])
def test_one_make_of_cover_makes_no_strangers_match(model, cover):
    rng, heads = np.random.default_rng(5), head_model()
    wear, faces = cover(np.random.default_rng(2)), []  # This hand is over the mouth.
    for _ in range(16):
        person = draw_person(rng, heads, 0.8)
        head = props.head_with_hair(
            heads, person.shape - person.shape[heads.nose_tip], props.draw_hair(rng, person)
        )
        scan = scan_surfaces(rng, [wear(rng, head)], heads.nose_tip, SENSORS["stripes"]).scan
        faces += facet3d.register_all([scan])
    usable = model.encode([face for face in faces if isinstance(face, facet3d.Face)])
    assert (model.scores(usable, usable)[np.triu_indices(len(usable), 1)] < 4).all()
    covered = sum(getattr(face, "hint", None) == "occluded" for face in faces)
    assert {covers.mask: covered, covers.beard: len(usable)}.get(cover, covered + len(usable)) >= 13
    assert cover is not covers.hand or len(usable) <= 2


def test_a_template_does_not_depend_on_its_batch(model, face_of, enrolled):
    assert np.array_equal(model.encode([face_of(3)])[0], enrolled[3])
    assert model.encode([]).shape == (0, 160)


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
        single.append(model.matcher.compare(probe[None], np.array(own)).mean())
        pooled.append(model.matcher.compare(probe[None], model.pool(np.array(own))[None]).item())
    assert (np.array(pooled) > single).all()
    assert model.pool(np.array([probe] * 5)) == pytest.approx(probe, abs=1e-6)


def test_adapting_discounts_what_varies_within_people():
    rng = np.random.default_rng(0)
    people = np.arange(400).repeat(4)
    vectors = rng.normal(size=(400, 16))[people] + rng.normal(size=(1600, 16)) * np.r_[3, [0.3] * 15]
    gains = np.diag(whitening(vectors, people))
    assert gains[0] < gains[1:].min() / 4
    assert whitening(vectors, np.arange(1600)) == pytest.approx(np.eye(16), abs=1e-6)


def test_a_calibration_follows_its_strangers_through_an_adaptation(model):
    def adapt(raw):
        return 1 - 1.1 * (1 - raw) ** 0.8

    before, raw = np.random.default_rng(0).uniform(0, 0.8, 1_000_000), np.array([0.5, 0.87, 0.95])
    moved = carried_over(model.calibration, before, adapt(before))
    assert moved.scores(adapt(raw)) == pytest.approx(model.calibration.scores(raw), abs=0.01)
    assert moved.floor == pytest.approx(adapt(model.calibration.floor), abs=1e-3)


def test_adapting_on_ten_people_keeps_other_peoples_scores(model, face_of):
    faces = [face_of(person, session) for person in range(10) for session in range(2)]
    adapted = train_model(faces, np.arange(10).repeat(2))
    first, second = ([face_of(person, session) for person in range(10, 16)] for session in range(2))
    before, after = (each.scores(each.encode(first), each.encode(second)) for each in (model, adapted))
    assert adapted.calibration.source == "user"
    assert np.median(after.diagonal()) > 0.9 * np.median(before.diagonal())
    assert after[~np.eye(6, dtype=bool)].max() < 4


def test_an_adapted_matcher_is_stored_without_loss(model, face_of):
    faces = [face_of(person, session) for person in range(4) for session in range(2)]
    adapted = model.matcher.adapted(model.encode(faces), np.arange(4).repeat(2))
    assert not np.array_equal(adapted.encode(faces), model.encode(faces))
    assert DefaultMatcher.from_state(*adapted.state()).encode(faces) == pytest.approx(
        adapted.encode(faces), abs=1e-5
    )


def test_real_people_are_told_apart(shared, model):
    views = {name: sorted((shared / "real" / name).iterdir()) for name in ("infinite", "menpo")}
    templates = model.encode([facet3d.register(path) for paths in views.values() for path in paths])
    scores = model.scores(templates, templates)
    assert scores[:4, 4:].max() < 2 < min(scores[:4, :4].min(), scores[4:, 4:].min())
