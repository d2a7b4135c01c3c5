"""The outermost layer: every request gets a reply with the safety headers, and one line in the log."""

import re
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facet3d.service.browsers import SAFETY_HEADERS
from facet3d.service.errors import EXPECTED, log_fault, logger, reply_to
from facet3d.text import printable

# Callers can put anything in a path, so the log shows only the service's own words, and real ids.
_WORD = re.compile(
    "|v1|setup|camera|samples|identify|verify|compare|people|search|scans|face|session|docs|health|metrics"
    "|openapi.json|key|visits|frames|live|events|enrolment|kiosk"
)
_CLIENT_LEFT = 499


class Exchange:
    def __init__(self, app: ASGIApp):
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        begun, status = time.perf_counter(), _CLIENT_LEFT

        async def send_safely(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *SAFETY_HEADERS]
            await send(message)

        try:
            await self._app(scope, receive, send_safely)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, EXPECTED):
                log_fault(error)
            await reply_to(error)(scope, receive, send_safely)
        _log(scope, status, time.perf_counter() - begun)


def _log(scope: Scope, status: int, seconds: float) -> None:
    if status == 200 and scope["path"].startswith(("/health", "/metrics", "/page/")):
        return
    path = scope["path"]
    if status >= 400:
        path = "/".join(part if _WORD.fullmatch(part) else "*" for part in path.split("/")[:6])
    caller = scope.get("caller")
    who = (
        "-"
        if caller is None
        else f"{caller.role} {printable(caller.key.name)}"
        if caller.key
        else caller.role
    )
    address = (scope.get("client") or "-")[0]
    logger.info(
        "%s %s %s %d %.0f ms %s", address, scope["method"], printable(path), status, 1000 * seconds, who
    )
