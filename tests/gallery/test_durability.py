"""An acknowledged change is never lost, and half of one never shows."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from invented_faces import invented_face, invented_model

from facet3d.errors import GalleryError
from facet3d.gallery import Gallery
from facet3d.gallery.errors import DiskError
from facet3d.gallery.storage.file.database import Database

KILLS = int(os.environ.get("FACET3D_TEST_KILLS", "6"))
HERE = Path(__file__).parent


@pytest.fixture
def start(path, tmp_path):
    model = tmp_path / "model.safetensors"
    invented_model().save(model)

    def start_worker(*arguments):
        command = [sys.executable, HERE / "worker.py", path, model, *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE.parent), *sys.path])}
        return subprocess.Popen(
            command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    return start_worker


def assert_sound(path, output):
    """Hold the gallery to what the workers printed. Returns how many people it has."""
    said = defaultdict(set)
    for line in output.splitlines():
        word, person = line.split()
        said[word].add(int(person))
    with Gallery(path, invented_model(), create=True) as gallery, tempfile.TemporaryDirectory() as folder:
        people = {int(person.name[1:]): person for person in gallery.people()}
        assert said["enrolled"] - said["removing"] <= people.keys()
        assert not said["removed"] & people.keys()
        assert len(gallery) == len(people)
        assert all((person.scans, person.notes) == (3, "agreed") for person in people.values())
        for number, person in list(people.items())[-20:]:
            assert gallery.identify(invented_face(number, 4)).name == person.name
            assert gallery.person(person.name) == person
        gallery.backup(Path(folder, "checked.db"))  # which checks every page and checksum
    return len(people)


def test_kills_at_random_moments(either, start, path):
    moments, output = random.Random(0), ""
    for kill in range(KILLS):
        with start(kill * 3000, 3000) as worker:
            # The first kill lands while the file is made, the others at any step of later changes.
            lines = [worker.stdout.readline() for _ in range(2 if kill else 1)]
            time.sleep(moments.uniform(0, 0.05 if kill else 0.01))
            assert worker.poll() is None, worker.stderr.read()
            worker.kill()
            output += "".join(line for line in (*lines, *worker.stdout) if line.endswith("\n"))
        count = assert_sound(path, output)
    assert count >= KILLS - 1


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_full_disk(either, gallery, start, path):
    for name in ("ada", "bob", "cyd"):
        gallery.remove(name)
    output, errors = start(0, 3000, path.stat().st_size + 200_000).communicate()
    count = assert_sound(path, output)
    assert count == output.count("enrolled") - output.count("removed") > 0
    assert errors.strip().endswith(f"Is the disk full? People: {count}")
    assert gallery.enroll("ada", invented_face(5000))[0].added


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_removals_need_no_room_to_grow(encrypted, empty, path):
    empty.enroll_many((f"person {number}", invented_face(number)) for number in range(100))
    empty.keys.add("door")
    program = (
        "import resource, sys, facet3d; resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)\n"
        "gallery = facet3d.Gallery(sys.argv[1]); gallery.keys.revoke('door')\n"
        "for person in gallery.people()[1:]: gallery.remove(person)"
    )
    subprocess.run([sys.executable, "-c", program, path, str(path.stat().st_size)], check=True)
    assert ([person.name for person in empty.people()], empty.keys.list()) == (["person 0"], [])
    empty.backup(path.with_name("checked.db"))


def test_a_removal_needs_no_room_for_a_journal(gallery, path, files, monkeypatch):
    writing = Database.writing

    def on_a_full_disk(database, *, journalled=True, **options):
        if journalled:
            raise DiskError("Is the disk full?", full=True)
        return writing(database, journalled=False, **options)

    gallery.rename("bob", "Bob Leaving")
    size = path.stat().st_size
    monkeypatch.setattr(Database, "writing", on_a_full_disk)
    with pytest.raises(GalleryError, match="disk full"):
        gallery.enroll("dan", invented_face(3))
    gallery.remove("Bob Leaving")
    assert (len(gallery), b"Leaving" in files(), path.stat().st_size <= size) == (2, False, True)


def test_four_processes_create_enrol_remove_and_search_at_once(start, path):
    workers = [start(first, 45) for first in range(0, 1200, 300)]
    outputs, errors = zip(*(worker.communicate() for worker in workers), strict=True)
    assert errors == ("",) * 4
    assert assert_sound(path, "".join(outputs)) == 4 * 30


def test_many_threads_share_one_gallery(empty):
    def visit(person):
        empty.enroll(f"p{person}", invented_face(person))
        empty.enroll("shared", invented_face(999, person))
        assert empty.identify(invented_face(person, 1)).name == f"p{person}"
        if person % 2:
            empty.remove(f"p{person}")
            candidates = empty.identify(invented_face(person, 1)).candidates
            assert f"p{person}" not in [each.name for each in candidates]

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(visit, range(80)))
    assert (len(empty), empty.person("shared").scans) == (41, 80)
