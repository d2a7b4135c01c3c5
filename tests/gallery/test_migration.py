"""A gallery of release 0.1.0 moves to a new default model. A small model stands in for that one."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facet3d import Gallery, Model, register
from facet3d.errors import GalleryError
from facet3d.gallery import rebuilding
from facet3d.gallery.storage import index
from facet3d.gallery.storage.file import database
from facet3d.gallery.storage.records import pack_points
from facet3d.gallery.storage.transaction import SHIPPED
from facet3d.matching import Rates
from facet3d.service import Settings, create_app

HERE = Path(__file__).parent
NEW_FILE = HERE / "version_1" / "model.safetensors"
NAMES = [f"p{person}" for person in range(6)]
OLD_FINGERPRINT = "3d0ac682c8378d22335374e208789d15"
TODAYS_DEFAULT = Model.default


class StopError(Exception):
    pass


@pytest.fixture(autouse=True)
def new(path, monkeypatch):
    shutil.copy(HERE / "shipped_1" / "gallery.db", path)
    model = Model.load(NEW_FILE)
    monkeypatch.setattr(Model, "default", staticmethod(lambda: model))
    monkeypatch.setattr(rebuilding, "BATCH", 1)
    return model


@pytest.fixture
def old(path):
    with Gallery(path) as gallery:
        yield gallery


@pytest.fixture
def probes(face_of):
    """A later scan of each person. p5's is in the same alignment of the user's as the one enrolled."""
    own = register(face_of(5, 1).points + np.float32([0, 6, 4]), registered=True)
    return [*(face_of(person, 1) for person in range(5)), own]


@pytest.fixture
def probe_file(face_of, tmp_path):
    face_of(1, 1).save(tmp_path / "probe.face")
    return tmp_path / "probe.face"


def best(gallery, faces):
    return [gallery.identify(face).candidates[0].name for face in faces]


def at(count, action):
    """A progress callback that acts once, when that many people are staged."""
    waiting = [action]
    return lambda done, total: done == count and waiting and waiting.pop()()


def stop():
    raise StopError


def format_version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def assert_close(stored, expected):
    """A record is rounded to 0.01 mm. Another scan of the same person lies many times further off."""
    assert (np.linalg.norm(stored - expected, axis=-1) < 0.03 * np.linalg.norm(expected, axis=-1)).all()


def assert_moved(path, model):
    """Every template is what the model makes of the record, and the index leads to it."""
    with Gallery(path) as gallery:
        assert gallery.model.fingerprint == model.fingerprint
        for person in gallery.people():
            faces = [gallery.face(person, scan.id) for scan in gallery.scans(person)]
            templates, stored = model.encode(faces), gallery.export(person)
            assert_close([scan["template"] for scan in stored["scans"]], templates)
            if apart := stored["other_templates"]:  # Here that is only ever a second scan.
                assert_close([stored["template"], *apart], templates)
            else:
                assert_close(stored["template"], model.pool(templates))
            assert best(gallery, faces[:1]) == [gallery.person(person.name).name]
        assert [change.action for change in gallery.changes()].count("migrate") <= 1
        gallery.backup(checked := path.with_name("checked.db"))
        checked.unlink()
    assert format_version(path) == 2


def worker(*arguments):
    command = [sys.executable, HERE / "migrating_worker.py", NEW_FILE, *map(str, arguments)]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE)


def test_todays_default_names_everybody_in_their_own_alignment(old, probes, monkeypatch):
    monkeypatch.setattr(Model, "default", staticmethod(TODAYS_DEFAULT))
    assert best(old, probes) == NAMES
    assert old.model.fingerprint == TODAYS_DEFAULT().fingerprint
    old.rebuild()
    assert [old.identify(probe).name for probe in probes] == NAMES


def test_todays_default_is_the_last_that_was_shipped():
    assert SHIPPED[-1] == TODAYS_DEFAULT().fingerprint


def test_a_record_gives_the_template_that_was_enrolled(old):
    assert old.model.fingerprint == OLD_FINGERPRINT
    for name in NAMES:
        for scan in old.export(name)["scans"]:
            face = old.face(name, scan["id"])
            np.testing.assert_allclose(face.points, scan["points"], atol=1e-3)
            assert_close(scan["template"], old.model.encode([face])[0])


def test_the_first_search_moves_it_and_keeps_all_but_the_calibration(path, new, probes, files):
    reports = []
    with Gallery(path, migration_progress=lambda *report: reports.append(report)) as gallery:
        kept = gallery.people(), gallery.keys.list(), [gallery.scans(name) for name in NAMES]
        old_template = np.float32(gallery.export("p1")["template"]).tobytes()[:16]
        assert old_template in files()
        assert any(
            "calibration of the old one has lapsed" in note for note in gallery.identify(probes[0]).notes
        )
        assert best(gallery, probes) == NAMES
        assert reports == [(done, 6) for done in range(7)]
        assert (gallery.people(), gallery.keys.list(), [gallery.scans(name) for name in NAMES]) == kept
        assert (gallery.rates, gallery.model.calibration) == (Rates(0.002, 0.02), new.calibration)
        gallery.calibrate(force=True)
        assert gallery.migrate() == ()
    assert old_template not in files()
    assert_moved(path, new)


@pytest.mark.parametrize(
    "use",
    [
        lambda gallery, face: gallery.verify("p1", face),
        lambda gallery, face: gallery.enroll("p1", face, force=True),
        lambda gallery, face: gallery.enroll_many([("p1", face)]),
        lambda gallery, face: gallery.calibrate(force=True),
        lambda gallery, face: gallery.rebuild(),
        lambda gallery, face: gallery.warm_up(),
        lambda gallery, face: create_app(gallery, Settings()).state.service.close(),
    ],
)
def test_whatever_needs_the_model_moves_it(old, path, new, face_of, use):
    use(old, face_of(1, 1))
    assert_moved(path, new)


def test_a_program_that_names_the_default_model_goes_on_working(path, new, face_of):
    with Gallery(path, Model.default()) as gallery:
        gallery.enroll("p1", face_of(1, 1), force=True)
    assert_moved(path, new)


def test_looking_at_it_changes_no_byte(old, files, tmp_path):
    before = files()
    old.people(), old.export("p0"), old.scans("p0"), old.face("p0"), old.changes(), old.model
    old.backup(tmp_path / "copy.db")
    assert files() == before


def test_a_model_that_the_user_chose_stays(old, path, new, face_of, tmp_path):
    with old._store.reading() as transaction:
        shipped = transaction.embedded_model()

    def stays(file, model=None):
        with Gallery(file, model) as gallery:
            before = gallery.model.fingerprint
            gallery.enroll("p1", face_of(1, 1), force=True)
            return gallery.model.fingerprint == before

    assert stays(path, shipped)
    old.rebuild(shipped)
    assert stays(path)
    old.rebuild()
    assert stays(path)
    Gallery(tmp_path / "created.db", shipped, create=True).close()
    assert stays(tmp_path / "created.db")


def test_a_users_own_model_stays(old, face_of, tmp_path, monkeypatch):
    calibrated = old.model
    monkeypatch.setattr(Model, "default", staticmethod(lambda: calibrated))
    Gallery(tmp_path / "calibrated.db", calibrated, create=True).close()
    other = replace(calibrated)
    vars(other)["fingerprint"] = "of a later release"
    monkeypatch.setattr(Model, "default", staticmethod(lambda: other))
    for file in (
        tmp_path / "calibrated.db",
        shutil.copy(HERE / "version_1" / "gallery.db", tmp_path / "own.db"),
    ):
        before = Path(file).read_bytes()
        with Gallery(file) as gallery:
            gallery.identify(face_of(1, 1))
        assert Path(file).read_bytes() == before


def test_others_change_the_gallery_meanwhile(old, path, new, face_of, files, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    with Gallery(path, old.model) as other:

        def change():
            assert best(other, [face_of(1, 1)]) == ["p1"]
            staged = new.encode([other.face("p1"), other.face("p0", other.scans("p0")[1].id)])
            traces = [template.tobytes()[:16] for template in staged]
            assert all(trace in files() for trace in traces)
            other.remove("p1")
            other.remove_scan("p0", other.scans("p0")[1].id)
            assert not any(trace in files() for trace in traces)
            other.rename("p2", "Renamed")
            other.enroll("p3", face_of(3, 1), force=True)  # who is being encoded just now
            other.remove("p5")
            other.enroll("p6", face_of(6), force=True)

        assert len(old.migrate(progress=at(3, change))) == 1
    assert [(each.name, each.scans) for each in old.people()] == [
        ("p0", 1),
        ("Renamed", 1),
        ("p3", 2),
        ("p4", 1),
        ("p6", 1),
    ]
    assert_moved(path, new)


def test_slots_that_were_freed_meanwhile_are_used_again(tmp_path, new, face_of, monkeypatch):
    monkeypatch.setattr(index, "CHUNK", 1)
    with Gallery(tmp_path / "new.db") as gallery:
        gallery.enroll_many([(f"p{person}", face_of(person)) for person in range(4)], force=True)
        gallery.rebuild(progress=at(4, lambda: [gallery.remove(name) for name in ("p0", "p3")]))
        assert_moved(gallery.path, new)
        gallery.enroll_many([(f"p{person}", face_of(person)) for person in (3, 4, 5)], force=True)
        assert_moved(gallery.path, new)


def test_threads_and_connections_search_at_once(old, path, new, probes):
    with Gallery(path) as other, ThreadPoolExecutor(6) as threads:
        found = threads.map(lambda gallery, probe: best(gallery, [probe])[0], [old, other] * 3, probes)
        assert list(found) == NAMES
    assert_moved(path, new)


def test_a_migration_leaves_a_running_rebuild_alone_but_not_an_abandoned_one(old, path, new, monkeypatch):
    with pytest.raises(StopError):
        old.rebuild(old.model, progress=at(2, stop))
    assert "being rebuilt with another model" in old.migrate()[0]
    monkeypatch.setattr(rebuilding, "_ABANDONED_SECONDS", 0)
    with Gallery(path) as later:
        later.migrate()
    assert_moved(path, new)


def test_of_two_rebuilds_the_later_wins(old, path, new):
    with Gallery(path) as other, pytest.raises(GalleryError, match="later rebuild"):
        old.rebuild(old.model, progress=at(2, lambda: other.rebuild(new)))
    assert_moved(path, new)


def test_a_damaged_record_locks_nobody_out(old, path, new, face_of):
    record = pack_points(np.array(old.export("p3")["scans"][0]["points"]))[:16]
    old.close()
    path.write_bytes(path.read_bytes().replace(record, bytes(16)))
    with Gallery(path) as gallery:
        found = gallery.identify(face_of(1, 1))
        assert (found.candidates[0].name, "of 'p3' cannot be encoded" in found.notes[-1]) == ("p1", True)
        gallery.remove("p3")
    with Gallery(path) as gallery:
        gallery.migrate()
    assert_moved(path, new)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize("protected", ["file", "folder"])
def test_a_read_only_gallery_answers_with_its_old_model(path, face_of, files, protected):
    before, place = files(), path if protected == "file" else path.parent
    place.chmod(0o555)
    with Gallery(path) as gallery:
        found = gallery.identify(face_of(1, 1))
    place.chmod(0o700)
    assert (found.candidates[0].name, found.calibration, files()) == ("p1", "user", before)
    assert found.notes[-1].endswith(f"{place} is read-only.")


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_on_a_full_disk_it_answers_with_its_old_model(path, new, probe_file):
    output = worker(path, probe_file, "limit", path.stat().st_size).communicate()[0]
    assert output.startswith(f"p1 {OLD_FINGERPRINT} ")
    assert output.strip().endswith("Is the disk full?")
    with Gallery(path) as gallery:
        gallery.migrate()
    assert_moved(path, new)


def test_it_resumes_after_kills_within_a_batch_and_within_the_switch(path, new, probe_file, tmp_path):
    assert worker(path, probe_file, "add", 3).communicate()[0].split() == ["0", "1", "2"]
    assert format_version(path) == 2
    assert worker(path, probe_file, "switch", 1).communicate()[0].split() == ["2", "3", "4", "5", "6"]
    reports = []
    with Gallery(path) as gallery:
        assert gallery.model.fingerprint == OLD_FINGERPRINT
        gallery.backup(tmp_path / "halfway.db")
        gallery.migrate(progress=lambda done, total: reports.append(done))
    assert reports == [6]
    assert_moved(path, new)
    with Gallery(tmp_path / "halfway.db") as copy:
        copy.migrate()
    assert_moved(tmp_path / "halfway.db", new)


@pytest.mark.parametrize("command", [("identify",), ("verify", "p1"), ("enroll", "--force", "--name", "p1")])
def test_a_command_tells_of_it_once_and_beside_its_json(cli, path, probe_file, command):
    first, second = (cli(command[0], path, *command[1:], probe_file, "--json") for _ in range(2))
    assert [record["ok"] for record in first.records] == [True]
    assert ("Moving people.db" in first.stderr, first.stderr.count("has lapsed")) == (True, 1)
    assert ("Moving" in second.stderr, "has lapsed" in second.stderr) == (False, False)
