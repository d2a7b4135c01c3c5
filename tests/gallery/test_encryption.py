"""Keys. test_erasure searches the bytes, and test_durability has the kills and full disks."""

import os
import stat

import pytest
from invented_faces import invented_face

from facet3d.errors import GalleryError, UsageError
from facet3d.gallery import Gallery

OTHER = "another key than that one"


def test_a_gallery_is_encrypted_and_its_key_changed(gallery, cli, path, tmp_path, monkeypatch):
    gallery.enroll_many((f"p{person}", invented_face(person)) for person in (4, 5))
    gallery.calibrate(force=True)
    before = gallery.people(), gallery.identify(invented_face(1, 1))
    for key_file in (tmp_path / "first.key", tmp_path / "second.key"):
        assert cli("gallery", "encrypt", path, key_file).status == 0
        assert cli("gallery", "list", path).status == 2
        monkeypatch.setenv("FACET3D_GALLERY_KEY_FILE", str(key_file))
        with Gallery(path) as opened:
            assert (opened.people(), opened.identify(invented_face(1, 1))) == before
    assert os.name == "nt" or stat.S_IMODE(key_file.stat().st_mode) == 0o600
    with pytest.raises(GalleryError, match="is encrypted"):  # It was open all along.
        gallery.enroll("dan", invented_face(3))


def test_a_wrong_or_missing_key_changes_nothing(encrypted, gallery, cli, path, files, monkeypatch, tmp_path):
    gallery.backup(tmp_path / "backup.db")
    before = files()
    for key, message in {OTHER: "another key", None: "Give its key", "": "16 to"}.items():
        monkeypatch.setenv("FACET3D_GALLERY_KEY", key or "")
        if key is None:
            monkeypatch.delenv("FACET3D_GALLERY_KEY")
        for command, *more in (("remove", "ada"), ("restore", tmp_path / "backup.db", "--undo-removals")):
            run = cli("gallery", command, path, *more)
            assert (run.status, message in run.stderr) == (2, True)
    assert files() == before


def test_a_key_does_not_pass_a_plain_gallery_off_as_encrypted(gallery, cli, path, monkeypatch):
    monkeypatch.setenv("FACET3D_GALLERY_KEY", OTHER)
    assert "is not encrypted" in cli("gallery", "remove", path, "ada").stderr
    assert [cli("gallery", command, path).status for command in ("encrypt", "list")] == [0, 0]


def test_a_key_file_as_an_editor_saves_it(encrypted, gallery, path, tmp_path):
    (tmp_path / "key.txt").write_bytes(f"\ufeff{encrypted}\r\n".encode())
    with Gallery(path, key=tmp_path / "key.txt") as opened:
        assert len(opened) == 3
    with pytest.raises(UsageError, match="cannot be read"):
        Gallery(path, key=tmp_path / "missing")


def test_a_kill_while_the_key_changes_leaves_the_old_one(encrypted, gallery, path, die_in):
    assert die_in("encrypt", OTHER) == 9
    with pytest.raises(GalleryError, match="another key"):
        Gallery(path, key=OTHER)
    assert gallery.identify(invented_face(1, 1)).name == "bob"
    gallery.backup(path.with_name("checked.db"))


def test_a_backup_under_an_earlier_key_or_none_is_restored_under_todays(gallery, path, tmp_path, files):
    gallery.rename("ada", "Ada Lovelace")
    gallery.backup(tmp_path / "plain.db")
    gallery.encrypt("the first key of this test")
    gallery.backup(tmp_path / "first.db")
    gallery.encrypt(OTHER)
    with pytest.raises(GalleryError, match=r"first\.db is encrypted with another key"):
        gallery.restore(tmp_path / "first.db")
    for file, key in {"first.db": "the first key of this test", "plain.db": None}.items():
        assert gallery.restore(tmp_path / file, key=key).people == 3
        assert b"Lovelace" not in files()
    with Gallery(tmp_path / "new.db") as keyless, pytest.raises(GalleryError, match="would not be"):
        keyless.restore(path, key=OTHER)
