"""The service's own camera, through its streams."""

import asyncio
import contextlib
import json
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from facet3d.scans.writing import write_camera, write_depth_png
from facet3d.service import Live, gate
from facet3d.service.live import camera, playing, stream

EVENTS, ENROLMENT = ("GET", "/v1/live/events"), ("POST", "/v1/live/enrolment")


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr(stream, "_TICK_SECONDS", 0.1)


@contextlib.contextmanager
def listening(service, route=EVENTS, key=None, **query):
    """Gives (name, data) until the stream ends, and fails if that takes a minute."""

    def messages(lines, deadline):
        for line in lines:
            assert time.monotonic() < deadline
            if line.startswith("event: "):
                yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))

    with service.client.stream(*route, params=query, headers=bearer(key or service.key)) as reply:
        assert reply.headers["content-type"] == "text/event-stream"
        yield messages(reply.iter_lines(), time.monotonic() + 60)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def until(messages, wanted, **fields):
    """All up to the first message of that name with these fields."""
    seen = []
    for name, data in messages:
        seen.append((name, data))
        if name == wanted and fields.items() <= data.items():
            return seen
    raise AssertionError(f"The stream ended after {seen[-3:]}")


def test_a_visit_as_a_device_hears_it(live, feed, film, name):
    live.gallery.recognitions.keep(timedelta(days=1))
    with listening(live, key=live.gallery.keys.add("kiosk"), faces=True) as messages:
        feed.showing = film("known")
        seen = until(messages, "decision", name=name, status="match")
        feed.showing = film()
        seen += until(messages, "left")
    assert [kind for kind, _ in seen if kind not in ("state", "face", "cue")] == [
        "arrived",
        "decision",
        "left",
    ]
    pictures = [data["picture"] for kind, data in seen if kind == "face"]
    assert pictures[-2].startswith("data:image/png") and pictures[-1] is None
    assert [data["decision"] for kind, data in seen if kind == "state"][-1] is None
    assert [each.key for each in live.gallery.recognitions.list()] == ["(service camera)"]
    metrics = live.client.get("/metrics").text
    assert 'route="camera",status="match"} 1.0' in metrics and "facet3d_camera_up 1.0" in metrics


def test_streams_take_a_key_and_places_of_their_own(serve, feed, monkeypatch):
    monkeypatch.setattr(gate, "_MOST_STREAMS", 4)
    service = serve(live=Live(feed), patience=0.3)
    key = service.gallery.keys.add("kiosk", per_minute=1)
    assert service.client.request(*EVENTS, headers=bearer("wrong"), params={"key": key}).status_code == 401
    assert service.client.request(*ENROLMENT, headers=bearer(key)).status_code == 403
    with listening(service, key=key) as first, listening(service, key=key), listening(service) as other:
        assert service.client.request(*EVENTS, headers=bearer(key)).status_code == 503
        assert service.client.post("/v1/visits", headers=bearer(key)).status_code == 201
        time.sleep(0.4)  # A stream is not a slow request.
        with listening(service, ENROLMENT):
            until(first, "state", prompt="step_up")
        service.gallery.keys.revoke("kiosk")
        assert {kind for kind, _ in first} <= {"state"}
        service.server.stop()
        feed.is_on = False
        assert {kind for kind, _ in other} == {"state"}  # Had it been cut off, this would raise.


def test_a_slow_reader_gets_the_newest_and_no_growing_queue():
    async def read():
        now = {"face": {"number": 0}}
        reader = stream.Reader(lambda: dict(now), seconds=60)
        news = reader.news()
        await anext(news)
        for number in range(1000):
            now["face"] = {"number": number}
            reader.tell("cue", {"number": number})
        return await anext(news)

    told = [(name, data["number"]) for name, data in asyncio.run(read())]
    assert told == [("face", 999), *(("cue", number) for number in range(900, 1000))]


def test_one_enrolment_at_a_time_pauses_recognition_until_it_times_out(live, feed, film, name, monkeypatch):
    monkeypatch.setattr(camera, "ENROLMENT_SECONDS", 1.5)
    with listening(live) as kiosk:
        with listening(live, ENROLMENT) as enrolment:
            until(enrolment, "state", prompt="step_up")
            feed.showing = film("known")
            assert live.client.request(*ENROLMENT).json()["error"]["code"] == "camera_in_use"
            assert {kind for kind, _ in enrolment} <= {"state", "face"}
        seen = until(kiosk, "decision", name=name)
    prompted = [place for place, (_, data) in enumerate(seen) if data.get("prompt")]
    assert {kind for kind, _ in seen[: prompted[-1]]} == {"state"}


def test_the_camera_outlives_a_gallery_that_was_away(live, feed, film, name, tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "_STALLED_SECONDS", 0.5)
    with listening(live) as messages:
        until(messages, "state", working=True)
        moved = live.gallery.path.rename(tmp_path / "moved.db")
        feed.showing = film("known")
        until(messages, "state", working=False)
        moved.rename(live.gallery.path)
        until(messages, "decision", name=name)


def test_a_folder_is_played_at_its_own_pace(film, tmp_path, monkeypatch):
    for number in range(4):
        write_depth_png(tmp_path / f"{number}.png", film()[0].depth)
    write_camera(tmp_path / "intrinsics.json", film()[0].camera)
    waits = []
    monkeypatch.setattr(playing, "time", SimpleNamespace(monotonic=lambda: 7, sleep=waits.append))
    assert len(list(playing.played(Live(str(tmp_path), fps=0.01)))) == 4
    assert waits == [0, 100, 200, 300]


def test_without_a_camera_there_are_no_such_routes(serve):
    service = serve()
    statuses = [
        service.client.request(*route).status_code for route in (EVENTS, ENROLMENT, ("GET", "/kiosk"))
    ]
    assert statuses == [404] * 3


@pytest.mark.parametrize(("options", "cause"), [(["--live", "nowhere"], "nowhere"), (["--fps", 5], "--live")])
def test_the_command_refuses_a_source_that_cannot_be_used(cli, two_people, options, cause):
    done = cli("serve", two_people, "--port", 0, *options)
    assert done.status and cause in done.stdout + done.stderr
