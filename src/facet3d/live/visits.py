"""Visits: somebody arrives, gets cues until there is a decision, and leaves."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from facet3d.live.continuity import Continuity
from facet3d.live.events import Answer, Cue, Event, Kind
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import Sighting, Tracker
from facet3d.registration import Face
from facet3d.scans.frame import Frame

_GONE = 0.55  # seconds of frames without anybody, which is longer than a dropout of the sensor
_BLIND = 10.0  # seconds without frames, after which even the same face is on another visit
_CUE_DELAY = 0.4  # seconds that a cue must hold, so that walking up brings none
# Whoever is undecided after so many views, and not as near as this, needs a clearer picture.
_VIEWS_TO_DECIDE, _NEAR_ENOUGH = 20, 550.0


class Attempt(Protocol):
    """Decides one visit: on a gallery (`Looks`), or through a service."""

    def offer(self, sighting: Sighting, fusion: Fusion) -> Answer | None:
        """Take a frame that has just been fused."""

    def idle(self, time: float) -> Answer | None:
        """Let a frame pass that adds nothing."""

    def close(self) -> None: ...


class Visits:
    """Turns frames into events. `begin` makes each visit's attempt."""

    def __init__(self, begin: Callable[[], Attempt]):
        self._begin = begin
        self._tracker = Tracker()
        self._visit: _Visit | None = None
        self._count = 0
        self._empty_since = math.inf
        self._stamp = (0, 0.0)
        self.sighting: Sighting | None = None

    @property
    def hint(self) -> Cue | None:
        """The cue that holds now."""
        return self._visit.cue if self._visit else None

    def face(self) -> Face | None:
        """The visitor's, as fused so far."""
        return self._visit.continuity.fusion.face() if self._visit and self._visit.continuity.fusion else None

    def see(self, frame: Frame) -> list[Event]:
        assert frame.number is not None and frame.time is not None
        is_late, self._stamp = frame.time - self._stamp[1] > _BLIND, (frame.number, round(frame.time, 3))
        self.sighting = self._tracker.follow(frame)
        return [*(self.end() if is_late else []), *self._events(self.sighting, frame.time)]

    def end(self) -> list[Event]:
        """End the visit that is going on, if any."""
        visit, self._visit = self._visit, None
        if visit is None:
            return []
        visit.close()
        return [self._event("left")]

    def _events(self, sighting: Sighting | None, time: float) -> Iterator[Event]:
        self._empty_since = math.inf if sighting else min(self._empty_since, time)
        if sighting is None:
            yield from self.end() if time - self._empty_since > _GONE else []
            return
        continuity = self._visit.continuity if self._visit else Continuity()
        outcome = continuity.see(sighting)
        if self._visit is None or outcome == "somebody_else":
            yield from self.end()
            self._visit, self._count = _Visit(self._begin(), continuity, time), self._count + 1
            yield self._event("arrived")
        if answer := self._visit.answer(sighting, outcome == "fused", time):
            yield self._event("decision", **answer._asdict())
        if hint := self._visit.new_cue(sighting, time):
            yield self._event("cue", hint=hint)

    def _event(self, kind: Kind, **details: Any) -> Event:
        return Event(kind, *self._stamp, self._count - 1, **details)


class _Visit:
    def __init__(self, attempt: Attempt, continuity: Continuity, time: float):
        self.continuity = continuity
        self.cue: Cue | None = None
        self._attempt: Attempt | None = attempt  # until it has answered
        self._hint: tuple[Cue | None, float] = (None, time)  # and since when

    def answer(self, sighting: Sighting, is_fused: bool, time: float) -> Answer | None:
        if self._attempt is None:
            return None
        if is_fused:
            answer = self._attempt.offer(sighting, self.continuity.fusion)
        else:
            # A late answer is about the face that was followed, and must not open the door to another.
            is_same_face = self.continuity.fusion and not self.continuity.in_doubt
            answer = self._attempt.idle(time) if is_same_face else None
        if answer:
            self.continuity.matters = True
            self.close()
        return answer

    def new_cue(self, sighting: Sighting, time: float) -> Cue | None:
        hint = sighting.hint
        if not hint and len(self.continuity.fusion) >= _VIEWS_TO_DECIDE and sighting.distance > _NEAR_ENOUGH:
            hint = "too_far"
        if hint != self._hint[0]:
            self._hint = hint, time
        if self._attempt is None or hint == self.cue or time - self._hint[1] < _CUE_DELAY:
            return None
        self.cue = hint
        return hint

    def close(self) -> None:
        attempt, self._attempt, self.cue = self._attempt, None, None
        if attempt:
            attempt.close()
