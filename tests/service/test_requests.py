"""Limits on what a request may be, whatever its route."""

import contextlib
import gc
import gzip
import http.client
import json
import logging
import os
import sys
import tempfile
import time

import numpy as np
import pytest

from facet3d.scans import Upload
from facet3d.scans.writing import write_depth_png
from facet3d.service.forms import Part

PART = b'--b\r\nContent-Disposition: form-data; name="scan"; filename="a.xyz"\r\n\r\n'
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


def reply_on(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, json.loads(reply.read())["error"]["code"], reply.getheader("Retry-After")


def reply_status(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    reply.read()
    return reply.status


def begin_upload(service, *headers, key=None):
    return service.begin("POST /v1/identify", f"Authorization: Bearer {key or service.key}", *headers)


def hold_place(service, size=10, key=None):
    """An upload that the service has let in, and is waiting for."""
    connection = begin_upload(service, f"Content-Length: {size}", "Expect: 100-continue", key=key)
    assert connection.recv(4096).startswith(b"HTTP/1.1 100")
    return connection


def is_dropped(connection):
    try:
        return connection.recv(4096) == b""
    except ConnectionError:
        return True


@pytest.fixture(scope="module")
def files_written():
    """Every path that Python opens for writing from now on. A hook cannot be removed, only silenced."""
    paths, listening = [], True

    def hook(event, arguments):
        if listening and event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            paths.append(arguments[0])

    sys.addaudithook(hook)
    yield paths
    listening = False


def test_uploads_never_touch_the_disk(serve, scans, files_written):
    service, mark = serve(), b"comment a mark in the raw file\n"
    content = (scans / "stranger.ply").read_bytes().replace(b"element", mark * 100 + b"element", 1)
    files = [
        ("scan", ("a.ply", content)),
        ("scan", ("a.ply", content)),
        ("camera", ("a.json", bytes(5_000_000))),
    ]

    def send_all():
        for route, fields in {
            "identify": {},
            "compare": {},
            "people": {"name": "a"},
            "verify": {"name": "a"},
        }.items():
            assert service.client.post(f"/v1/{route}", files=files, data=fields).is_success

    send_all()  # Imports and kernel caches write files of their own, once.
    files_written.clear()
    send_all()
    assert files_written == []
    assert mark not in service.gallery.path.read_bytes()
    with tempfile.SpooledTemporaryFile(1) as spooled:
        spooled.write(content)
    assert files_written, "the hook would miss the framework's way of spilling"


@pytest.mark.parametrize(
    "sent",
    [["ada.ply"], ["cut.ply"], ["wall.ply", "cut.ply"], ["ada.ply", "wall.ply"], ["ada.ply", "grace.ply"]],
)
def test_uploads_leave_memory_with_their_request(service, sent):
    def held():
        return sum(type(thing) in (Upload, Part) for thing in gc.get_objects())

    service.send("/v1/identify", *sent)
    gc.collect()
    gc.disable()
    try:
        before = held()
        for _ in range(3):
            service.send("/v1/identify", *sent)
            service.send("/v1/people", *sent, name="a second name for ada")
        service.client.get("/v1/people")
        assert held() <= before
    finally:
        gc.enable()


def test_an_offer_of_http_2_is_declined_and_the_body_is_read(service):
    service.client.headers.update(offer := {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"})
    try:
        assert service.send("/v1/identify", "ada.ply").json()["name"] == "ada"
        assert service.client.post("/v1/people/search", json={"text": "ada"}).json()["total"] == 1
    finally:
        for name in offer:
            del service.client.headers[name]


@pytest.mark.parametrize("line", [b"CONNECT localhost:1 HTTP/1.1", b"\x16\x03\x01"])
def test_what_is_not_a_request_gets_a_400(service, line):
    with service.connect() as connection:
        connection.sendall(line + b"\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_a_path_is_not_a_scan(service, scans):
    path = str(scans / "ada.ply")
    as_text = service.client.post("/v1/identify", files={"scan": (None, path)})
    assert (as_text.status_code, as_text.json()["error"]["code"]) == (400, "usage")
    assert service.client.post("/v1/identify", files={"scan": (path, b"")}).json()["error"]["code"] == "empty"
    assert service.client.post("/v1/identify", json={"scan": path}).status_code == 415


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"not multipart",
        PART + b"1 2 3\r\n",
        (PART + b"1 2 3\r\n") * 33 + b"--b--",
        (PART + b"\r\n") * 1000 + b"--b--",
        b"--b\r\n\r\nnameless\r\n--b--",
        PART + b'1\r\n--b\r\nContent-Disposition: form-data; name="scale"\r\n\r\n\xff\r\n--b--',
        PART + b"1\r\n" + b'--b\r\nContent-Disposition: form-data; name="top"\r\n\r\n1\r\n' * 2 + b"--b--",
    ],
    ids=["empty", "other", "cut", "long burst", "many parts", "nameless", "not text", "twice"],
)
def test_a_malformed_body_is_a_usage_error(service, body):
    reply = service.client.post("/v1/identify", content=body, headers=MULTIPART)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "usage")


def test_a_name_that_is_not_utf_8_is_refused(service, scans):
    files = {
        "scan": ("a.ply", (scans / "stranger.ply").read_bytes()),
        "name": (None, "Юлия".encode("cp1251")),
    }
    assert service.client.post("/v1/people", files=files).status_code == 400


def test_a_body_reads_the_same_however_it_is_cut_up(service, scans):
    body = PART.replace(b"a.xyz", "ädä.ply".encode()) + (scans / "ada.ply").read_bytes() + b"\r\n--b--\r\n"

    def trickle():
        for piece in [*map(bytes, zip(body[:90])), body[90:-20], *map(bytes, zip(body[-20:]))]:
            yield piece
            time.sleep(0.001)

    whole = service.client.post("/v1/identify", content=body, headers=MULTIPART).json()
    assert (whole["path"], whole["name"]) == ("ädä.ply", "ada")
    assert service.client.post("/v1/identify", content=trickle(), headers=MULTIPART).json() == whole


def test_the_upload_limit_holds_before_and_while_the_body_streams(serve):
    service = serve(max_upload=100_000)
    with begin_upload(service, "Content-Length: 100001") as announced:
        assert reply_on(announced)[:2] == (413, "too_large")
    with begin_upload(service, "Transfer-Encoding: chunked") as endless:
        endless.sendall(b"ffffff\r\n" + PART + bytes(100_000))
        assert reply_on(endless)[:2] == (413, "too_large")
    assert service.send("/v1/identify", "ada.ply").status_code == 413
    assert service.client.post("/v1/people/search", json={"text": "x" * 300_000}).status_code == 413


def test_a_small_upload_cannot_unpack_past_the_upload_limit(service, tmp_path):
    def identify(name, content):
        camera = (service.scans / "intrinsics.json").read_bytes()
        files = {"scan": (name, content), "camera": ("intrinsics.json", camera)}
        return service.client.post("/v1/identify", files=files).json()

    packed = gzip.compress((service.scans / "ada-probe.ply").read_bytes(), 1)
    assert identify("probe.ply.gz", packed)["name"] == "ada"

    write_depth_png(tmp_path / "wall.png", np.full((2400, 2400), 800, np.uint16))
    for name, content, limit in [
        ("a.xyz.gz", gzip.compress(b"1 2 3\n" * 11_000_000, 1), "64,000,000 bytes"),
        ("a.png", (tmp_path / "wall.png").read_bytes(), "5,333,333 points"),
    ]:
        error = identify(name, content)["error"]
        assert error["code"] == "too_large"
        assert limit in error["message"]


def test_a_client_that_sends_all_before_it_reads_still_gets_its_refusal(service):
    with begin_upload(service, "Content-Length: 20000000", "Connection: close", key="wrong") as connection:
        connection.sendall(bytes(20_000_000))
        assert reply_on(connection)[:2] == (401, "unauthorized")
        assert is_dropped(connection)


@pytest.mark.parametrize(("uploads", "size"), [(64, 10), (4, 64_000_000)], ids=["places", "memory"])
def test_overload_gets_a_503_and_passes(serve, uploads, size):
    service = serve(jobs=1)
    with contextlib.ExitStack() as held:
        for _ in range(uploads):
            held.enter_context(hold_place(service, size))
        with begin_upload(service, "Content-Length: 10") as one_more:
            assert reply_on(one_more) == (503, "busy", "1")
        assert service.client.get("/health").status_code == 200
    assert any(service.send("/v1/identify", "ada.ply").is_success for _ in range(100))


def test_one_device_cannot_shut_out_the_others(serve):
    service = serve(jobs=1)
    greedy, other = (service.gallery.keys.add(name) for name in ("greedy", "other"))
    with contextlib.ExitStack() as held:
        for _ in range(32):
            held.enter_context(hold_place(service, key=greedy))
        assert service.send("/v1/identify", "ada.ply", key=greedy).status_code == 503
        assert service.send("/v1/identify", "ada.ply", key=other).status_code == 200


def test_slow_clients_are_let_go(serve):
    service = serve(patience=0.5)
    with (
        service.connect() as silent,
        service.connect() as half_headers,
        begin_upload(service, "Content-Length: 1000") as stalled,
        begin_upload(service, "Content-Length: 1000") as trickling,
    ):
        half_headers.sendall(b"GET /health HTTP/1.1\r\n")
        trickling.sendall(PART)
        with pytest.raises(ConnectionError):
            for _ in range(900):
                trickling.sendall(b"1")
                time.sleep(0.02)
        assert reply_on(stalled)[:2] == (408, "timeout")
        assert is_dropped(silent) and is_dropped(half_headers)


def test_slow_work_is_not_taken_for_a_slow_client(serve, monkeypatch):
    service = serve(patience=0.5)
    monkeypatch.setattr(service.gallery, "count", lambda text="": time.sleep(1.1) or 2)
    assert service.client.get("/v1/people").json()["total"] == 2


def test_endless_headers_are_cut_off(serve):
    with serve(patience=60).connect() as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX: " + b"x" * 66_000)
        assert reply_status(connection) == 400
        assert is_dropped(connection)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "rebound.invalid", "Origin": "http://rebound.invalid"}, 421),
        ({"Host": "localhost.rebound.invalid:1"}, 421),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_refused_even_with_the_key(service, headers, status):
    reply = service.client.get("/v1/people", headers=headers)
    assert reply.status_code == status
    assert "access-control-allow-origin" not in reply.headers


def test_a_proxys_name_can_be_allowed(serve):
    service = serve(host_names=["Faces.invalid"])
    for headers in ({"Host": "faces.invalid:443"}, {"Origin": "https://faces.invalid"}):
        assert service.client.get("/v1/people", headers=headers).status_code == 200


def test_no_reply_may_be_stored_or_framed(service):
    urls = ["/", "/page/main.js", "/page/..%2Fapp.py", f"/v1/people/{service.gallery.person('ada').id}/face"]
    replies = [*map(service.client.get, urls), service.send("/v1/identify", "ada.ply", key="wrong")]
    assert [reply.status_code for reply in replies] == [200, 200, 404, 200, 401]
    for reply in replies:
        assert reply.headers["Cache-Control"] == "no-store"
        assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_a_fault_is_logged_without_its_message(service, monkeypatch, caplog):
    def fail(text, **_):
        raise KeyError(text)

    monkeypatch.setattr(service.gallery, "people", fail)
    with caplog.at_level(logging.INFO, "facet3d.service"):
        reply = service.client.post("/v1/people/search", json={"text": "a private name"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (500, "error")
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text + reply.text
