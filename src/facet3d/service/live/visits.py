"""The visits that devices have open. Only the event loop's thread uses this."""

import asyncio
import math
import secrets
from collections.abc import Iterable

from facet3d.live.events import Answer, Cue
from facet3d.live.looks import SentFrames
from facet3d.scans.frame import Frame
from facet3d.service.errors import RequestError, busy
from facet3d.service.metrics import Metrics
from facet3d.service.settings import MEGABYTE

MOST_FRAMES, MOST_BYTES = 1800, 200 * MEGABYTE  # of one visit: two minutes in which every frame is chosen
MOST_PER_KEY, MOST_IN_ALL = 8, 128
IDLE_SECONDS = 30.0


class Visit:
    """One attempt. Once it is decided it holds no face, and only repeats its answer: a retry is safe."""

    def __init__(self, owner: bytes, frames: SentFrames):
        self.id = secrets.token_hex(16)
        self.owner = owner
        self.turn = asyncio.Lock()
        self.answer: Answer | None = None
        self.hint: Cue | None = None
        self.frames_left, self.bytes_left = MOST_FRAMES, MOST_BYTES
        self._frames: SentFrames | None = frames
        self._time = -math.inf

    def add(self, frames: Iterable[Frame]) -> None:
        """Run this on a lane, while holding `turn`."""
        for frame in frames:
            assert self._frames is not None and frame.time is not None
            if frame.time <= self._time:
                continue  # sent again
            self.answer = self._frames.add(frame)
            self._time, self.hint = frame.time, self._frames.hint
            if self.answer:
                self._frames = self.hint = None
                return


class OpenVisits:
    def __init__(self, metrics: Metrics):
        self._metrics = metrics
        self._visits: dict[str, Visit] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def open(self, owner: bytes, frames: SentFrames) -> Visit:
        """Raises a 503 if too many are undecided."""
        self._make_room([visit for visit in self._visits.values() if visit.owner == owner], MOST_PER_KEY)
        self._make_room(list(self._visits.values()), MOST_IN_ALL)
        visit = Visit(owner, frames)
        self._visits[visit.id] = visit
        return self.find(visit.id, owner)

    def find(self, id: str, owner: bytes) -> Visit:
        """Starts its idle time anew. Another key's visit is refused like one that never was."""
        visit = self._visits.get(id)
        if visit is None or visit.owner != owner:
            raise _unknown()
        if id in self._timers:
            self._timers[id].cancel()
        self._timers[id] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close, visit)
        return visit

    def charge(self, visit: Visit, frames: int, size: int = 0) -> None:
        """Ends a visit that is sent too much, so that one attempt buys a bounded amount of work."""
        visit.frames_left -= frames
        visit.bytes_left -= size
        if min(visit.frames_left, visit.bytes_left) < 0:
            self.close(visit)
        if visit.id not in self._visits:
            raise _unknown()

    def close(self, visit: Visit) -> None:
        if self._visits.pop(visit.id, None):
            self._timers.pop(visit.id).cancel()
            if visit.answer is None:
                self._metrics.undecided(visit.hint)

    def _make_room(self, visits: list[Visit], most: int) -> None:
        if len(visits) >= most:
            if (decided := next((visit for visit in visits if visit.answer), None)) is None:
                raise busy()
            self.close(decided)


def _unknown() -> RequestError:
    message = "This key has no such visit: it was closed, left idle or sent too much. Open another."
    return RequestError(404, "unknown_visit", message)
