"""Files of the first release, which every later one must open. Scores may change; these facts may not."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from facet3d.errors import GalleryError
from facet3d.gallery import Gallery
from facet3d.matching import Model

FOLDER = Path(__file__).parent / "version_1"
NAMES = ["first", "второй", "=third"]


@pytest.fixture
def old(path):
    with Gallery(shutil.copy(FOLDER / "gallery.db", path)) as gallery:
        yield gallery


def test_its_people_and_their_data_are_there(old):
    first, second, _ = people = old.people()
    assert [(person.name, person.scans) for person in people] == list(zip(NAMES, [2, 1, 1], strict=True))
    assert (first.notes, first.expires, second.expires.year) == ("Agreed to a test", None, 2999)
    assert [old.person(name) for name in NAMES] == people
    assert [scan.file for scan in old.scans("first")] == ["0-0.ply", "0-1.ply"]
    assert [(key.name, key.per_minute) for key in old.keys.list()] == [("door", 30)]
    assert [change.action for change in old.changes("=third")] == ["add_person", "add_scan", "rename"]

    records = [np.array(scan["points"]) for name in NAMES for scan in old.export(name)["scans"]]
    summaries = [[len(points), *points.mean(axis=0), *points[-1]] for points in records]
    np.testing.assert_allclose(summaries, np.loadtxt(FOLDER / "records.txt"), atol=0.006)


@pytest.mark.parametrize("model", [None, FOLDER / "model.safetensors", "default"])
def test_it_identifies_after_a_rebuild(old, model):
    assert old.rebuild(Model.default() if model == "default" else model) == 3
    assert [old.identify(FOLDER / f"probe-{i}.ply").candidates[0].name for i in range(3)] == NAMES
    assert [old.identify(old.face(name), fmr=0.01).name for name in NAMES] == NAMES


def test_it_takes_changes(old, tmp_path):
    old.rebuild()
    old.remove("first")
    old.enroll("fourth", FOLDER / "probe-0.ply")
    assert [person.name for person in old.people()] == [*NAMES[1:], "fourth"]
    old.backup(tmp_path / "checked.db")


def everything(gallery):
    exports = [gallery.export(name) | {"changes": None} for name in NAMES]
    return gallery.people(), exports, gallery.keys.list(), gallery.rates


def test_looking_changes_nothing_even_after_an_expiry(old, cli, path, files, clock, tmp_path):
    before = files()
    clock(365 * 1000)
    for command in (("list",), ("export", "first"), ("log",), ("backup", tmp_path / "copy.db")):
        run = cli("gallery", command[0], path, *command[1:])
        assert (run.status, "NOT erased" in run.stderr) == (0, command == ("list",))
    assert files() == before


def test_a_scheduled_list_still_erases_who_has_expired(old, cli, path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE people SET expires = 1000 WHERE number = (SELECT min(number) FROM people)")
        connection.execute("UPDATE changes SET time = ?", (int(time.time()),))
    assert cli("gallery", "list", path).status == 0
    assert b"Agreed to a test" not in path.read_bytes()
    assert [person.name for person in old.people()] == NAMES[1:]


def test_a_change_upgrades_it_whole_even_after_a_kill_halfway(old, path, die_in):
    before, content = everything(old), path.read_bytes()
    assert die_in("upgrade") == 9
    assert Path(f"{path}-journal").exists() and path.read_bytes() != content
    assert everything(old) == before and path.read_bytes() == content
    log = old.changes()
    old.purge()
    assert (old.changes()[:-1], old.changes()[-1].action) == (log, "upgrade")
    assert everything(old) == before
    old.encrypt("the key of this test")
    assert everything(old) == before


def test_it_can_be_restored_from_and_over(old, tmp_path):
    before = everything(old)
    with Gallery(tmp_path / "new.db", key="the key of this test") as new:
        new.restore(FOLDER / "gallery.db")
        assert everything(new) == before
    old.backup(tmp_path / "backup.db")
    old.remove("=third")
    assert old.restore(tmp_path / "backup.db").kept_out == 1


def test_a_key_that_it_revoked_stays_revoked(old, path):
    with closing(sqlite3.connect(path)) as connection:  # as release 0.1.0 does
        connection.executescript(
            "DELETE FROM device_keys; INSERT INTO changes SELECT NULL, max(time), 'revoke_key', NULL, NULL, "
            "'cli' FROM changes"
        )
    old.restore(FOLDER / "gallery.db")
    assert old.keys.list() == []


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE people SET enrolled = x'01020304'",
        "UPDATE people SET enrolled = 1 << 40",
        "UPDATE people SET name_cell = 99 WHERE number = 1",
        "UPDATE people SET slot = 4 - slot WHERE slot IN (1, 3)",
        "UPDATE scans SET record_cell = 2 WHERE record_cell = 1",
        "UPDATE scans SET enrolled = 'a'",
        "UPDATE changes SET time = x'00'",
        "UPDATE state SET dimensions = dimensions - 1",
        "UPDATE state SET people = 'a'",
        "UPDATE state SET fmr = -fmr",
        "UPDATE state SET calibration = '{}'",
    ],
)
def test_an_impossible_value_is_called_damage(old, path, damage, tmp_path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(damage)
    for use in (old.people, lambda: old.remove("first"), lambda: old.backup(tmp_path / "copy.db")):
        with pytest.raises(GalleryError, match="is damaged"):
            use()


def test_its_journal_is_not_replayed_into_its_backup(old, path, tmp_path, die_in):
    old.backup(backup := tmp_path / "backup.db")
    old.close()
    assert die_in("upgrade") == 9
    shutil.copyfile(backup, path)
    with pytest.warns(UserWarning, match="Deleted"), Gallery(path) as restored:
        assert [person.name for person in restored.people()] == NAMES
    assert path.read_bytes() == backup.read_bytes()
