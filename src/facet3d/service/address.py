"""Where the service listens."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from facet3d.errors import UsageError


@dataclass(frozen=True)
class Address:
    """Any host but loopback needs a certificate, or `allow_http`. Port 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = 8000
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_http: bool = False

    def listen(self) -> socket.socket:
        self._check_certificate()
        try:
            choices = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
            family, *_, place = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
            if not (is_loopback(str(place[0])) or self.tls_cert or self.allow_http):
                raise UsageError(
                    f"On {self.host}, faces and keys would cross the network unencrypted. Give --tls-cert "
                    "and --tls-key, or --allow-http if something else protects them."
                )
            listener = socket.create_server(place, family=family)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", error)
            raise UsageError(f"Cannot listen on {self.host}, port {self.port}: {cause}.") from error
        # Connections inherit this. Without it, a reply's body waits for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, port: int) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{'https' if self.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

    def _check_certificate(self) -> None:
        if self.tls_cert is None:
            if self.tls_key:
                raise UsageError("--tls-key needs --tls-cert.")
            return
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            raise UsageError(
                f"The certificate or its key cannot be used ({error.strerror}). Give PEM files that belong "
                "together, without a passphrase."
            ) from error


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback
