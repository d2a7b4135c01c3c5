"""Rebuilding and calibrating."""

from pathlib import Path

import numpy as np
import pytest
from invented_faces import invented_face

from facet3d.errors import GalleryError, ScanError, TooFewScansError
from facet3d.gallery import Gallery, rebuilding, search
from facet3d.gallery.storage import records
from facet3d.gallery.storage.index import Rows
from facet3d.matching import Model, modelfile

OTHER_MODEL = Path(__file__).parent / "version_1" / "model.safetensors"
NAMES = [f"p{person}" for person in range(5)]


@pytest.fixture
def real(path, face_of):
    """Five simulated people under the default model. p0 has two scans."""
    with Gallery(path) as gallery:
        for person, name in enumerate(NAMES):
            gallery.enroll(name, face_of(person))
        gallery.enroll("p0", face_of(0, 2))
        yield gallery


def best(gallery, faces):
    return [gallery.identify(face).candidates[0].name for face in faces]


def test_a_stored_face_is_the_face_that_was_enrolled(real, face_of):
    stored, given = real.face("p1"), face_of(1)
    assert np.median(np.abs(stored.depth - given.depth)[given.observed]) < 0.2
    assert real.face("p0").quality == pytest.approx(max(face_of(0, s).quality for s in (0, 2)), abs=0.02)


def test_rebuilding_with_a_new_model_equals_enrolling_with_it(real, path, face_of, files):
    people, old_template = real.people(), np.float32(real.export("p1")["template"]).tobytes()[:16]
    real.calibrate(fmr=0.01, force=True)
    with Gallery(path) as running:
        assert running.identify(face_of(1, 1)).calibration == "user"
        assert old_template in files()
        assert real.rebuild(OTHER_MODEL) == 5
        model = Model.load(OTHER_MODEL)
        assert (running.model.fingerprint, running.model.calibration) == (
            model.fingerprint,
            model.calibration,
        )
        assert best(running, [face_of(person, 1) for person in range(5)]) == NAMES
    assert real.people() == people
    assert old_template not in files()
    expected = model.pool(model.encode([real.face("p0", scan.id) for scan in real.scans("p0")]))
    np.testing.assert_allclose(real.export("p0")["template"], expected, atol=1e-4)


def test_a_scan_that_is_kept_apart_stays_so_through_a_rebuild(real, face_of):
    real.enroll("p1", face_of(9), force=True)
    real.rebuild(OTHER_MODEL)
    stored = real.export("p1")
    apart = [stored["template"], *stored["other_templates"]]
    np.testing.assert_allclose(apart, [scan["template"] for scan in stored["scans"]], atol=1e-4)
    assert best(real, [face_of(1), face_of(9)]) == ["p1", "p1"]


def test_changed_features_need_nobody_scanned_again(real, face_of, monkeypatch):
    real.rebuild(OTHER_MODEL)
    monkeypatch.setattr(modelfile, "FEATURE_VERSION", "next")
    probes = [face_of(person, 1) for person in range(5)]
    with Gallery(real.path) as upgraded:
        for use in (lambda: upgraded.identify(probes[1]), lambda: upgraded.enroll("p1", probes[1])):
            with pytest.raises(GalleryError, match="gallery rebuild"):
                use()
        upgraded.remove_scan("p0", upgraded.scans("p0")[1].id)
        upgraded.rebuild()
        assert best(upgraded, probes) == NAMES


def test_a_rebuild_that_fails_changes_no_answer(real, face_of, monkeypatch):
    answer, calls = real.identify(face_of(4, 1)), iter(range(9))

    def fail_late(record):
        if next(calls) == 4:
            raise ScanError("no_face", "no face.")
        return records.face_from(record)

    monkeypatch.setattr(rebuilding, "face_from", fail_late)
    with pytest.raises(GalleryError, match=r"of 'p3' cannot be encoded"):
        real.rebuild(OTHER_MODEL, jobs=1)
    assert real.identify(face_of(4, 1)) == answer


def test_a_rebuild_in_the_middle_of_a_search_mixes_no_vectors(real, path, face_of, monkeypatch):
    identify = search.identify

    def overtaken(*given):
        monkeypatch.setattr(search, "identify", identify)
        with Gallery(path) as other:
            other.rebuild(OTHER_MODEL)
        return identify(*given)

    monkeypatch.setattr(search, "identify", overtaken)
    assert real.identify(face_of(2, 1)) == real.identify(face_of(2, 1))


def test_a_rebuild_that_moves_people_during_the_scan_loses_nobody(real, face_of, monkeypatch):
    real.remove("p0")
    nearest = Rows.nearest

    def overtaken(*given):
        monkeypatch.setattr(Rows, "nearest", nearest)
        slots = nearest(*given)
        real.rebuild()
        return slots

    monkeypatch.setattr(Rows, "nearest", overtaken)
    assert best(real, [face_of(1, 1)]) == ["p1"]


def test_calibration_holds_strangers_to_the_rate_asked_for(empty, path):
    empty.enroll_many((f"p{person}", invented_face(person)) for person in range(60))
    first = empty.calibrate(fmr=0.05)
    assert first.pairs == 1770
    assert empty.calibrate(force=True) != first
    assert empty.calibrate() == first
    with Gallery(path) as other:
        results = [other.verify(f"p{person % 60}", invented_face(person)) for person in range(100, 1100)]
    assert {result.calibration for result in results} == {"user"}
    assert 0.01 < np.mean([result.match for result in results]) < 0.065


def test_calibration_needs_people(empty):
    with pytest.raises(TooFewScansError):
        empty.calibrate(force=True)
