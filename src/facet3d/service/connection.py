"""uvicorn's connection, with limits that it lacks, and with two faults mended that clients run into."""

import asyncio
from typing import ClassVar

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LONGEST_HEADERS = 64 * 1024


class Connection(HttpToolsProtocol):
    """Dropped if it dawdles between requests or over a refused body, or if its headers never end."""

    patience: ClassVar[float]

    _deadline: asyncio.TimerHandle
    _header_bytes = 0
    _asked_to_close = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._deadline = self.loop.call_later(self.patience, self._drop_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._header_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self.send_400_response("This is not a valid HTTP request.")
        if self._header_bytes > _LONGEST_HEADERS:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._header_bytes = 0
        super().on_headers_complete()
        # Closing while a refused body still arrives would give the client a reset in place of the reply.
        self._asked_to_close, self.cycle.keep_alive = not self.cycle.keep_alive, True

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        if self._asked_to_close:
            self.shutdown()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        if not self.cycle.body:
            # A piece that is added to empty bytes is passed on as it is. A bytearray copies it in and out.
            self.cycle.body = b""  # type: ignore[assignment]
        super().on_body(body)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._wait_afresh()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 by default, and the parser then skips the body. Read it all again."""
        kept = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        if len(kept) == len(self.headers):
            self.send_400_response("This is not a proxy.")
            return
        lines = [b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url), *kept, b"", rest]
        self.parser, self._header_bytes = httptools.HttpRequestParser(self), 0
        self.data_received(b"\r\n".join(lines))

    def _wait_afresh(self) -> None:
        self._deadline.cancel()
        self._deadline = self.loop.call_later(self.patience, self._drop_if_idle)

    def _drop_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            self.transport.abort()
        elif not self.transport.is_closing():
            self._wait_afresh()
