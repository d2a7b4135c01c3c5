"""A time limit on clients that uvicorn lacks, and refusals that reach a client which is still sending."""

import asyncio
from typing import Any, ClassVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol


class Connection(H11Protocol):
    """Dropped once it has kept the service waiting: for headers, over a refused body, or by not reading."""

    patience: ClassVar[float]

    def __init__(self, *, app_state: dict[str, Any], **options: Any):
        # Each request's scope gets a copy of this state, by which `Attended` finds its connection.
        super().__init__(app_state=app_state | {"connection": self}, **options)
        self._timer: asyncio.TimerHandle | None = None
        self._is_served = self._is_reading = self._is_open = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._abort, self._is_open, self._is_reading = transport.abort, True, True
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._is_open = False
        self._restart_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._is_reading = False
        self._restart_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._is_reading = True
        self._restart_timer()

    def set_served(self, is_served: bool) -> None:
        """While the application has a request, it is the client that waits."""
        self._is_served = is_served
        self._restart_timer()

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._is_open and not (self._is_served and self._is_reading):
            self._timer = asyncio.get_running_loop().call_later(self.patience, self._abort)


class Attended:
    """The outermost layer on a `Connection`. It ends a reply only once the request has all arrived.

    Closing while a refused body still arrives would give the client a reset in place of the reply.
    """

    def __init__(self, app: ASGIApp):
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        connection: Connection = scope["state"]["connection"]
        is_arriving, is_answered = True, False

        async def receive_watched() -> Message:
            nonlocal is_arriving
            message = await receive()
            is_arriving = message.get("more_body", False)
            return message

        async def send_unended(message: Message) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.body":
                is_answered = not message.get("more_body")
                message = {**message, "more_body": True}
            await send(message)

        connection.set_served(True)
        try:
            await self._app(scope, receive_watched, send_unended)
        finally:
            connection.set_served(False)
        if is_answered:
            while is_arriving:
                await receive_watched()
            await send({"type": "http.response.body"})
