import subprocess
import sys
import time
from pathlib import Path

import pytest
from invented_faces import invented_face, invented_model

from facet3d.gallery import Gallery
from facet3d.gallery.storage.file import database

KEY = "the key of these tests"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "people.db"


@pytest.fixture
def empty(path):
    with Gallery(path, invented_model(), create=True) as gallery:
        yield gallery


@pytest.fixture
def gallery(empty):
    """ada, bob and cyd are the invented people 0, 1 and 2, with their scan 0."""
    for person, name in enumerate(["ada", "bob", "cyd"]):
        empty.enroll(name, invented_face(person))
    return empty


@pytest.fixture
def saved(tmp_path):
    """saved(person, session): the path of an invented face's file."""

    def save(person, session=0, name=None):
        file = tmp_path / (name or f"{person}-{session}.face")
        file.parent.mkdir(parents=True, exist_ok=True)
        invented_face(person, session).save(file)
        return file

    return save


@pytest.fixture
def files(tmp_path):
    """files(): the bytes of the gallery and of anything that SQLite keeps beside it."""
    return lambda: b"".join(file.read_bytes() for file in tmp_path.glob("people.db*"))


@pytest.fixture
def encrypted(monkeypatch):
    """Ask for it before a gallery, which then has this key, in other processes too."""
    monkeypatch.setenv("FACET3D_GALLERY_KEY", KEY)
    return KEY


@pytest.fixture(params=["plain", "encrypted"])
def either(request):
    """The test runs without `encrypted`, and with it."""
    return request.getfixturevalue("encrypted") if request.param == "encrypted" else None


@pytest.fixture
def no_waiting(monkeypatch):
    """Waiting for the disk at each of many changes would only slow a test."""
    settings = (*database._CONNECTION_SETTINGS, "PRAGMA synchronous = OFF")
    monkeypatch.setattr(database, "_CONNECTION_SETTINGS", settings)


@pytest.fixture
def clock(monkeypatch):
    """clock(days) sets the clock that far ahead of the true time."""
    true_time = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: true_time() + days * 86_400)


@pytest.fixture
def die_in(path):
    """die_in(work, *arguments): the exit status of `dying_worker` on the gallery."""
    worker = [sys.executable, Path(__file__).with_name("dying_worker.py"), path]
    return lambda *arguments: subprocess.run([*worker, *arguments], check=False).returncode
