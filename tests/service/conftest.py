"""Services on free loopback ports, and simulated scans to send them."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass

import httpx
import numpy as np
import pytest

from facet3d import Gallery
from facet3d.facemodel import simulate_scan
from facet3d.scans.writing import write_camera, write_depth_png, write_ply
from facet3d.service import Address, Server, Settings

KEY = "the-key-of-these-tests"


@dataclass
class Running:
    url: str
    client: httpx.Client
    scans: object
    gallery: Gallery = None
    server: Server = None
    process: subprocess.Popen = None
    key: str = KEY

    def send(self, path, *names, key=KEY, **fields):
        """POST the named files of the `scans` fixture, and these fields."""
        files = [
            ("camera" if name.endswith(".json") else "scan", (name, (self.scans / name).read_bytes()))
            for name in names
        ]
        return self.client.post(path, files=files, data=fields, headers={"Authorization": f"Bearer {key}"})

    def connect(self):
        return socket.create_connection(("127.0.0.1", httpx.URL(self.url).port), timeout=20)

    def begin(self, route, *headers):
        """A connection on which an upload's headers have been sent, and none of its body."""
        connection = self.connect()
        lines = [f"{route} HTTP/1.1", "Host: localhost", "Content-Type: multipart/form-data; boundary=b"]
        connection.sendall("\r\n".join([*lines, *headers, "", ""]).encode())
        return connection


def client_of(url):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {KEY}"}, trust_env=False, timeout=120
    )


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """A folder of files. A probe is a person's scan moved and made noisy, which any matcher knows again."""
    folder, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    seen = {
        name: simulate_scan(person, 0, sensor="laser", seed=2, expression="neutral")
        for person, name in enumerate(["ada", "grace", "stranger"])
    }
    for name, simulated in seen.items():
        points = simulated.scan.points
        write_ply(folder / f"{name}.ply", points)
        write_ply(folder / f"{name}-probe.ply", points + rng.normal([10, -5, 20], 0.1, points.shape))
    bystander = seen["grace"].scan.points + np.array([300, 0, 200])
    write_ply(folder / "two.ply", np.vstack([seen["ada"].scan.points, bystander]))
    write_ply(folder / "wall.ply", rng.uniform([-200, -200, 800], [200, 200, 801], (20_000, 3)))
    write_depth_png(folder / "depth.png", seen["ada"].depth)
    write_camera(folder / "intrinsics.json", seen["ada"].camera)
    (folder / "cut.ply").write_bytes((folder / "ada.ply").read_bytes()[:5000])
    return folder


@pytest.fixture(scope="session")
def two_people(scans, tmp_path_factory):
    """The path of a gallery with ada and grace, to be copied."""
    with Gallery(tmp_path_factory.mktemp("gallery") / "people.db") as gallery:
        for name in ("ada", "grace"):
            gallery.enroll(name, scans / f"{name}.ply")
    return gallery.path


@contextlib.contextmanager
def running(path, scans, port=0, **settings):
    with Gallery(path, create=True, interface="http") as gallery:
        server = Server(gallery, Settings(key=KEY, **settings), Address(port=port))
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            with client_of(server.url) as client:
                yield Running(server.url, client, scans, gallery, server)
        finally:
            server.stop()
            thread.join()


@pytest.fixture(scope="module")
def service(scans, two_people, tmp_path_factory):
    """Knows ada and grace. A module's tests share it, so they leave its people as they are."""
    path = shutil.copy(two_people, tmp_path_factory.mktemp("service"))
    with running(path, scans, samples={"Ada again": scans / "ada-probe.ply"}) as shared_service:
        yield shared_service


@pytest.fixture
def serve(scans, two_people, tmp_path):
    """serve(empty=False, **settings): a service of the test's own."""
    with contextlib.ExitStack() as stack:

        def start(empty=False, **settings):
            path = tmp_path / "people.db" if empty else shutil.copy(two_people, tmp_path)
            return stack.enter_context(running(path, scans, **settings))

        yield start


@pytest.fixture
def serve_command(scans, two_people, tmp_path):
    """serve_command(*options, key=KEY, stderr=PIPE): `facet3d serve` in a process, on tmp_path/people.db."""
    with contextlib.ExitStack() as stack:

        def start(*options, key=KEY, stderr=subprocess.PIPE):
            command = ["serve", shutil.copy(two_people, tmp_path), "--port", "0", "--json", *options]
            process = subprocess.Popen(
                [sys.executable, "-m", "facet3d", *map(str, command)],
                env=os.environ | {"FACET3D_API_KEY": key},
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            url = json.loads(process.stdout.readline())["url"]
            return Running(url, stack.enter_context(client_of(url)), scans, process=process)

        yield start
