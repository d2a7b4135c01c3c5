"""Visits that a service decides: this device tracks and chooses frames, and the service fuses them."""

import gzip
import io
import ipaddress
import math
import re
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple, Self

import numpy as np
import urllib3

from facet3d.errors import ServiceError, UsageError
from facet3d.live.events import Answer
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import Sighting
from facet3d.scans.frame import Frame
from facet3d.scans.writing import camera_bytes
from facet3d.text import printable

_TIMEOUT = urllib3.Timeout(connect=2, read=10)
_RETRY_SECONDS, _LONGEST_WAIT = 1.0, 60.0
_HOLD_SECONDS = 0.125  # for which a frame waits for others to share its request
_KEEP_OPEN_SECONDS, _PROMPT_SECONDS = 10.0, 0.5
_FRAMES_AT_ONCE = 16
_FRAMES_KEPT = 64  # to send again if the service loses the visit


class _Reply(NamedTuple):
    status: int
    body: dict[str, Any]  # empty unless it is facet3d's
    wait: int = 0  # seconds, as it asks

    @property
    def code(self) -> str:
        return str(self.body.get("error", {}).get("code", ""))

    @property
    def cause(self) -> str:
        return printable(self.body.get("error", {}).get("message", f"It answers with status {self.status}."))


class RemoteService:
    """Raises ServiceError for a key or an address that cannot work. All else is told to `on_trouble`."""

    def __init__(
        self,
        url: str,
        key: str | None,
        on_trouble: Callable[[str], None] = warnings.warn,
        *,
        allow_http: bool = False,
    ):
        self._url = _checked(url, allow_http)
        if not re.fullmatch("[!-~]+", key := (key or "").strip()):
            raise UsageError("A service needs a device's key. Make one with: facet3d keys add GALLERY NAME")
        # It takes no proxy from the environment, and without retries it follows no redirect.
        self._pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {key}"}, retries=False, timeout=_TIMEOUT
        )
        self._on_trouble = on_trouble
        self._trouble: int | None = None
        self._quiet_until = -math.inf

    def __enter__(self) -> Self:
        reply = self._request("GET", "key", None)
        if reply.status < 500 and reply.status not in (408, 429) and not reply.body.get("ok"):
            raise ServiceError(f"{self._url} is not a service that takes visits. {reply.cause}")
        self._heed(reply)
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.clear()

    def begin(self) -> "RemoteVisit":
        return RemoteVisit(self)

    def is_resting(self) -> bool:
        """After trouble, nothing is asked for a while."""
        return monotonic() < self._quiet_until

    def ask(self, method: str, route: str, fields: list[Any] | None = None) -> _Reply:
        return self._heed(self._request(method, route, fields))

    def _heed(self, reply: _Reply) -> _Reply:
        if reply.body.get("ok") or reply.code == "unknown_visit":
            self._trouble = None
            return reply
        self._quiet_until = monotonic() + min(max(reply.wait, _RETRY_SECONDS), _LONGEST_WAIT)
        if reply.status != self._trouble:
            self._on_trouble(f"No decisions from {self._url} for now. {reply.cause}")
        self._trouble = reply.status
        return reply

    def _request(self, method: str, route: str, fields: list[Any] | None) -> _Reply:
        try:
            response = self._pool.request(method, f"{self._url}/v1/{route}", fields=fields)
        except urllib3.exceptions.HTTPError as error:
            return _Reply(599, {"error": {"message": f"It cannot be reached: {error.__cause__ or error}."}})
        body, wait = {}, response.headers.get("Retry-After", "")
        with suppress(ValueError):  # A proxy answers in its own way.
            body = response.json()
        is_ours = isinstance(body, dict) and (body.get("ok") is True or isinstance(body.get("error"), dict))
        reply = _Reply(response.status, body if is_ours else {}, int(wait) if wait.isdecimal() else 0)
        if reply.code in ("unauthorized", "forbidden"):
            raise ServiceError(f"{self._url} refuses the key. {reply.cause}")
        return reply


class RemoteVisit:
    """An Attempt. The service hears of it only once there is a frame to send."""

    def __init__(self, service: RemoteService):
        self._service = service
        self._id: str | None = None
        self._sent: deque[Frame] = deque(maxlen=_FRAMES_KEPT)
        self._unsent: deque[Frame] = deque(maxlen=_FRAMES_KEPT)
        self._fusion: Fusion | None = None
        self._sent_at = math.inf
        self._may_be_decided = False  # without this device having heard
        self._late: Answer | None = None

    def offer(self, sighting: Sighting, fusion: Fusion) -> Answer | None:
        if fusion is not self._fusion:  # The track was broken, so the frames before may be somebody else's.
            if self._may_be_decided:
                self.close()
                self._id, self._may_be_decided = None, False
            self._fusion, self._late = fusion, None
            self._sent.clear()
            self._unsent.clear()
        self._unsent.append(sighting.crop())
        return self.idle(sighting.frame.time or 0)

    def idle(self, time: float) -> Answer | None:
        if self._late or self._service.is_resting():
            return self._late
        if self._unsent and time - (self._unsent[0].time or 0) >= _HOLD_SECONDS:
            return self._send(list(self._unsent)[:_FRAMES_AT_ONCE], time)
        if self._sent and not self._unsent and time - self._sent_at >= _KEEP_OPEN_SECONDS:
            # The service skips a repeated frame. A visit that lapsed would give a stranger another attempt.
            self._unsent.append(self._sent.pop())
        return None

    def close(self) -> None:
        if self._id and not self._service.is_resting():
            with suppress(ServiceError):  # The next visit will raise it.
                self._service.ask("DELETE", f"visits/{self._id}")

    def _send(self, frames: list[Frame], time: float) -> Answer | None:
        began = monotonic()
        if self._id is None:
            self._id = self._service.ask("POST", "visits").body.get("visit")
        if self._id is None:
            return None
        reply = self._service.ask("POST", f"visits/{self._id}/frames", _fields(frames))
        self._may_be_decided = reply.status != 200
        if reply.code == "unknown_visit":
            # The tracker will not choose these views again, so without them the person could wait for ever.
            self._id, self._unsent = None, deque([*self._sent, *self._unsent], _FRAMES_KEPT)
            self._sent.clear()
        elif reply.status == 200:
            self._sent.extend(self._unsent.popleft() for _ in frames)
            self._sent_at = time
        elif reply.status in (400, 413, 422):  # These frames would be refused again.
            for _ in frames:
                self._unsent.popleft()
        if decision := reply.body.get("decision"):
            self._id = None
            answer = Answer(*(decision[key] for key in Answer.__annotations__))
            if monotonic() - began < _PROMPT_SECONDS:
                return answer
            self._late = answer  # It waits for a frame that shows the same face still there.
        return None


def _fields(frames: list[Frame]) -> list[Any]:
    fields: list[Any] = []
    for frame in frames:
        content = io.BytesIO()
        np.save(content, frame.depth)  # Unlike PNG, it holds any camera's numbers as they are.
        fields += [
            ("scan", ("frame.npy.gz", gzip.compress(content.getvalue(), 1))),
            ("camera", ("camera.json", camera_bytes(frame.camera))),
            ("time", str(frame.time)),
        ]
    return fields


def _checked(url: str, allow_http: bool) -> str:
    try:
        parts = urllib3.util.parse_url(url.strip())
    except ValueError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth or parts.query or parts.fragment:
        raise UsageError("Give the service's address alone, such as https://faces.example.org:8000")
    if parts.scheme == "http" and not (allow_http or _is_this_machine(parts.host)):
        raise UsageError(
            f"To {parts.host}, faces and the key would cross the network unencrypted. Use https, "
            "or give --allow-http if something else protects them."
        )
    return parts.url.rstrip("/")


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
