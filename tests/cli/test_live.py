"""facet3d watch and facet3d enroll --live"""

import json
import signal
import subprocess
import sys
from datetime import datetime

import pytest
from live.recordings import saved

from facet3d import Gallery
from facet3d.facemodel.hall import Figure, head_turn, visit
from facet3d.live import enroll

NAME = "ada\u202e"  # It would turn the rest of a terminal's line round.


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("turn"), head_turn(Figure(0)))


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("door"), visit(Figure(0, day=1), 450), visit(Figure(7), 450))


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, turn):
    with Gallery(tmp_path_factory.mktemp("gallery") / "people.db") as people:
        enroll(people, NAME, turn)
        return people.path


def test_enrolling_prints_each_prompt_once(cli, turn, tmp_path):
    options = ["--name", "ada", "--notes", "agreed", "--expires", "2099-01-01", "--json"]
    run = cli("enroll", tmp_path / "new.db", "--live", turn, *options)
    *steps, enrolled = run.records
    prompts = [step["prompt"] for step in steps]
    assert {"turn_left", "turn_right"} < set(prompts)
    assert all(map(str.__ne__, prompts, prompts[1:]))
    assert (run.status, enrolled["ok"], enrolled["name"], enrolled["new"]) == (0, True, "ada", True)
    with Gallery(tmp_path / "new.db") as people:
        ada = people.person("ada")
    assert (ada.notes, ada.expires) == ("agreed", datetime(2099, 1, 1).astimezone())

    again = ["enroll", tmp_path / "new.db", "--live", turn, "--name", "grace"]
    assert "Refused (conflict)" in cli(*again).stdout
    assert cli(*again, "--force").stdout.endswith("Enrolled as grace.\n")


def test_watching_a_folder(cli, gallery, door):
    run = cli("watch", gallery, door, "--fps", 12, "--json")
    events = [event for event in run.records if event["event"] != "cue"]
    assert [event["event"] for event in events] == ["arrived", "decision", "left"] * 2
    assert [(event["name"], event["status"]) for event in events[1::3]] == [
        (NAME, "match"),
        (None, "unknown"),
    ]
    assert all(event["time"] == pytest.approx(event["frame"] / 12, abs=0.001) for event in events)
    assert (run.status, run.stderr) == (0, "")

    lines = cli("watch", gallery, door).stdout.splitlines()
    assert [line.split(" mm: ")[1] for line in lines if "decision" in line] == [r"ada\u202e", "(unknown)"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("enroll new.db --live realsense", "needs --name"),
        ("enroll new.db --live realsense --name ada a.ply", "takes no scans"),
        ("enroll new.db --live realsense --name ada --registered", "no options for scans"),
        ("enroll new.db --live realsense --name \t", "name"),
        ("enroll new.db --live realsense --name ada --expires 2001-01-01", "2001"),
        ("enroll new.db --live realsense --name ada --model missing.safetensors", "missing.safetensors"),
        ("enroll notes.txt --live realsense --name ada", "notes.txt"),
        ("enroll notes.txt/new.db --live realsense --name ada", "notes.txt"),
        ("enroll new.db --live missing.db3 --name ada", "no file or folder"),
        ("enroll new.db --name ada", "Give a dataset or scans"),
        ("enroll new.db --name ada a.ply --fps 5", "takes --fps"),
        ("watch new.db realsense", "no gallery"),
        ("watch notes.txt realsense", "notes.txt"),
        ("watch GALLERY notes.txt", "not a recording"),
        ("watch GALLERY realsense --fps 0", "above 0"),
        ("watch GALLERY realsense --device-key-file notes.txt", "for a service"),
        ("watch http://127.0.0.1:1 realsense", "FACET3D_DEVICE_KEY"),
        ("watch http://127.0.0.1:1 realsense --device-key-file missing.key", "missing.key"),
    ],
)
def test_mistakes_are_refused_before_the_camera_opens(cli, gallery, tmp_path, monkeypatch, line, words):
    def unwanted(*_):
        raise AssertionError("The camera was opened.")
        yield

    monkeypatch.setattr("facet3d.extras.require", lambda _: None)
    monkeypatch.setattr("facet3d.live.sources.LiveCamera.frames", unwanted)
    monkeypatch.delenv("FACET3D_DEVICE_KEY", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Not a gallery.")
    run = cli(*(gallery if word == "GALLERY" else word for word in line.split(" ")))
    assert run.status == 2
    assert words in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


ENDLESS = """
import sys, time
from facet3d.cli import main
from facet3d.facemodel.hall import Figure, Hall
from facet3d.live.sources import LiveCamera, realsense

def frames():
    frame = Hall().frame(Figure(0).at((0, 0, 450)))
    try:
        while not time.sleep(0.05):
            yield frame
    finally:
        print("released", file=sys.stderr)

realsense.camera = lambda serial: LiveCamera(frames, stall=60, pause=30)
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_lines_come_at_once_and_a_signal_releases_the_camera(gallery, ending, status):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, "watch", gallery, "realsense", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        first = process.stdout.readline()
        process.send_signal(ending)
        _, stderr = process.communicate(timeout=60)
    assert json.loads(first)["event"] == "arrived"
    assert (process.returncode, stderr.split()[-1]) == (status, b"released")
    assert b"Traceback" not in stderr
