import functools
import math
import os
import stat
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from invented_faces import invented_face, invented_model

from facet3d.errors import GalleryError, ScanError, UsageError
from facet3d.gallery import Gallery, conflicts, enrolment
from facet3d.gallery.storage.file.cells import Cells
from facet3d.matching import Rates
from facet3d.registration import Face
from facet3d.scans import Upload


def test_the_first_enrolment_makes_one_private_file_with_the_default_model(path, face_of):
    with Gallery(path) as gallery:
        assert not path.exists()
        gallery.enroll("ada", face_of(0))
        assert gallery.model.name == "default"
        assert gallery.identify(face_of(0, 1)).name == "ada"
    assert list(path.parent.iterdir()) == [path]
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600


def test_refused_scans_make_no_gallery(path, tmp_path):
    with Gallery(path) as gallery:
        with pytest.raises(ScanError):
            gallery.enroll("ada", tmp_path / "missing.ply")
        [refusal] = gallery.enroll_many([("ada", tmp_path / "missing.ply")])
    assert refusal.code == "unreadable"
    assert not path.exists()


def test_the_same_content_adds_nothing_however_it_comes(empty, saved):
    file = saved(0)
    [first] = empty.enroll("ada", file)
    again = empty.enroll("ada", file, saved(0, name="copy.face"), Face.load(file), Upload.from_path(file))
    assert first.added
    assert {(each.scan_id, each.added, each.person.scans) for each in again} == {(first.scan_id, False, 1)}


def test_a_changed_file_under_the_same_name_is_new(empty, saved):
    for session in range(2):
        [result] = empty.enroll_many([("ada", saved(0, session, "today.face"))])
        assert result.added
    assert [scan.file for scan in empty.scans("ada")] == ["today.face"] * 2


@pytest.mark.parametrize(
    ("name", "person", "finding"),
    [
        ("dan", 0, "already enrolled as 'ada'"),
        ("bob", 0, "already enrolled as 'ada'"),
    ],
)
def test_a_face_under_the_wrong_name_is_a_conflict_unless_forced(gallery, saved, name, person, finding):
    file, before = saved(person, 1), gallery.people()
    with pytest.raises(ScanError, match=finding) as refused:
        gallery.enroll(name, file)
    assert (refused.value.code, refused.value.path) == ("conflict", str(file))
    assert gallery.people() == before
    assert gallery.enroll(name, file, force=True)[0].added


def test_honest_scans_pass_and_strangers_do_not(empty):
    honest = [(f"p{person}", invented_face(person, session)) for person in range(100) for session in range(3)]
    assert all(result.added for result in empty.enroll_many(honest))
    strangers = empty.enroll_many((f"p{person}", invented_face(person + 100)) for person in range(100))
    assert sum("is not the face enrolled as" in str(result) for result in strangers) >= 95


def test_a_stranger_joins_a_person_no_more_often_than_the_threshold_says(empty, no_waiting):
    empty.enroll_many((f"p{person}", invented_face(person)) for person in range(150))
    empty.calibrate(force=True)  # so that strangers' scores are what they claim to be
    results = empty.enroll_many((f"p{person % 150}", invented_face(person)) for person in range(200, 700))
    assert sum(not isinstance(result, ScanError) for result in results) <= 0.025 * 500


@pytest.mark.parametrize("order", [(0, 9), (9, 0)])
def test_one_wrong_scan_costs_its_owner_nothing(empty, order):
    empty.enroll("ada", invented_face(0))
    alone = empty.verify("ada", invented_face(0, 1))
    empty.remove("ada")
    for person in order:
        empty.enroll("ada", invented_face(person), force=True)
    both = empty.verify("ada", invented_face(0, 1))
    assert both.match and both.score == pytest.approx(alone.score)
    assert both.threshold == pytest.approx(alone.threshold + math.log10(2))  # Strangers have two chances.
    assert [each.name for each in empty.identify(invented_face(0, 1)).candidates] == ["ada"]
    assert empty.enroll("ada", invented_face(0, 2))[0].person.scans == 3
    empty.remove_scan("ada", empty.scans("ada")[order.index(9)].id)
    assert (empty.identify(invented_face(9, 1)).name, empty.export("ada")["other_templates"]) == (None, [])
    assert [person.name for person in empty.people()] == [empty.identify(invented_face(0, 1)).name]


def test_a_batch_leaves_known_peoples_details_alone_and_says_who_is_new(cli, empty, path, saved, tmp_path):
    for person, name in enumerate(["ada", "bob"]):
        saved(person, 0, f"set/{name}/0.face"), saved(person, 1, f"set/{name}/1.face")
    enrol = functools.partial(cli, "enroll", path, tmp_path / "set")
    enrol("--notes", "Agreed for a day", "--expires", "1d")
    ada = empty.person("ada")
    empty.remove("bob")

    again = enrol("--notes", "Agreed for a year", "--expires", "365d")
    assert (empty.person("ada"), empty.person("bob").notes) == (ada, "Agreed for a year")
    assert ("New to the gallery: bob\n" in again.stdout, "--update" in again.stderr) == (True, True)
    empty.remove("bob")
    assert [record["new"] for record in enrol("--json").records] == [False, False, True, False]

    enrol("--notes", "Agreed again", "--expires", "365d", "--update")
    assert empty.person("ada").notes == "Agreed again" and empty.person("ada").expires > ada.expires
    cli("enroll", path, "--name", "ada", tmp_path / "set/ada/0.face", "--notes", "By name")
    assert empty.person("ada").notes == "By name"


def test_a_scan_is_added_without_reading_those_before_it(empty, monkeypatch, no_waiting):
    read, get_many = [], Cells.get_many
    monkeypatch.setattr(Cells, "get_many", lambda table, cells: read.extend(cells) or get_many(table, cells))
    counts = []
    for sessions in (range(40), range(40, 80), range(80, 120)):
        read.clear()
        for session in sessions:
            empty.enroll("ada", invented_face(0, session))
        counts.append(len(read))
    assert counts[2] == counts[1] < 400
    model, faces = invented_model(), [invented_face(0, session) for session in range(120)]
    np.testing.assert_allclose(empty.export("ada")["template"], model.pool(model.encode(faces)), atol=1e-3)


def test_the_very_same_scan_is_a_conflict_however_weak_its_score(gallery, monkeypatch):
    monkeypatch.setattr(conflicts, "SURELY_SAME", Rates(fmr=1e-100))
    with pytest.raises(ScanError, match="already enrolled as 'ada'"):
        gallery.enroll("dan", invented_face(0))


def test_scans_enrolled_together_stand_or_fall_together(gallery):
    log = gallery.changes()
    with pytest.raises(ScanError, match="already enrolled as 'ada'"):
        gallery.enroll("dan", invented_face(3), invented_face(3, 1), invented_face(0, 1))
    assert (len(gallery), gallery.changes()) == (3, log)
    assert gallery.identify(invented_face(3)).name is None
    assert [each.person.scans for each in gallery.enroll("dan", invented_face(3), invented_face(3, 1))] == [
        2,
        2,
    ]


def test_a_stream_answers_in_order_and_sees_its_own_unsaved_scans(empty, saved, tmp_path):
    pairs = [
        ("ada", saved(0)),
        ("ada", tmp_path / "missing.ply"),
        ("bob", saved(0, 1)),
        ("ada", saved(0)),
        (" ", saved(5)),
        ("bob", saved(1)),
    ]
    results = [r.code if isinstance(r, ScanError) else r.added for r in empty.enroll_many(pairs)]
    assert results == [True, "unreadable", "conflict", False, "unreadable", True]


def test_an_interrupted_stream_goes_on_without_registering_again(empty, saved, monkeypatch):
    pairs = [(f"p{person}", saved(person)) for person in range(100)]
    stream = empty.enroll_stream(pairs)
    next(stream)
    stream.close()
    stored = len(empty)
    assert 0 < stored < 100

    encoded, encode = [], enrolment.encode
    monkeypatch.setattr(enrolment, "encode", lambda *given: encoded.append(1) or encode(*given))
    results = empty.enroll_many(pairs)
    assert [(each.person.name, each.added) for each in results] == [
        (f"p{i}", i >= stored) for i in range(100)
    ]
    assert len(encoded) == 100 - stored


def test_other_processes_can_do_the_encoding(empty, saved):
    pairs = [(f"p{person}", saved(person)) for person in range(5)]
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert all(each.added for each in empty.enroll_many(pairs, executor=executor))
    assert [empty.identify(invented_face(person, 1)).name for person in range(5)] == [
        name for name, _ in pairs
    ]


def test_vectors_of_another_model_never_get_in(gallery, path):
    with pytest.raises(GalleryError, match="another model"):
        Gallery(path, invented_model("depth-dft"))


@pytest.mark.parametrize("name", ["", "  ", "a\0b", "\udcff", "x" * 501, 7])
def test_an_unusable_name_is_refused(empty, name):
    with pytest.raises(UsageError):
        empty.enroll(name, invented_face(0))


def test_adding_one_person_touches_little_of_a_large_gallery(empty, path):
    empty.enroll_many((f"p{person}", invented_face(person)) for person in range(600))
    before = path.read_bytes()
    empty.enroll("new", invented_face(600))
    after = path.read_bytes()
    pages = range(0, len(before), 8192)
    assert len(pages) > 400
    assert sum(before[at : at + 8192] != after[at : at + 8192] for at in pages) < 30
