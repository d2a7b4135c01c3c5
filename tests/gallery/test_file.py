"""Files that are missing, foreign, too new, damaged or replaced."""

import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest
from invented_faces import invented_face, invented_model

from facet3d.errors import GalleryError
from facet3d.gallery import Gallery, GalleryBusyError
from facet3d.gallery.storage.file import database
from facet3d.gallery.storage.records import pack_points


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def assert_refused_unchanged(path, message):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    for use in (lambda g: g.identify(invented_face(0, 1)), lambda g: g.enroll("ada", invented_face(0, 1))):
        with pytest.raises(GalleryError, match=message), Gallery(path) as gallery:
            use(gallery)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


@pytest.mark.parametrize(
    "use",
    [len, Gallery.people, Gallery.rebuild, lambda g: g.identify(invented_face(0)), lambda g: g.remove("ada")],
)
def test_a_mistyped_path_is_an_error_and_creates_nothing(path, use):
    with Gallery(path) as gallery, pytest.raises(GalleryError, match="no gallery at"):
        use(gallery)
    assert not path.exists()


def test_a_folder_and_a_missing_folder(tmp_path):
    with pytest.raises(GalleryError, match="is a folder"):
        Gallery(tmp_path)
    with pytest.raises(GalleryError, match="Check the path"):
        Gallery(tmp_path / "nowhere" / "people.db", invented_model(), create=True)


def test_an_empty_file_is_no_gallery_until_somebody_is_enrolled(path):
    path.touch(mode=0o644)
    with Gallery(path, invented_model()) as gallery:
        with pytest.raises(GalleryError, match="no gallery at"):
            len(gallery)
        assert path.stat().st_size == 0
        gallery.enroll("ada", invented_face(0))
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database(path, journal):
    run_sql(path, f"PRAGMA journal_mode = {journal}; CREATE TABLE people (name)")
    assert_refused_unchanged(path, "another program")


def test_another_programs_database_that_is_all_in_its_log(tmp_path, path):
    (tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(path)) as running:
        running.executescript("PRAGMA journal_mode = WAL; CREATE TABLE people (name)")
        for file in tmp_path.glob("people.db*"):
            shutil.copy(file, tmp_path / "copy")
    assert_refused_unchanged(tmp_path / "copy" / path.name, "another program")


@pytest.mark.parametrize("content", [b"x", b"ply\nformat ascii 1.0\n" * 100])
def test_a_file_that_is_no_database(path, content):
    path.write_bytes(content)
    assert_refused_unchanged(path, "not a gallery")


def test_a_newer_format(gallery, path):
    run_sql(path, "PRAGMA user_version = 99")
    assert_refused_unchanged(path, "Upgrade facet3d")
    with pytest.raises(GalleryError, match="Upgrade facet3d"):
        gallery.remove("ada")


@pytest.mark.parametrize("share", [0.001, 0.5, 0.99])
def test_a_file_that_is_cut_short(gallery, path, share):
    gallery.close()
    os.truncate(path, int(path.stat().st_size * share))
    assert_refused_unchanged(path, "damaged")


def flip_a_bit(path, near):
    content = bytearray(path.read_bytes())
    assert near in content
    path.write_bytes(content.replace(near, bytes([near[0] ^ 1]) + near[1:]))


def test_one_wrong_bit_in_a_template(gallery, path):
    gallery.close()
    flip_a_bit(path, invented_model().encode([invented_face(0)]).tobytes()[:16])
    assert_refused_unchanged(path, "damaged")


def test_a_fault_in_the_program_is_not_called_damage(gallery):
    with pytest.raises(KeyError), gallery._store.writing():
        raise KeyError


def test_a_backup_is_private_whole_and_never_replaces_a_file(gallery, tmp_path):
    copy = tmp_path / "copy.db"
    gallery.backup(copy)
    gallery.remove("ada")
    with pytest.raises(GalleryError, match="exists"):
        gallery.backup(copy)
    with Gallery(copy) as restored:
        assert restored.identify(invented_face(0, 1)).name == "ada"
    assert os.name == "nt" or stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_a_damaged_gallery_is_not_backed_up(gallery, path, tmp_path):
    flip_a_bit(path, pack_points(invented_face(1).points)[:16])
    with Gallery(path) as damaged, pytest.raises(GalleryError, match=r"people\.db is damaged"):
        damaged.backup(tmp_path / "copy.db")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="Windows lets nobody move an open file")
def test_a_gallery_that_was_moved_away_is_not_made_again(gallery, path, tmp_path):
    with Gallery(path) as running:
        path.rename(tmp_path / "moved.db")
        with pytest.raises(GalleryError, match="any more"):
            running.enroll("dan", invented_face(3))
        assert not path.exists()
        (tmp_path / "moved.db").rename(path)
        assert len(running) == 3


def test_a_writer_that_never_lets_go(gallery, path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    with Gallery(path) as other, other._store.writing():
        with pytest.raises(GalleryBusyError):
            gallery.remove("ada")
        assert gallery.identify(invented_face(0, 1)).name == "ada"


def test_a_closed_gallery_says_so(gallery):
    gallery.close()
    with pytest.raises(GalleryError, match="closed"):
        len(gallery)
