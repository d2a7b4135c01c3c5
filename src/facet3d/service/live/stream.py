"""Server-sent events, for a reader who may be slow, leave, or lose their key."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from facet3d.errors import Facet3DError
from facet3d.service.errors import RequestError

Message = tuple[str, dict[str, Any]]

_TICK_SECONDS = 1.0  # between looks at the key, and between signs of life
_MOST_WAITING = 100
# The second keeps nginx from holding events back.
_HEADERS = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


class Reader:
    """One open stream. Any thread may call all but `news`.

    `showing` gives what holds now, by name. Only that is ever sent, so a slow reader skips what came between.
    """

    def __init__(self, showing: Callable[[], dict[str, dict[str, Any]]], seconds: float):
        self._showing = showing
        self._deadline = time.monotonic() + seconds
        self._loop = asyncio.get_running_loop()
        self._awake = asyncio.Event()
        self._waiting: deque[Message] = deque(maxlen=_MOST_WAITING)
        self.is_over = False

    def tell(self, name: str, data: dict[str, Any]) -> None:
        self._waiting.append((name, data))
        self.wake()

    def finish(self, name: str, data: dict[str, Any]) -> None:
        self.tell(name, data)
        self.end()

    def end(self) -> None:
        self.is_over = True
        self.wake()

    def wake(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._awake.set)

    async def news(self) -> AsyncIterator[list[Message]]:
        """Whenever there is some, and at each tick even if there is none."""
        shown: dict[str, dict[str, Any]] = {}
        while True:
            self._awake.clear()
            is_over, now = self.is_over or time.monotonic() > self._deadline, self._showing()
            changed = [(name, data) for name, data in now.items() if data != shown.get(name)]
            shown = now
            yield changed + [self._waiting.popleft() for _ in range(len(self._waiting))]
            if is_over:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await self._awake.wait()


class EventStream(Response):
    """`opening` may refuse the request. The stream ends once `check_key` raises."""

    def __init__(self, opening: AbstractContextManager[Reader], check_key: Callable[[], Awaitable[object]]):
        super().__init__()
        self._opening = opening
        self._check_key = check_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._opening as reader:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            leaving = asyncio.create_task(_until_left(receive))
            leaving.add_done_callback(lambda _: reader.end())
            try:
                with suppress(RequestError, Facet3DError):  # They learn why when they connect again.
                    await self._write(reader, send)
            finally:
                leaving.cancel()
        await send({"type": "http.response.body"})

    async def _write(self, reader: Reader, send: Send) -> None:
        checked = written = 0.0
        async for messages in reader.news():
            if (now := time.monotonic()) - checked >= _TICK_SECONDS:
                await self._check_key()
                checked = now
            if messages or now - written >= _TICK_SECONDS:
                text = "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in messages)
                await send(
                    {"type": "http.response.body", "body": (text or ":\n\n").encode(), "more_body": True}
                )
                written = now


async def _until_left(receive: Receive) -> None:
    with suppress(RequestError):  # A body that is too large or too slow.
        while (await receive())["type"] != "http.disconnect":
            pass
