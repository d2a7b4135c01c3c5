"""Backups, and putting them back by the command or by hand."""

import os
import shutil
import signal
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from invented_faces import invented_face, invented_model

from facet3d.errors import GalleryError, UsageError
from facet3d.gallery import Gallery

posix = pytest.mark.skipif(
    os.name == "nt", reason="Windows has neither these signals nor replaces open files"
)


def names(people):
    return [person.name for person in people]


def known(gallery):
    return [gallery.identify(invented_face(person, 7)).name for person in range(4)]


@pytest.fixture
def backup(gallery, tmp_path):
    gallery.backup(tmp_path / "backup.db")
    return tmp_path / "backup.db"


def test_a_restore_keeps_removals_and_revoked_keys_unless_told(either, gallery, cli, path, tmp_path, files):
    lost, kept = gallery.keys.add("lost"), gallery.keys.add("kept")
    gallery.rename("bob", "Bob Leaving")
    [wrong] = gallery.enroll("ada", invented_face(0, 1))
    gallery.backup(backup := tmp_path / "backup.db")
    gallery.remove("Bob Leaving"), gallery.remove_scan("ada", wrong.scan_id), gallery.keys.revoke("lost")
    gallery.enroll("dan", invented_face(3)), gallery.rename("cyd", "a slip")
    later, log, content = gallery.keys.add("later"), gallery.changes(), backup.read_bytes()

    for _ in range(2):  # The second must still know of the removals.
        run = cli("gallery", "restore", path, backup)
        assert (run.status, "Brought back" in run.stdout, "Still removed: 1 person" in run.stdout) == (
            0,
            False,
            True,
        )
        assert (known(gallery), gallery.person("ada").scans) == (["ada", None, "cyd", None], 1)
        assert [bool(gallery.keys.lookup(key)) for key in (lost, kept, later)] == [False, True, True]
        assert b"Leaving" not in files()
    assert gallery.changes()[: len(log)] == log and gallery.changes()[len(log)].action == "restore"

    run = cli("gallery", "restore", path, backup, "--undo-removals")
    assert "Brought back: Bob Leaving\nKey brought back: lost" in run.stdout
    assert gallery.restore(backup).brought_back == ()
    assert (known(gallery)[1], gallery.person("ada").scans) == ("Bob Leaving", 2)
    assert gallery.keys.lookup(lost) and backup.read_bytes() == content


def test_it_says_who_goes_and_who_comes_back(gallery, backup, tmp_path):
    gallery.enroll("dan", invented_face(3))
    gallery.backup(tmp_path / "later.db")
    assert names(gallery.restore(backup).dropped) == ["dan"]
    assert names(gallery.restore(tmp_path / "later.db").brought_back) == ["dan"]


def test_it_lengthens_no_expiry_and_starts_no_record(gallery, tmp_path):
    gallery.recognitions.keep(timedelta(days=1))
    known(gallery)
    gallery.backup(tmp_path / "backup.db")
    until = gallery.annotate("ada", expires=datetime.now() + timedelta(days=1)).expires
    gallery.remove("bob"), gallery.verify("cyd", invented_face(2, 1))
    gallery.restore(tmp_path / "backup.db")
    assert (gallery.person("ada").expires, names(gallery.recognitions.list())) == (
        until,
        ["ada", "cyd", "cyd"],
    )
    gallery.recognitions.keep(None)
    gallery.restore(tmp_path / "backup.db")
    assert (gallery.recognitions.retention, gallery.recognitions.list()) == (None, [])


@pytest.mark.parametrize("damaged", [b'"fmr":0.0001', b'"cyd"'])
def test_a_damaged_gallery_is_restored_with_its_removals(gallery, backup, path, cli, damaged):
    gallery.remove("bob")
    gallery.close()
    path.write_bytes(path.read_bytes().replace(damaged, damaged[:-1] + b"3"))
    assert cli("gallery", "list", path).status == 2
    assert cli("gallery", "restore", path, backup, "--json").records[0]["brought_back"] == []
    with Gallery(path) as restored:
        assert known(restored) == ["ada", None, "cyd", None]


def test_a_gallery_that_tells_nothing_needs_the_option(gallery, backup, path, cli):
    gallery.close()
    os.truncate(path, 20_000)
    assert "--undo-removals" in cli("gallery", "restore", path, backup).stderr
    assert cli("gallery", "restore", path, backup, "--undo-removals").stdout.count("Brought back") == 3
    path.unlink()
    assert cli("gallery", "restore", path, backup).stdout.count("Brought back") == 3
    assert sorted(path.parent.iterdir()) == [backup, path]


def test_a_wrong_backup_changes_nothing(gallery, backup, path, tmp_path, files, clock):
    clock(1)
    Gallery(tmp_path / "other.db", invented_model(), create=True).close()
    backup.write_bytes(backup.read_bytes().replace(b'"cyd"', b'"cyc"'))
    before = files()
    for file, message in {
        backup: "backup.db is damaged",
        "other.db": "another gallery",
        "no.db": "no backup",
    }.items():
        with pytest.raises(GalleryError, match=message):
            gallery.restore(tmp_path / file)
    with pytest.raises(UsageError):
        gallery.restore(path)
    assert files() == before


@pytest.mark.parametrize("undo", [False, True])
def test_a_renewed_expiry_is_not_undone(gallery, tmp_path, clock, undo):
    gallery.annotate("ada", expires=datetime.now() + timedelta(days=2))
    gallery.backup(tmp_path / "backup.db")
    until = gallery.annotate("ada", expires=datetime.now() + timedelta(days=365)).expires
    clock(3)
    assert gallery.restore(tmp_path / "backup.db", undo_removals=undo).people == 3
    assert gallery.person("ada").expires == until


def test_backups_in_the_same_second_do_not_relate_two_galleries(gallery, tmp_path, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    with Gallery(tmp_path / "other.db", invented_model()) as other:
        other.enroll("dan", invented_face(3))
        for number, each in enumerate([gallery, other, other]):
            each.backup(tmp_path / f"{number}.db")
    with pytest.raises(GalleryError, match="another gallery"):
        gallery.restore(tmp_path / "2.db")


def test_one_damaged_person_loses_nothing_of_the_others(gallery, backup, path):
    until = gallery.annotate("ada", expires=datetime.now() + timedelta(days=9)).expires
    gallery.enroll("dan", invented_face(3))
    gallery.close()
    path.write_bytes(path.read_bytes().replace(b'"bob"', b'"boc"'))
    with Gallery(path) as damaged, pytest.warns(UserWarning, match="damaged"):
        assert names(damaged.restore(backup).dropped) == ["dan"]
        assert damaged.person("ada").expires == until


def test_swapped_paths_leave_the_backup_alone(gallery, backup, path, cli):
    gallery.remove("bob")
    before, run = backup.read_bytes(), cli("gallery", "restore", backup, path, "--undo-removals")
    assert (run.status, "earlier copy" in run.stderr, backup.read_bytes()) == (2, True, before)


def test_erased_recognitions_stay_erased(gallery, tmp_path):
    gallery.recognitions.keep(timedelta(days=1))
    known(gallery)
    gallery.backup(tmp_path / "backup.db")
    gallery.recognitions.keep(None), gallery.recognitions.keep(timedelta(days=1))
    gallery.restore(tmp_path / "backup.db")
    assert gallery.recognitions.list() == []


def test_the_log_has_a_list_that_left_and_no_look_that_nobody_had(gallery, path, cli, tmp_path):
    before = len(gallery.changes())
    assert gallery.proportions_note(gallery.people()) is None
    cli("gallery", "list", path, "--csv", tmp_path / "people.csv")
    assert [change.action for change in gallery.changes()[before:]] == ["export_people"]


def test_a_restore_that_is_killed_changes_nothing(gallery, backup, die_in):
    gallery.enroll("dan", invented_face(3))
    assert die_in("restore", backup) == 9
    assert known(gallery) == ["ada", "bob", "cyd", "dan"]


@posix
@pytest.mark.parametrize("put", [shutil.move, shutil.copyfile])
def test_a_running_process_follows_one_backup_put_over_another(gallery, path, tmp_path, put):
    key = gallery.keys.add("door")
    gallery.backup(first := tmp_path / "first.db")
    gallery.remove("ada"), gallery.keys.revoke("door")
    gallery.backup(second := tmp_path / "second.db")
    assert first.read_bytes()[24:40] == second.read_bytes()[24:40]  # all that SQLite looks at
    with pytest.warns(UserWarning, match="replaced by an older copy"):
        put(first, path)
        assert known(gallery)[0] == "ada" and gallery.keys.lookup(key)
    put(second, path)
    assert known(gallery)[0] is gallery.keys.lookup(key) is None
    gallery.enroll("dan", invented_face(3))
    gallery.backup(tmp_path / "checked.db")


@pytest.mark.parametrize("kind", ["backup", "copy", "format 1"])
def test_a_crashs_journal_is_not_replayed_into_another_file(gallery, backup, path, die_in, kind):
    if kind != "backup":
        shutil.copyfile(path if kind == "copy" else Path(__file__).parent / "version_1/gallery.db", backup)
    gallery.enroll("dan", invented_face(3))
    gallery.close()
    assert die_in("remove", "ada") == 9
    shutil.copyfile(backup, path)
    with pytest.warns(UserWarning, match=r"Deleted .*-journal"), Gallery(path) as restored:
        assert len(restored.people()) == 3
    assert path.read_bytes() == backup.read_bytes()


@posix
def test_a_backup_that_is_stopped_leaves_no_copy(gallery, path, tmp_path, die_in):
    assert die_in("backup", tmp_path / "copy.db", "SIGTERM") == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == [path]
    assert die_in("backup", tmp_path / "copy.db", "SIGKILL") == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 2
    gallery.backup(tmp_path / "copy.db")
    assert sorted(tmp_path.iterdir()) == [tmp_path / "copy.db", path]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
