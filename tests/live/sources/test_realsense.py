"""Through the real pyrealsense2, on recordings of its software device."""

import itertools
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from facet3d import extras
from facet3d.errors import MissingExtraError, SourceError
from facet3d.live.sources import frames_of, realsense
from facet3d.scans import Camera, Lens

rs = pytest.importorskip("pyrealsense2")
from live.sources.recorder import FPS, SERIAL, counting, record  # noqa: E402

CAMERA = Camera(32, 24, 40, 40, 15.5, 11.5, 0.0001, Lens("brown_conrady", (1 / 128,)))
DEPTHS = counting(100)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("realsense") / "door.db3", DEPTHS, pause=0.02)


class Enough(Exception):
    pass


def first_trouble(source):
    def report(message):
        raise Enough(message)

    with pytest.raises(Enough) as trouble:
        list(frames_of(source, on_trouble=report))
    return str(trouble.value)


@pytest.fixture
def plug_in(monkeypatch):
    """Recordings stand in for the cameras on this machine's USB."""
    new_context, plugged, kept = rs.context, [], []

    def context():
        made = new_context('{"dds": false, "device-mask": 256}')  # RS2_PRODUCT_LINE_SW_ONLY
        kept.extend(made.load_device(str(path)) for path in plugged)
        return made

    monkeypatch.setattr(rs, "context", context)
    return plugged.append


def test_a_slow_reader_gets_every_frame_of_a_recording(recording):
    frames = []
    for frame in frames_of(recording, fps=2, on_trouble=pytest.fail):
        frames.append(frame)
        time.sleep(0.2 if frame.number in (0, 30, 97) else 0)
    np.testing.assert_array_equal([frame.depth for frame in frames], DEPTHS)
    assert [frame.number for frame in frames] == list(range(100))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(100) / FPS, abs=1e-3)
    assert {frame.camera for frame in frames} == {CAMERA}


def test_a_recording_is_not_read_far_ahead(recording):
    playback = realsense._Playback(recording)
    frames = playback.frames(pytest.fail)
    next(frames)
    time.sleep(0.3)
    assert playback._news.qsize() <= 8
    frames.close()


def test_the_older_bag():
    frames = list(frames_of(Path(__file__).with_name("old.bag"), on_trouble=pytest.fail))
    np.testing.assert_array_equal([frame.depth for frame in frames], DEPTHS[:12])
    assert frames[-1][1:] == (CAMERA, pytest.approx(11 / FPS, abs=1e-3), 11)


def test_a_program_may_end_in_the_middle_of_a_recording(recording):
    program = "import sys; from facet3d.live.sources import frames_of; next(open := frames_of(sys.argv[1]))"
    ended = subprocess.run([sys.executable, "-c", program, recording], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize("name", ["a.db3", "a.BAG"])
@pytest.mark.parametrize("content", [b"", b"#ROSBAG V2.0\n" + bytes(99), b"SQLite format 3\0" + bytes(999)])
def test_another_kind_of_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match="not a whole RealSense recording"):
        frames_of(tmp_path / name)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(name, content)]


def test_a_recording_that_is_damaged_midway(recording, tmp_path):
    with closing(sqlite3.connect(damaged := shutil.copy(recording, tmp_path))) as database, database:
        database.execute(
            "UPDATE messages SET data = x'00' WHERE id = (SELECT messages.id FROM messages JOIN topics "
            "ON topic_id = topics.id WHERE type LIKE '%Image' ORDER BY timestamp LIMIT 1 OFFSET 20)"
        )
    troubles = []
    frames = list(frames_of(damaged, on_trouble=troubles.append))
    np.testing.assert_array_equal([frame.depth for frame in frames], DEPTHS[:20])
    assert ["damaged or missing" in trouble for trouble in troubles] == [True]


def test_a_recording_without_depth_is_refused(tmp_path):
    with pytest.raises(SourceError, match="holds no depth"):
        frames_of(record(tmp_path / "infrared.db3", DEPTHS[:2], kind="infrared"))


def test_a_camera_is_read_through_the_pipeline(recording, plug_in):
    plug_in(recording)
    frames = frames_of(f"RealSense:{SERIAL}", on_trouble=pytest.fail)
    taken = list(itertools.islice(frames, 3))
    frames.close()
    assert {frame.camera for frame in taken} == {CAMERA}
    assert all(any(np.array_equal(frame.depth, depth) for depth in DEPTHS) for frame in taken)


def test_a_missing_camera_is_reported(recording, plug_in):
    assert "No RealSense camera is connected" in first_trouble("realsense")
    plug_in(recording)
    assert f"serial number 77, only {SERIAL}" in first_trouble("realsense:77")


def test_a_stalled_camera_is_stopped_reset_and_reported(recording, plug_in, monkeypatch):
    calls, stop = [], rs.pipeline.stop
    plug_in(recording)
    monkeypatch.setattr(rs.pipeline, "try_wait_for_frames", lambda *_: (False, None))
    monkeypatch.setattr(rs.pipeline, "stop", lambda pipeline: calls.append("stop") or stop(pipeline))
    monkeypatch.setattr(rs.device, "hardware_reset", lambda _: calls.append("reset"))
    assert "no frame for 5 s" in first_trouble("realsense")
    assert calls == ["stop", "reset"]


def test_without_the_extra(recording, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    for source in ("realsense", recording):
        with pytest.raises(MissingExtraError, match=r'pip install "\.\[realsense\]"'):
            frames_of(source)
