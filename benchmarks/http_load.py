"""A lean HTTP client and a crowd of them. They share the cores with the service, so they must cost little."""

import asyncio
import itertools
import json
import os
import secrets
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from harness import FACET3D

from facet3d.scans import Upload

KEY = secrets.token_urlsafe()
_BOUNDARY = secrets.token_hex(16)

Request = list[bytes]


@dataclass
class Served:
    process: subprocess.Popen
    port: int


@contextmanager
def serving(gallery: Path) -> Iterator[Served]:
    """`facet3d serve` with its defaults on a free loopback port, logging to a file."""
    command = [*FACET3D, "serve", str(gallery), "--port", "0", "--json"]
    with (
        gallery.with_suffix(".log").open("w") as log,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, env=os.environ | {"FACET3D_API_KEY": KEY}
        ) as process,
    ):
        try:
            yield Served(process, int(json.loads(process.stdout.readline())["url"].rpartition(":")[2]))
        finally:
            process.kill()


def request(method: str, path: str, body: Sequence[bytes] = (), kind: str = "", key: str = KEY) -> Request:
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    length = sum(map(len, body))
    return [
        f"{head}Content-Type: {kind or 'application/json'}\r\nContent-Length: {length}\r\n\r\n".encode(),
        *body,
    ]


def upload(path: str, *scans: Upload, key: str = KEY, **fields: str) -> Request:
    parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
    parts += [(f'name="scan"; filename="{Path(scan.name).name}"', scan.content) for scan in scans]
    parts += [('name="camera"', scan.camera) for scan in scans if scan.camera]
    body = []
    for names, content in parts:
        body += [f"\r\n--{_BOUNDARY}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode(), content]
    body.append(f"\r\n--{_BOUNDARY}--\r\n".encode())
    return request("POST", path, body, f"multipart/form-data; boundary={_BOUNDARY}", key)


class Client:
    """One connection, kept alive."""

    def __init__(self, port: int):
        self._port = port

    async def __aenter__(self) -> "Client":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._writer.close()

    async def ask(self, message: Request) -> tuple[int, dict]:
        self._writer.writelines(message)
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].split()[0])
        return int(head.split()[1]), json.loads(await self._reader.readexactly(length))


@dataclass
class Load:
    """What a crowd saw. The run ends with SIGKILL while requests are in flight."""

    statuses: Counter[int] = field(default_factory=Counter)
    enrolled: list[str] = field(default_factory=list)
    health_seconds: list[float] = field(default_factory=list)
    memory: list[int] = field(default_factory=list)
    killed: bool = False

    async def run(
        self, served: Served, message: Callable[[int], Request], clients: int, seconds: float
    ) -> None:
        numbers = itertools.count()
        async with asyncio.TaskGroup() as crowd:
            for _ in range(clients):
                crowd.create_task(self._call(served.port, lambda: message(next(numbers))))
            await self._watch(served, time.perf_counter() + seconds)
            self.killed = True
            served.process.kill()

    async def _call(self, port: int, message: Callable[[], Request]) -> None:
        async with Client(port) as client:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                while True:
                    status, reply = await client.ask(message())
                    self.statuses[status] += 1
                    if status == 201:
                        self.enrolled.append(reply["id"])
        if not self.killed:
            raise RuntimeError("The service dropped a connection.")

    async def _watch(self, served: Served, until: float) -> None:
        process = psutil.Process(served.process.pid)
        async with Client(served.port) as client:
            while (begun := time.perf_counter()) < until:
                if await client.ask(request("GET", "/health")) != (200, {"ok": True}):
                    raise RuntimeError("/health failed.")
                self.health_seconds.append(time.perf_counter() - begun)
                self.memory.append(process.memory_info().rss)
                await asyncio.sleep(min(0.1, until - time.perf_counter()))
