"""Files of the first release, which every later one must open. Scores may change; these facts may not."""

import shutil
from pathlib import Path

import numpy as np
import pytest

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
