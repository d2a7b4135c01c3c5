"""A live camera, read in a thread of its own so that slow work drops frames and a hung SDK stops nothing."""

import math
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from facet3d.errors import SourceError, UsageError
from facet3d.scans import CameraSource
from facet3d.scans.camera.unproject import as_depth
from facet3d.scans.formats.depth.frames import frame_of_depth
from facet3d.scans.frame import Frame

Picture = Frame | tuple[NDArray[Any], CameraSource] | NDArray[Any]

_OPENING = 3  # Opening may take this many times as long as a frame may.
_EARLY = 0.75  # Of the time between frames. A camera's frames do not come on the dot.
_MOST_HUNG = 20  # threads


def as_frame(picture: Picture, camera: CameraSource | None) -> Frame:
    """A checked frame, with `camera` in place of its own if that is given."""
    is_bare = not (isinstance(picture, tuple) and 2 <= len(picture) <= 4)
    depth, own, *stamps = cast(tuple[Any, ...], (picture, None) if is_bare else picture)
    depth, camera = as_depth(np.ma.filled(depth, 0)), camera or own
    if camera is None:
        raise UsageError("A depth array needs its camera. Give `camera`, or pairs of (depth, camera).")
    return Frame(depth, frame_of_depth(depth, camera).camera, *stamps)


@dataclass(frozen=True)
class LiveCamera:
    """Any camera as a source. Frames that come while you are busy are dropped.

    If the camera fails, ends or stalls, that is reported and it is opened again, for as long as it takes.

    Attributes:
        open: opens the camera and gives its frames, as `Frame`s, (depth, camera) pairs or bare arrays. Write
            it as a generator that releases the camera in a `finally` or a `with`. It runs in its own thread.
        stall: seconds without a frame after which the camera is given up and opened again.
        pause: seconds between two tries.
    """

    open: Callable[[], Iterable[Picture]]
    stall: float = 3.0
    pause: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.open):
            raise UsageError("Give LiveCamera the function that opens the camera, without calling it.")
        if not (0 < self.stall < math.inf and 0 < self.pause < math.inf):
            raise UsageError("`stall` and `pause` are numbers of seconds above 0.")

    def frames(
        self, fps: float, camera: CameraSource | None, on_trouble: Callable[[str], None]
    ) -> Generator[Frame, None, None]:
        """Numbered and timed as they arrive, since a camera's own counts start anew when it is reopened."""
        number, reported = 0, None
        hung: list[_Reader] = []
        while len(hung) < _MOST_HUNG:
            reader, patience = _Reader(self.open, number, _EARLY / fps), _OPENING * self.stall
            stop = weakref.finalize(reader, reader.stop, self.pause)  # Also at exit, which can crash an SDK.
            try:
                while arrival := reader.take(patience):
                    if reported:
                        on_trouble("The camera works again.")
                    picture, arrived, count = arrival
                    reported, patience = None, self.stall
                    yield as_frame(picture, camera)._replace(time=arrived, number=count)
                trouble = reader.trouble or f"It has sent no frame for {patience:g} s."
            finally:
                stop()
            if trouble != reported:
                on_trouble(f"The camera does not work. {trouble} It is tried again every {self.pause:g} s.")
            number, reported = reader.number, trouble
            time.sleep(self.pause)
            hung = [reader for reader in (*hung, reader) if reader.is_alive()]
        raise SourceError(f"The camera's SDK has hung {_MOST_HUNG} times and never returned. Start again.")


class _Reader(threading.Thread):
    """One opening of the camera. It keeps the newest frame alone."""

    def __init__(self, open_camera: Callable[[], Iterable[Picture]], number: int, interval: float):
        super().__init__(name="facet3d camera", daemon=True)
        self.number = number  # of the next frame
        self.trouble: str | None = None
        self._open, self._interval = open_camera, interval
        self._newest: tuple[Picture, float, int] | None = None
        self._heard = time.monotonic()
        self._news = threading.Condition()
        self._is_wanted = True
        self.start()

    def take(self, patience: float) -> tuple[Picture, float, int] | None:
        """A picture with its time and number, or None once the camera has failed or is silent too long."""
        with self._news:
            while not (self._newest or self.trouble):
                if (left := self._heard + patience - time.monotonic()) <= 0:
                    break
                self._news.wait(left)
            newest, self._newest = self._newest, None
            return newest

    def stop(self, patience: float) -> None:
        self._is_wanted = False
        self.join(patience)

    def run(self) -> None:
        trouble = "Its stream has ended."
        try:
            self._read()
        except Exception as error:  # Each SDK has its own kinds.
            trouble = f"{str(error).strip().rstrip('.') or type(error).__name__}."
        finally:
            with self._news:
                self.trouble = trouble
                self._news.notify()

    def _read(self) -> None:
        kept = -math.inf
        # Leaving the loop drops the last reference to a generator, which closes it.
        for picture in self._open():
            if not self._is_wanted:
                return
            self._heard = now = time.monotonic()
            if now - kept >= self._interval:
                with self._news:
                    self._newest, kept = (_copied(picture), now, self.number), now
                    self._news.notify()
            self.number += 1


def _copied(picture: Picture) -> Any:
    """An SDK fills the same buffer again."""
    return (np.copy(picture[0], subok=True), *picture[1:]) if isinstance(picture, tuple) else picture.copy()
