"""RealSense cameras and their recordings, through pyrealsense2."""

import contextlib
import functools
import queue
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d import extras
from facet3d.errors import SourceError
from facet3d.live.sources.camera import LiveCamera
from facet3d.scans import Camera
from facet3d.scans.frame import Frame

SUFFIXES = (".db3", ".bag")

_FRAME_TIMEOUT = 5  # seconds
_READ_AHEAD = 8  # frames of a recording
_LAST_STRETCH = 1.0  # seconds of a recording
_POLL = 0.01


def camera(serial: str | None) -> LiveCamera:
    """The camera with this serial number, or any."""
    extras.require("realsense")
    # The SDK's own timeout comes first, since only the thread that opened the camera can let go of it.
    return LiveCamera(functools.partial(_live, serial), stall=_FRAME_TIMEOUT + 1)


def _live(serial: str | None) -> Generator[Frame, None, None]:
    import pyrealsense2 as rs

    context = rs.context()
    connected = [device.get_info(rs.camera_info.serial_number) for device in context.query_devices()]
    if not connected:
        raise SourceError("No RealSense camera is connected, or this user may not open it.")
    if serial and serial not in connected:
        raise SourceError(f"No RealSense camera has the serial number {serial}, only {', '.join(connected)}.")
    pipeline, config = rs.pipeline(context), rs.config()
    if serial:
        config.enable_device(serial)
    config.enable_stream(rs.stream.depth)  # In the size that the SDK advises for this model.
    started = pipeline.start(config)
    device = started.get_device()
    try:
        lens = _camera_of(started.get_stream(rs.stream.depth), device.first_depth_sensor())
        while (arrival := pipeline.try_wait_for_frames(1000 * _FRAME_TIMEOUT))[0]:
            yield Frame(np.asarray(arrival[1].get_depth_frame().get_data()), lens)
    finally:
        with contextlib.suppress(RuntimeError):  # It may be unplugged.
            pipeline.stop()
    with contextlib.suppress(RuntimeError):
        device.hardware_reset()
    raise SourceError(f"It has sent no frame for {_FRAME_TIMEOUT} s.")


def recording(path: Path, on_trouble: Callable[[str], None]) -> Generator[Frame, None, None]:
    """Every depth frame, however slowly they are taken. A file that has none is refused by this call."""
    extras.require("realsense")
    return _Playback(path).frames(on_trouble)


class _Playback:
    """The SDK's pipeline drops frames of a recording, and its queue holds the GIL while it is full.

    So the sensor calls back, and the call waits until there is room.
    """

    def __init__(self, path: Path):
        import pyrealsense2 as rs

        self._path, self._stopped = path, rs.playback_status.stopped
        try:
            self._device = rs.context('{"dds": false}').load_device(str(path))
            self._sensor, self._profile = next(
                (sensor, profile)
                for sensor in self._device.query_sensors()
                for profile in sensor.get_stream_profiles()
                if profile.format() == rs.format.z16
            )
            self._camera = _camera_of(self._profile, self._sensor.as_depth_sensor())
        except StopIteration:
            raise SourceError(f"{path}: the recording holds no depth. Record the depth stream.") from None
        except RuntimeError as error:
            raise SourceError(
                f"{path}: this is not a whole RealSense recording. Copy it again, or record it with the "
                "RealSense Viewer and stop the recording before you close that."
            ) from error
        self._device.set_real_time(False)
        self._seconds_left = self._seconds = self._device.get_duration().total_seconds()
        self._news: queue.SimpleQueue[Any] = queue.SimpleQueue()  # Frames, and changes of status.
        self._is_unwanted, self._has_stopped = threading.Event(), False

    def frames(self, on_trouble: Callable[[str], None]) -> Generator[Frame, None, None]:
        time, last, last_clock = 0.0, 0.0, None
        self._device.set_status_changed_callback(self._news.put)
        self._sensor.open(self._profile)
        self._sensor.start(self._receive)
        stop = weakref.finalize(self, self._stop)  # Also at exit, which a call in progress would crash.
        try:
            for depth, stamp, clock in self._arrivals():
                # Stamps change from the camera's clock to the computer's once the two are in step.
                time += stamp - last if clock == last_clock and stamp > last else 1 / self._profile.fps()
                last, last_clock = stamp, clock
                yield Frame(depth, self._camera, time)
        finally:
            stop()
        if last_clock is None:
            raise SourceError(f"{self._path}: none of the recording's frames can be read. Copy it again.")
        if self._seconds_left > _LAST_STRETCH:
            on_trouble(f"{self._path}: the last {self._seconds_left:.0f} s of depth are damaged or missing.")

    def _arrivals(self) -> Iterator[tuple[NDArray[Any], float, int]]:
        while not self._has_stopped:
            if isinstance(news := self._news.get(), tuple):
                yield news
            else:
                self._has_stopped = news == self._stopped

    def _receive(self, frame: Any) -> None:
        arrival = np.array(frame.get_data()), frame.timestamp / 1000, frame.frame_timestamp_domain.value
        while not self._is_unwanted.is_set():
            self._seconds_left = self._seconds - self._device.get_position() / 1e9
            # At the end of the file, the SDK throws away what has not been taken within ten seconds.
            if self._news.qsize() < _READ_AHEAD or self._seconds_left < _LAST_STRETCH:
                self._news.put(arrival)
                return
            self._is_unwanted.wait(_POLL)

    def _stop(self) -> None:
        """Wait for the SDK's thread. If that is the last to let go of the device, the process aborts."""
        self._is_unwanted.set()
        self._sensor.stop()
        for _ in self._arrivals():
            pass
        self._sensor.close()


def _camera_of(profile: Any, sensor: Any) -> Camera:
    metres_per_count = round(sensor.get_depth_scale(), 9)  # It comes as a float32.
    return Camera.from_realsense(profile.as_video_stream_profile().get_intrinsics(), metres_per_count)
