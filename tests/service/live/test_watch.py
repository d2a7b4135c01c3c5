"""`watch` against a service on this machine."""

import http.server
import itertools
import socket
import threading

import pytest

from facet3d.errors import ServiceError, UsageError
from facet3d.live import remote
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import Tracker
from facet3d.live.watching import watch
from facet3d.service.live import visits


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(remote, "_RETRY_SECONDS", 0)


def stay(frames, count):
    return itertools.islice(itertools.cycle(frames + frames[::-1]), count)


def decisions(events):
    return [(event.name, event.status) for event in events if event.event == "decision"]


def test_each_visit_gets_one_decision_for_one_attempt(serve, film, name):
    service, troubles = serve(), []
    key = service.gallery.keys.add("door", per_minute=2)
    scenes = [film("known"), film(), film("stranger"), film(), film("known")]
    frames = itertools.chain.from_iterable(
        stay(scene, count) for scene, count in zip(scenes, (15, 12, 60, 12, 15), strict=True)
    )
    events = watch(service.url, frames, key=key, on_trouble=troubles.append)
    assert decisions(events) == [(name, "match"), (None, "unknown")]
    assert len(troubles) == 1 and "limit of 2 a minute" in troubles[0]


def test_stepping_closer_is_enough_after_the_visit_has_lapsed(serve, film, name, monkeypatch):
    monkeypatch.setattr(visits, "IDLE_SECONDS", 0)
    service = serve()

    def frames():
        yield from stay(film("known", 800), 12)
        monkeypatch.setattr(visits, "IDLE_SECONDS", 60)
        for distance in (700, 600, 500):
            yield film("known", distance, 1)[0]
        yield from film("known")

    assert decisions(watch(service.url, frames(), key=service.key)) == [(name, "match")]
    assert 'cause="undecided",hint=""} 0.0' not in service.client.get("/metrics").text


def test_a_visit_is_kept_open_while_no_frame_is_chosen(serve, film, caplog):
    service, sighting = serve(), Tracker().follow(film("known")[0]._replace(time=0))
    with caplog.at_level("INFO", "facet3d.service"), remote.RemoteService(service.url, service.key) as client:
        visit = client.begin()
        answers = [visit.offer(sighting, Fusion()), *map(visit.idle, range(1, 60))]
        visit.close()
    assert not any(answers)
    assert caplog.text.count("/v1/visits 201") == 1 and 4 < caplog.text.count("/frames 200") < 8


def test_the_door_goes_on_while_the_service_is_away(serve, film, name):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, troubles = free.getsockname()[1], []

    def frames():
        yield from stay(film("known"), 20)
        serve(port=port)
        yield from film("known")[:-3:-1]  # Too few for a decision without those that were kept.

    events = watch(
        f"http://127.0.0.1:{port}", frames(), key="the-key-of-these-tests", on_trouble=troubles.append
    )
    assert decisions(events) == [(name, "match")]
    assert len(troubles) == 1 and "cannot be reached" in troubles[0]


def test_a_key_that_cannot_work_is_an_error(serve, film):
    service = serve()
    for key in ("wrong", service.gallery.keys.add("monitor", role="metrics")):
        with pytest.raises(ServiceError, match="refuses the key"):
            list(watch(service.url, film(), key=key))
    with pytest.raises(ServiceError, match="not a service that takes visits"):
        list(watch(f"{service.url}/page", film(), key=service.key))

    events = watch(service.url, stay(film("known"), 60), key=service.gallery.keys.add("door"))
    assert next(events).event == "arrived"
    service.gallery.keys.revoke("door")
    with pytest.raises(ServiceError, match="revoked"):
        list(events)


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        ("http://faces.example.org", "key", "unencrypted"),
        ("http://192.0.2.1:8000", "key", "unencrypted"),
        ("http://localhost.example.org", "key", "unencrypted"),
        ("https://door:secret@faces.example.org", "key", "address alone"),
        ("https://faces.example.org", None, "keys add"),
        ("https://faces.example.org", "two\nlines", "keys add"),
    ],
)
def test_what_is_unsafe_is_refused_before_any_connection(url, key, cause):
    with pytest.raises(UsageError, match=cause):
        remote.RemoteService(url, key)


def test_plain_http_can_be_allowed():
    assert remote.RemoteService("http://faces.example.org", "key", allow_http=True).begin()


def test_the_key_goes_through_no_redirect_and_no_proxy(monkeypatch):
    asked = []

    class Moved(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Moved) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(ServiceError, match="307"), remote.RemoteService(url, "key"):
            pass
        server.shutdown()
    assert asked == ["/v1/key"]  # A proxy is asked for the whole URL.
