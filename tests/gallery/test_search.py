import shutil

import numpy as np
import pytest
from invented_faces import invented_face, invented_model

from facet3d.errors import ScanError, UnknownPersonError
from facet3d.gallery import Gallery
from facet3d.gallery.storage.file.cells import Cells
from facet3d.gallery.storage.index import Index
from facet3d.matching import Roster


def test_nobody_and_one_person(empty):
    assert (empty.identify(invented_face(0)).status, empty.identify(invented_face(0)).candidates) == (
        "unknown",
        (),
    )
    [ada] = empty.enroll("ada", invented_face(0))
    assert empty.identify(invented_face(0, 1)).name == "ada"
    stranger = empty.identify(invented_face(1))
    assert stranger.name is None
    assert [(each.name, each.id) for each in stranger.candidates] == [("ada", ada.person.id)]


def test_two_people_with_one_face_are_ambiguous(gallery):
    gallery.enroll("twin", invented_face(0, 1), force=True)
    found = gallery.identify(invented_face(0, 2))
    assert (found.name, found.status) == (None, "ambiguous")


def test_verify(gallery):
    assert gallery.verify("ada", invented_face(0, 1)).match
    assert not gallery.verify("bob", invented_face(0, 1)).match
    assert gallery.verify("ada", invented_face(0, 1), fmr=0.01).threshold == pytest.approx(2)
    with pytest.raises(UnknownPersonError, match="Did you mean 'ada'"):
        gallery.verify("Ada", invented_face(0, 1))


def test_a_burst_gets_one_decision_from_its_usable_frames(gallery):
    nothing = np.zeros((0, 3))
    found = gallery.identify(invented_face(1, 1), nothing, invented_face(1, 2))
    assert found.name == "bob"
    assert sum("left out" in note for note in found.notes) == 1
    with pytest.raises(ScanError):
        gallery.identify(nothing, nothing)
    with pytest.raises(ScanError, match="different people"):
        gallery.verify("ada", invented_face(0, 1), invented_face(1, 1))


@pytest.mark.parametrize("method", ["depth-dct", "cloud-dft", "block-dct-ranks", "depth-dct+block-dft"])
def test_the_shortlist_answers_as_scoring_everyone_does(path, method):
    model, count = invented_model(method), 1100
    names = [f"p{person:04}" for person in range(count) for _ in range(1 + (person < 10))]
    faces = [invented_face(int(name[1:]), i) for i, name in enumerate(names)]
    roster = Roster(model.matcher, model.encode(faces), names)
    with Gallery(path, model) as gallery:
        gallery.enroll_many(zip(names, faces, strict=True), force=True)
        for person in [0, 5, 600, count - 1, count, count + 1]:
            probe = invented_face(person, 9999)
            found = gallery.identify(probe)
            expected = model.identify(model.encode([probe])[0], roster.names, roster.templates)
            assert (found.name, found.threshold) == (expected.name, expected.threshold)
            assert [(each.name, pytest.approx(each.score, abs=1e-3)) for each in found.candidates] == [
                (each.name, each.score) for each in expected.candidates
            ]
        assert len({each.name for each in gallery.identify(probe, top=10**9).candidates}) == count


@pytest.mark.parametrize(("count", "dimensions"), [(5, 128), (40, 7), (3000, 128), (3000, 51)])
def test_the_index_finds_the_nearest_vectors_and_no_free_row(count, dimensions):
    random = np.random.default_rng(count)
    vectors = (random.normal(size=(count, dimensions)) * random.uniform(0.5, 2, (count, 1))).astype(
        np.float32
    )
    index = Index(dimensions)
    for slot, vector in enumerate(vectors, 1):
        index.set_vector(slot, vector)
    index.erase(2)
    for probe in vectors[:20]:
        exact = [row + 1 for row in np.linalg.norm(vectors - probe, axis=1).argsort() if row != 1]
        found = index.rows.nearest(probe, 10)
        assert len(set(found)) == min(10, count - 1)
        assert set(exact[:4]) <= set(found) <= set(exact[:20])


def test_a_copy_answers_the_same_without_reading_a_record(gallery, path, tmp_path, monkeypatch):
    expected = gallery.identify(invented_face(2, 1))
    tables, get = set(), Cells.get
    monkeypatch.setattr(Cells, "get", lambda blobs, cell=1: tables.add(blobs._table) or get(blobs, cell))
    with Gallery(shutil.copy(path, tmp_path / "copy #1 %20 é.db")) as copy:
        assert copy.identify(invented_face(2, 1)) == expected
    assert tables == {"state", "models", "index_chunks"}


def test_another_connections_change_costs_one_chunk(empty, path, monkeypatch):
    empty.enroll_many((f"p{person}", invented_face(person)) for person in range(600))
    with Gallery(path) as other:
        other.remove("p300")
        other.enroll("new", invented_face(600))
    reads, get = [], Cells.get
    monkeypatch.setattr(Cells, "get", lambda blobs, cell=1: reads.append(blobs._table) or get(blobs, cell))
    assert empty.identify(invented_face(300, 1)).name is None
    assert empty.identify(invented_face(600, 1)).name == "new"
    assert [table for table in reads if table != "state"] == ["index_chunks"]
