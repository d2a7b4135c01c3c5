"""LiveCamera, on cameras that misbehave to order."""

import itertools
import threading
import time

import numpy as np
import pytest

from facet3d.errors import SourceError, UsageError
from facet3d.live.sources import LiveCamera, frames_of
from facet3d.scans import Camera

CAMERA = Camera(32, 24, 40, 40, 15.5, 11.5)


class Sdk:
    """Each opening plays the next script: a number of frames, and then an error or an event to wait for."""

    def __init__(self, *scripts):
        self.scripts, self.opened, self.released, self.sent = iter(scripts), [], 0, 0
        self.buffer = np.zeros((24, 32), np.uint16)

    def __call__(self):
        self.opened.append(time.monotonic())
        frames, end = next(self.scripts, (10**9, None))
        try:
            for _ in range(frames):
                self.buffer[:] = self.sent
                self.sent += 1
                yield self.buffer, CAMERA
                time.sleep(0.002)
            if isinstance(end, Exception):
                raise end
            if end:
                end.wait()
        finally:
            self.released += 1


def started(sdk, stall=30, fps=1000):
    troubles = []
    return frames_of(LiveCamera(sdk, stall, pause=0.02), fps=fps, on_trouble=troubles.append), troubles


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_frames_are_dropped_while_work_falls_behind():
    frames, troubles = started(sdk := Sdk())
    assert not sdk.opened
    first = next(frames)
    wait_until(lambda: sdk.sent > first.number + 50)
    second = next(frames)
    assert second.number >= first.number + 49
    assert second.time >= 49 * 0.002
    assert [frame.depth[0, 0] for frame in (first, second)] == [first.number, second.number]
    frames.close()
    wait_until(lambda: sdk.released == 1)
    assert not troubles


def test_no_more_frames_are_taken_than_asked_for():
    frames, _ = started(Sdk(), fps=25)
    assert np.diff([frame.time for frame in itertools.islice(frames, 5)]).min() >= 0.03


def test_an_unplugged_camera_is_reported_once_and_opened_again_at_a_pace():
    missing = [(0, RuntimeError("No device connected"))] * 5
    frames, troubles = started(sdk := Sdk((3, OSError("Device disconnected.")), *missing, (2, None)))
    taken = list(itertools.takewhile(lambda frame: frame.number < 8, frames))
    assert [trouble.split(". ")[:2] for trouble in troubles] == [
        ["The camera does not work", "Device disconnected"],
        ["The camera does not work", "No device connected"],
        ["The camera works again."],
        ["The camera does not work", "Its stream has ended"],
        ["The camera works again."],
    ]
    assert np.diff(sdk.opened).min() >= 0.02
    assert all(frame.depth[0, 0] == frame.number for frame in taken)
    assert np.diff([frame.time for frame in taken]).max() > 0.1


@pytest.mark.parametrize("frames_before", [0, 2])
def test_a_stalled_camera_is_given_up_and_opened_again(frames_before):
    frames, troubles = started(sdk := Sdk((frames_before, hang := threading.Event())), stall=0.1)
    next(frame for frame in frames if frame.number > 5)
    assert "has sent no frame" in troubles[0]
    assert troubles[-1] == "The camera works again."
    hang.set()
    frames.close()
    wait_until(lambda: sdk.released == len(sdk.opened))


def test_threads_do_not_pile_up_in_an_sdk_that_never_returns():
    hang = threading.Event()
    with pytest.raises(SourceError, match="hung 20 times"):
        next(frames_of(LiveCamera(hang.wait, stall=0.001, pause=0.001), on_trouble=lambda _: None))
    hang.set()


def test_mistakes_in_using_it():
    with pytest.raises(UsageError, match="without calling it"):
        LiveCamera(Sdk()())
    with pytest.raises(UsageError, match="above 0"):
        LiveCamera(Sdk(), pause=0)
    with pytest.raises(UsageError, match="needs its camera"):
        next(frames_of(LiveCamera(lambda: [np.ones((24, 32))])))
