"""The application on uvicorn."""

import dataclasses
import socket
from contextlib import suppress

import uvicorn

from facet3d.gallery import Gallery
from facet3d.service.address import Address, is_loopback
from facet3d.service.app import create_app
from facet3d.service.connection import Attended, Connection
from facet3d.service.settings import Settings
from facet3d.service.state import Service
from facet3d.service.warm_up import warm_up

_SECONDS_TO_FINISH = 10
_LONGEST_HEADERS = 64 * 1024


class _Uvicorn(uvicorn.Server):
    """It waits for every reply to end before it tells the application, and a stream never would."""

    def __init__(self, config: uvicorn.Config, service: Service):
        super().__init__(config)
        self._camera = service.camera

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._camera:
            self._camera.stop()
        await super().shutdown(sockets)


class Server:
    """Listens from the moment it is made, and answers once `run` is called."""

    def __init__(self, gallery: Gallery, settings: Settings, address: Address):
        gallery.warm_up()
        self._listener = address.listen()
        host, port = self._listener.getsockname()[:2]
        self.url = address.url(port)
        # The names by which a network knows this machine cannot be guessed.
        if not (settings.host_names or is_loopback(host)):
            settings = dataclasses.replace(settings, host_names=["*"])
        try:
            self._app = create_app(gallery, settings)
        except BaseException:
            self._listener.close()
            raise
        warm_up(gallery)
        config = uvicorn.Config(
            Attended(self._app),
            http=type("Connection", (Connection,), {"patience": settings.patience}),
            h11_max_incomplete_event_size=_LONGEST_HEADERS,
            ws="none",
            ssl_certfile=address.tls_cert,
            ssl_keyfile=address.tls_key,
            log_config=None,
            log_level="error",  # Its warnings are about callers' requests, such as an offer of HTTP/2.
            access_log=False,  # It would show whatever a caller put in a URL.
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._server = _Uvicorn(config, self._app.state.service)

    def sign_in_link(self) -> str:
        """Opens the page signed in, once. A browser does not send the part after # to any server."""
        return f"{self.url}/#ticket={self._app.state.service.keyring.issue('ticket')}"

    def run(self) -> None:
        """Serve until `stop`, Ctrl+C or SIGTERM, then finish the requests in hand."""
        with self._listener, suppress(KeyboardInterrupt):
            self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True
