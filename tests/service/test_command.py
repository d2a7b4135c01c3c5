"""`facet3d serve` as a process: its key, its log, TLS and a kill."""

import itertools
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import httpx
import pytest

from facet3d import Gallery
from facet3d.cli.output import Output
from facet3d.cli.serve import serve_demo
from facet3d.live.remote import RemoteService
from facet3d.service import Address, Live, Server

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a pseudo-terminal")


@pytest.fixture
def no_sockets(monkeypatch):
    """Stands in for the call that would listen, so that nothing here opens a port to the network."""
    monkeypatch.setattr(socket, "create_server", listen := mock.MagicMock())
    return listen


def test_another_address_needs_tls_or_consent(cli, two_people, no_sockets):
    no_sockets.side_effect = AssertionError
    run = cli("serve", two_people, "--host", "0.0.0.0")
    assert (run.status, no_sockets.call_count) == (2, 0)
    assert "--allow-http" in run.stderr
    no_sockets.side_effect = None
    Address("0.0.0.0", allow_http=True).listen()
    Address().listen()
    assert [call.args[0] for call in no_sockets.call_args_list] == [("0.0.0.0", 8000), ("127.0.0.1", 8000)]


@pytest.mark.parametrize(
    ("key", "options", "cause"),
    [
        ("short", [], "16"),
        ("long enough but with spaces", [], "no spaces"),
        ("", ["--tls-key", "key.pem"], "--tls-cert"),
        ("", ["--tls-cert", "missing.pem"], "No such file"),
    ],
)
def test_bad_settings_are_explained(cli, two_people, no_sockets, monkeypatch, key, options, cause):
    no_sockets.side_effect = AssertionError
    monkeypatch.setenv("FACET3D_API_KEY", key)
    run = cli("serve", two_people, *options)
    assert (run.status, no_sockets.call_count) == (2, 0)
    assert cause in run.stderr


def test_a_mistyped_gallery_is_an_error_unless_creation_is_asked_for(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Server, "run", lambda server: server._listener.close())
    path = tmp_path / "new.db"
    assert "--create" in cli("serve", path, "--port", 0).stderr
    assert not path.exists()
    assert "Serving 0 people" in cli("serve", path, "--port", 0, "--create").stdout


def test_a_port_in_use_is_explained(cli, two_people):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", two_people, "--port", taken.getsockname()[1])
    assert run.status == 2
    assert "Cannot listen on 127.0.0.1" in run.stderr


@needs_posix
def test_a_generated_key_is_shown_on_a_terminal(serve_command):
    screen, terminal = os.openpty()
    service = serve_command(key="", stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen) as shown:
        key = next(line for line in shown if line.startswith("Key")).split()[-1]
        assert service.send("/v1/identify", "ada.ply", key=key).json()["name"] == "ada"
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait() == 0
    assert key not in service.process.stdout.read()


def test_a_generated_key_is_not_written_to_a_log(cli, two_people, monkeypatch):
    monkeypatch.delenv("FACET3D_API_KEY", raising=False)
    monkeypatch.setattr(Server, "run", lambda server: server._listener.close())
    run = cli("serve", two_people, "--port", 0)
    assert "set FACET3D_API_KEY" in run.stderr
    assert not re.search(r"[\w-]{30}", run.stdout + run.stderr)


@needs_posix
def test_the_log_has_ids_and_no_keys_names_or_scans(serve_command, cli, tmp_path):
    service = serve_command()
    door = cli("keys", "add", tmp_path / "people.db", "lobby").stdout.strip()
    person = service.send("/v1/people", "stranger.ply", name="private").json()["id"]
    service.send("/v1/verify", "stranger.ply", key=door, name="private")
    service.send("/v1/people", "ada.ply", name="private")
    service.send("/v1/identify", "cut.ply", key="private-wrong-key")
    service.client.post("/v1/identify", files={"scan": ("private.xyz", b"private words")})
    service.client.get(f"/v1/people/private/{service.key}")
    service.client.get("/v1/people", params={"name": "private", "key": service.key})
    service.client.delete(f"/v1/people/{person}")
    service.process.terminate()
    log = "".join(service.process.communicate())
    assert f"DELETE /v1/people/{person} 200" in log
    assert re.search(r"POST /v1/verify 200 \d+ ms device lobby", log)
    assert [word for word in (service.key, door, "private", "ada.", "'ada", "stranger") if word in log] == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls(serve_command, tmp_path, monkeypatch):
    certificate, key = tmp_path / "chain.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    service = serve_command("--tls-cert", certificate, "--tls-key", key)
    assert service.url.startswith("https://127.0.0.1:")
    trusted = ssl.create_default_context(cafile=certificate)
    with httpx.Client(base_url=service.url, verify=trusted, trust_env=False, timeout=60) as service.client:
        assert service.send("/v1/identify", "ada-probe.ply").json()["name"] == "ada"

    with RemoteService(service.url, service.key, (troubles := []).append):
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with RemoteService(service.url, service.key, troubles.append):
        assert len(troubles) == 1 and "certificate verify failed" in troubles[0]


def test_every_acknowledged_enrolment_survives_a_kill(serve_command, tmp_path):
    service, acknowledged, numbers, enough = serve_command(), set(), itertools.count(), threading.Event()

    def enrol():
        with suppress(httpx.TransportError):
            while True:
                reply = service.send("/v1/people", "ada.ply", "ada-probe.ply", name=next(numbers), force=True)
                acknowledged.add(reply.json()["id"])
                if len(acknowledged) >= 15:
                    enough.set()

    with ThreadPoolExecutor(4) as clients:
        running = [clients.submit(enrol) for _ in range(4)]
        enough.wait(60)
        service.process.kill()
    assert [client.exception() for client in running] == [None] * 4
    with Gallery(tmp_path / "people.db") as gallery:
        new = gallery.people(offset=2)
        assert len(acknowledged) >= 15
        assert acknowledged <= {person.id for person in new}
        assert {person.scans for person in new} == {2}
        assert gallery.changes()[-1].interface == "http"


def test_the_demo_opens_a_link_that_signs_in_and_offers_its_samples(
    two_people, scans, monkeypatch, tmp_path, capsys
):
    servers, seen, run, path = [], [], Server.run, Path(shutil.copy(two_people, tmp_path))

    def visit(link):
        url, ticket = link.split("/#ticket=")
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                signed_in = client.post("/v1/session", headers={"Authorization": f"Bearer {ticket}"})
                client.headers["Authorization"] = f"Bearer {signed_in.json()['session']}"
                seen.extend([client.get("/v1/setup").json()["samples"], client.get("/v1/samples/0").content])
        finally:
            servers[0].stop()
        return True

    monkeypatch.setattr(webbrowser, "open", visit)
    monkeypatch.setattr(Server, "run", lambda server: servers.append(server) or run(server))
    serve_demo(path, {"Ada again": scans / "ada-probe.ply"}, Live([]), Output())
    assert seen == [[{"label": "Ada again", "file": "ada-probe.ply"}], (scans / "ada-probe.ply").read_bytes()]
    with Gallery(path) as gallery:
        assert (
            gallery.keys.lookup(re.search(r"/kiosk#key=(\S+)", capsys.readouterr().err)[1]).role == "device"
        )
