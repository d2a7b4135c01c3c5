"""The service's own camera: one thread recognises whoever walks up, or guides an enrolment."""

import base64
import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from facet3d.errors import Facet3DError, ScanError
from facet3d.gallery import Gallery
from facet3d.gallery.keys import asked_by
from facet3d.live.enrolment import PROMPTS, Guide, Prompt
from facet3d.live.events import Cue, Event
from facet3d.live.looks import Looks
from facet3d.live.visits import Visits
from facet3d.pictures import shaded
from facet3d.registration import Face
from facet3d.scans.frame import Frame
from facet3d.service import views
from facet3d.service.errors import RequestError, log_fault, logger
from facet3d.service.live.playing import played
from facet3d.service.live.stream import Reader
from facet3d.service.metrics import Metrics
from facet3d.service.settings import Settings

CAMERA_KEY = "(service camera)"  # what the record of recognitions has in place of a key's name
ENROLMENT_SECONDS = 120.0

_STALLED_SECONDS = 3.0
_PICTURE_SECONDS = 0.25
# Recognition waits while a captured face is being stored, or its owner would be told that they are unknown.
_DONE_SECONDS = 3.0


@dataclass(frozen=True)
class State:
    """All that a screen shows but the face. It never holds the name of somebody who is being enrolled."""

    working: bool = True
    present: bool = False
    hint: Cue | None = None
    decision: dict[str, Any] | None = None
    prompt: Prompt | None = None
    progress: float | None = None

    def to_json(self) -> dict[str, Any]:
        say = self.prompt or self.hint
        return asdict(self) | {"say": say and PROMPTS[say]}


@dataclass
class _Enrolment:
    guide: Guide
    reader: Reader
    has_begun: bool = False


class ServiceCamera:
    """The event loop opens and closes readers, and all else happens on the camera's thread.

    What they share is replaced whole and never changed, so neither waits for the other.
    """

    def __init__(self, gallery: Gallery, settings: Settings, metrics: Metrics):
        assert settings.live is not None
        self._live = settings.live
        self._metrics = metrics
        self._frames = played(self._live)
        self._visits = Visits(lambda: Looks(gallery, settings.fmr, settings.fpir))
        self._thread = threading.Thread(target=self._run, name="facet3d-camera", daemon=True)
        self._is_stopped = False
        self._readers: dict[Reader, bool] = {}  # with whether each wants faces
        self._enrolment: _Enrolment | None = None
        self._state = State()
        self._picture: str | None = None
        self._failure: type[Exception] | None = None
        self._seen_at = self._drawn_at = self._done_at = -math.inf
        metrics.watch_camera(self._is_working)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ends the streams, which a server that shuts down would otherwise wait for."""
        self._is_stopped = True
        for reader in self._readers:
            reader.end()

    def close(self) -> None:
        self.stop()
        self._thread.join(_STALLED_SECONDS)  # One that waits for a frame does nothing with it.

    @contextmanager
    def reading(self, faces: bool, seconds: float = math.inf) -> Iterator[Reader]:
        reader = Reader(lambda: self._showing(faces), 0 if self._is_stopped else seconds)
        self._readers = self._readers | {reader: faces}
        try:
            yield reader
        finally:
            self._readers = {other: wants for other, wants in self._readers.items() if other is not reader}

    @contextmanager
    def enrolling(self) -> Iterator[Reader]:
        """An enrolment lasts as long as its stream, which is given the face at the end."""
        if self._enrolment:
            raise RequestError(409, "camera_in_use", "Somebody else is being enrolled at the camera.")
        with self.reading(faces=True, seconds=ENROLMENT_SECONDS) as reader:
            self._enrolment = _Enrolment(Guide(), reader)
            try:
                yield reader
            finally:
                self._enrolment = None

    def _is_working(self) -> bool:
        return time.monotonic() - self._seen_at < _STALLED_SECONDS

    def _showing(self, faces: bool) -> dict[str, dict[str, Any]]:
        state, picture = (self._state, self._picture) if self._is_working() else (State(working=False), None)
        shown = {"state": state.to_json() | {"note": self._live.note}}
        return shown | {"face": {"picture": picture}} if faces else shown

    def _run(self) -> None:
        try:
            with closing(self._frames), asked_by(CAMERA_KEY):
                for frame in self._frames:
                    if self._is_stopped:
                        return
                    self._try(frame)
            logger.warning("The camera's source has no more frames.")
        except Exception as error:
            _log(error)
        self._seen_at = -math.inf
        self._tell(self._visits.end())

    def _try(self, frame: Frame) -> None:
        """The door must outlive one bad frame, and a gallery that cannot be read for a while."""
        try:
            self._see(frame)
            self._seen_at, self._failure = time.monotonic(), None
        except Exception as error:
            if type(error) is not self._failure:
                _log(error)
            self._failure = type(error)
            self._tell(self._visits.end())
            self._show(State(), None)
        for reader in self._readers:
            reader.wake()

    def _see(self, frame: Frame) -> None:
        if (enrolment := self._enrolment) and not enrolment.reader.is_over:
            if enrolment.has_begun:
                self._guide(enrolment, frame)
            else:  # This frame is from before anybody was prompted.
                self._tell(self._visits.end())
                self._show(State(prompt="step_up", progress=0), None)
                enrolment.has_begun, self._done_at = True, -math.inf
        elif time.monotonic() - self._done_at > _DONE_SECONDS:
            if self._state.prompt:
                self._show(State(), None)
            self._recognise(frame)
        self._live.on_prompt(self._state.prompt)

    def _recognise(self, frame: Frame) -> None:
        self._tell(self._visits.see(frame))
        if self._state.present and not self._state.decision:
            self._state = replace(self._state, hint=self._visits.hint)
        if self._state.present and self._is_picture_due():
            self._show(self._state, self._visits.face())

    def _tell(self, events: list[Event]) -> None:
        for event in events:
            data = event.to_json()
            if event.event == "arrived":
                self._show(State(present=True), None)
            elif event.event == "decision":
                decision = {key: data[key] for key in ("name", "id", "status", "distance")}
                self._state = State(present=True, decision=decision)
                self._metrics.decided("camera", data["status"])
            elif event.event == "left":
                if self._state.hint:  # as against somebody who passed by
                    self._metrics.undecided(self._state.hint)
                self._show(State(), None)
            for reader in self._readers:
                reader.tell(event.event, data)

    def _guide(self, enrolment: _Enrolment, frame: Frame) -> None:
        guide, reader = enrolment.guide, enrolment.reader
        try:
            step = guide.see(frame)
            state = State(prompt=step.prompt, progress=round(step.progress, 2))
            if step.prompt == "done":
                face = guide.result()
                self._show(state, face)
                self._done_at = time.monotonic()
                reader.finish("captured", {"face": base64.b64encode(face.to_bytes()).decode()})
            elif self._is_picture_due():
                self._show(state, guide.face())
            else:
                self._state = state
        except ScanError as refusal:
            reader.finish("refused", views.refusal(refusal))

    def _is_picture_due(self) -> bool:
        return any(self._readers.values()) and time.monotonic() - self._drawn_at > _PICTURE_SECONDS

    def _show(self, state: State, face: Face | None) -> None:
        """As a picture: a device's key is not to get depths that could be sent back as somebody's scan."""
        self._state, self._picture = state, views.data_url(shaded(face)) if face else None
        self._drawn_at = time.monotonic() if face else -math.inf


def _log(error: Exception) -> None:
    if isinstance(error, Facet3DError):
        logger.error("%s", error)
    else:
        log_fault(error)
