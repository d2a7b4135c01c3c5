"""Every request shows its key and takes a place here, before any of its body is read."""

import asyncio
import re
import time
from contextlib import ExitStack

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facet3d.gallery.keys import asked_by
from facet3d.service.access import Caller, RateLimits
from facet3d.service.capacity import Quota
from facet3d.service.errors import RequestError
from facet3d.service.settings import MEGABYTE, Settings
from facet3d.service.state import Service

# Whatever is not listed here needs an administrator's key, so a new route starts out closed.
_PUBLIC = {"/", "/docs", "/docs/", "/health", "/kiosk", "/openapi.json"}
_ATTEMPTS = {("POST", "/v1/identify"), ("POST", "/v1/verify"), ("POST", "/v1/visits")}  # which a rate limits
_STREAM = ("GET", "/v1/live/events")
_FOR_DEVICES = {*_ATTEMPTS, _STREAM, ("GET", "/v1/key")}
_WITHIN_A_VISIT = re.compile(r"POST /v1/visits/[^/]+/frames|DELETE /v1/visits/[^/]+")
_FOR_MONITORS = {("GET", "/metrics")}
_SIGN_IN = ("POST", "/v1/session")

_PLACES_PER_JOB, _FEWEST_PLACES = 16, 64
_MOST_STREAMS = 32
_UPLOADS_IN_MEMORY, _LEAST_MEMORY = 4, 256 * MEGABYTE
_LARGEST_JSON = MEGABYTE // 4
_SLOWEST_UPLOAD = 10_000  # bytes a second


def is_public(path: str) -> bool:
    return path in _PUBLIC or path.startswith("/page/")


class Gate:
    def __init__(self, app: ASGIApp, service: Service):
        self._app = app
        self._keyring = service.keyring
        self._metrics = service.metrics
        self._settings = settings = service.settings
        self._rates = RateLimits()
        self._places = Quota(max(_PLACES_PER_JOB * settings.jobs, _FEWEST_PLACES))
        self._streams = Quota(_MOST_STREAMS)  # They last, so they have places of their own.
        self._memory = Quota(max(_UPLOADS_IN_MEMORY * settings.max_upload, _LEAST_MEMORY))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] == "lifespan" or is_public(path):
            await self._app(scope, receive, send)
            return
        headers, route = Headers(scope=scope), (scope["method"], path)
        with ExitStack() as held:
            try:
                scope["caller"] = caller = await self._keyring.caller(headers.get("authorization", ""))
                self._permit(caller, route)
                body = self._admit(caller, route, headers, receive, held)
            except Exception as refusal:
                if route in _ATTEMPTS:
                    self._metrics.refused(refusal)
                raise
            with asked_by(caller.key_name):
                await self._app(scope, body.receive, send)

    def _admit(
        self, caller: Caller, route: tuple[str, str], headers: Headers, receive: Receive, held: ExitStack
    ) -> "_Body":
        body = _Body(receive, headers, self._settings, self._memory, caller)
        places = self._streams if route == _STREAM else self._places
        places.take(device=caller.device)
        held.callback(places.give_back, device=caller.device)
        held.callback(body.release)
        body.reserve(int(headers.get("content-length", 0)))
        if caller.device and route in _ATTEMPTS:
            self._rates.count(caller.device, time.monotonic())
        return body

    def _permit(self, caller: Caller, route: tuple[str, str]) -> None:
        if caller.role == "device" and not (
            route in _FOR_DEVICES or _WITHIN_A_VISIT.fullmatch(" ".join(route))
        ):
            raise RequestError(403, "forbidden", "A device's key can only ask for decisions.")
        if caller.role == "metrics" and route not in _FOR_MONITORS:
            raise RequestError(403, "forbidden", "A metrics key can only read /metrics.")
        if caller.role == "session" and route == _SIGN_IN:
            raise RequestError(403, "forbidden", "A session cannot renew itself. Sign in with the key.")
        if caller.role == "ticket":
            if route != _SIGN_IN:
                raise RequestError(403, "forbidden", "A ticket can only sign in.")
            self._keyring.withdraw(caller)


class _Body:
    """Holds one request's body to its limits of size and time, as it arrives."""

    def __init__(self, receive: Receive, headers: Headers, settings: Settings, memory: Quota, caller: Caller):
        is_upload = headers.get("content-type", "").lower().startswith("multipart/")
        self._limit = settings.max_upload if is_upload else _LARGEST_JSON
        self._receive = receive
        self._patience = settings.patience
        self._memory = memory
        self._device = caller.device
        self._begun = time.monotonic()
        self._received = self._reserved = 0
        self._is_whole = False

    def reserve(self, size: int) -> None:
        if size > self._limit:
            message = f"The request is over the limit of {self._limit / MEGABYTE:g} MB. Send less at once."
            raise RequestError(413, "too_large", message)
        if size > self._reserved:
            self._memory.take(size - self._reserved, self._device)
            self._reserved = size

    def release(self) -> None:
        self._memory.give_back(self._reserved, self._device)

    async def receive(self) -> Message:
        if self._is_whole:  # A stream waits here for its reader to leave.
            return await self._receive()
        behind = time.monotonic() - self._begun - self._received / _SLOWEST_UPLOAD
        try:
            async with asyncio.timeout(self._patience - max(behind, 0)):
                message = await self._receive()
        except TimeoutError:
            raise RequestError(408, "timeout", "The request arrived too slowly. Send it again.") from None
        self._received += len(message.get("body", b""))
        self._is_whole = not message.get("more_body")
        self.reserve(self._received)
        return message
