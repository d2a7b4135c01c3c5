"""Keeps other web sites from using the service through a visitor's browser."""

import ipaddress
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from facet3d.service.errors import RequestError

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

SAFETY_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class SameSiteOnly:
    """Refuses requests from other sites' pages, and from a site that pointed its own name at this machine."""

    def __init__(self, app: ASGIApp, host_names: Collection[str]):
        self._app = app
        self._names = {_without_port(name) for name in host_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host = headers.get("host", "localhost")
            if not self._is_ours(_without_port(host)):
                message = "The service does not go by this name. Start it with --allow-host NAME."
                raise RequestError(421, "wrong_host", message)
            # A proxy may rewrite the host, and leaves the origin as the browser saw it.
            origin = headers.get("origin", host).rpartition("://")[2]
            if origin != host and _without_port(origin) not in self._names - {"*"}:
                raise RequestError(403, "forbidden", "Requests from other web sites are refused.")
        await self._app(scope, receive, send)

    def _is_ours(self, name: str) -> bool:
        if name in ("localhost", "127.0.0.1") or name in self._names or "*" in self._names:
            return True
        try:
            ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            return False
        return True


def _without_port(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return name if name and port.isdigit() else host.lower()
