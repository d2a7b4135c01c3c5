import itertools
import pickle
import shutil
import sys
from concurrent.futures import Executor, Future

import pytest

from facet3d import ScanError, register, register_all
from facet3d.batch import cache, tasks


def one_by_one(paths, **options):
    for path in paths:
        try:
            yield register(path, **options)
        except ScanError as error:
            yield error


class OtherMachine(Executor):
    """Runs each task from its pickle, in a folder where relative paths lead nowhere."""

    def __init__(self, folder):
        self.folder = folder

    def submit(self, *call):
        future = Future()
        function, *arguments = pickle.loads(pickle.dumps(call))
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


@pytest.fixture
def registered(monkeypatch):
    """The names of the files that really get registered."""
    names = []

    def spy(source, **options):
        names.extend([source.name] if hasattr(source, "name") else [])
        return register(source, **options)

    monkeypatch.setattr(tasks, "register", spy)
    return names


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_batch_gives_what_each_scan_gives_alone(mixed_scans, outcomes, jobs):
    results = list(register_all(mixed_scans, jobs=jobs))
    assert outcomes(results) == outcomes(one_by_one(mixed_scans))
    assert [result.code for result in results[2:5]] == ["empty", "unreadable", "camera"]
    assert results[5].quality > 0


def test_then_replaces_the_face_and_may_refuse_it(mixed_scans):
    def refuse(face):
        raise ScanError("conflict", "taken.")

    assert list(register_all(mixed_scans[:1], lambda face: face.depth.shape)) == [(88, 72)]
    [refusal] = register_all(mixed_scans[:1], refuse)
    assert (refusal.code, refusal.path) == ("conflict", str(mixed_scans[0]))


def test_an_endless_stream_reports_progress_without_a_total(mixed_scans):
    calls = []
    results = register_all(itertools.repeat(mixed_scans[0]), progress=lambda *call: calls.append(call))
    assert len(list(itertools.islice(results, 2))) == 2
    assert calls == [(0, None), (1, None), (2, None)]


@pytest.mark.parametrize("camera", [None, "frames/intrinsics.json", "absent.json"])
def test_another_process_needs_no_shared_disk(mixed_scans, outcomes, tmp_path, monkeypatch, camera):
    monkeypatch.chdir(mixed_scans[2].parent)
    shutil.copy(mixed_scans[0], "cloud.xyz")
    paths = ["cloud.xyz", "empty.ply", "no-camera.png", "frames/p0000/1.png"]
    results = register_all(paths, executor=OtherMachine(tmp_path), camera=camera)
    assert outcomes(results) == outcomes(one_by_one(paths, camera=camera))
    assert not any(tmp_path.iterdir())


def test_a_second_run_takes_faces_from_the_cache(mixed_scans, outcomes, tmp_path, registered):
    expected = outcomes(one_by_one(mixed_scans))
    assert outcomes(register_all(mixed_scans, cache=tmp_path / "cache")) == expected
    registered.clear()
    assert outcomes(register_all(mixed_scans, cache=tmp_path / "cache", nearest=False)) == expected
    assert sorted(registered) == [str(mixed_scans[2]), str(mixed_scans[4])]
    if sys.platform != "win32":
        assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


def test_the_cache_goes_by_content_options_and_version(mixed_scans, tmp_path, registered, monkeypatch):
    def misses(path, **options):
        registered.clear()
        [face] = register_all([path], cache=tmp_path / "cache", **options)
        assert face.to_bytes() == register(path, **options).to_bytes()
        return bool(registered)

    copy = tmp_path / "copy.xyz"
    assert misses(mixed_scans[0])
    assert not misses(shutil.copy(mixed_scans[0], copy))
    assert misses(shutil.copy(mixed_scans[1], copy))
    assert misses(copy, scale=1.05)
    assert misses(mixed_scans[5])
    camera = shutil.copy(mixed_scans[5].parents[1] / "intrinsics.json", tmp_path / "camera.json")
    assert misses(mixed_scans[4], camera=camera)
    camera.write_text(camera.read_text().replace("580.0", "590.0"))
    assert misses(mixed_scans[4], camera=camera)
    assert not misses(copy)
    monkeypatch.setattr(cache, "REGISTRATION_VERSION", -1)
    assert misses(copy)


def test_a_face_cached_leniently_is_still_refused_by_a_stricter_run(mixed_scans, tmp_path):
    [face] = register_all(mixed_scans[:1], cache=tmp_path, min_quality=0)
    assert face.quality < 1
    [refusal] = register_all(mixed_scans[:1], cache=tmp_path, min_quality=1)
    assert refusal.code == "low_quality"


def test_a_damaged_cache_entry_is_made_again(mixed_scans, tmp_path):
    [face] = register_all(mixed_scans[:1], cache=tmp_path)
    [entry] = tmp_path.rglob("*.face")
    entry.write_bytes(entry.read_bytes()[:100])
    [again] = register_all(mixed_scans[:1], cache=tmp_path)
    assert again.to_bytes() == entry.read_bytes() == face.to_bytes()
