"""The routes of a visit, and the distance in a device's replies."""

import gc
import io
import time
from datetime import timedelta

import numpy as np
import pytest
import schemathesis

from facet3d import register
from facet3d.facemodel import simulate_scan
from facet3d.live.fusion import Fusion
from facet3d.scans.writing import camera_bytes, depth_png_bytes, ply_bytes
from facet3d.service.live import visits


class Device:
    def __init__(self, service, name="door", per_minute=None):
        self.client = service.client
        self.headers = {"Authorization": f"Bearer {service.gallery.keys.add(name, per_minute)}"}

    def open(self):
        return self.client.post("/v1/visits", headers=self.headers)

    def visit(self):
        return self.open().json()["visit"]

    def send(self, visit, frames, first=0):
        files = [("scan", ("frame.png", depth_png_bytes(frame.depth))) for frame in frames]
        files.append(("camera", ("camera.json", camera_bytes(frames[0].camera))))
        times = [(first + number) / 15 for number in range(len(frames))]
        return self.post(f"/v1/visits/{visit}/frames", files, time=times)

    def post(self, route, files, **fields):
        return self.client.post(route, files=files, data=fields, headers=self.headers)

    def decide(self, visit, frames):
        for first in range(0, 200, len(frames)):
            if (reply := self.send(visit, frames, first)).json()["decision"]:
                return reply
            frames = frames[::-1]
        raise AssertionError("no decision")


def fusions():
    return sum(isinstance(thing, Fusion) for thing in gc.get_objects())


def test_a_visit_is_one_attempt_with_one_decision_and_one_record(serve, film, name):
    service = serve()
    service.gallery.recognitions.keep(timedelta(days=1))
    door, before = Device(service, per_minute=1), (gc.collect(), fusions())[1]
    visit = door.visit()
    reply = door.decide(visit, film("known"))
    decision = {"name": name, "id": service.gallery.person(name).id, "status": "match"}
    assert reply.json() == {
        "ok": True,
        "hint": None,
        "decision": decision | {"distance": pytest.approx(450, abs=25)},
    }
    assert fusions() == before
    assert door.send(visit, film("stranger"), first=1000).json() == reply.json()
    assert door.open().status_code == 429

    assert [(each.name, each.key) for each in service.gallery.recognitions.list()] == [(name, "door")]
    assert 'facet3d_decisions_total{route="visit",status="match"} 1.0' in service.client.get("/metrics").text
    schema = schemathesis.openapi.from_dict(service.client.get("/openapi.json").json())
    reply.request.read()
    schema["/v1/visits/{visit}/frames"]["POST"].validate_response(reply)


def test_a_visit_is_its_keys_alone_and_can_be_closed(serve, film):
    service = serve()
    door, other = Device(service), Device(service, "other")
    visit, frame = door.visit(), film("known")[:1]
    assert other.send(visit, frame).json() == other.send("0" * 32, frame).json()
    assert service.client.delete(f"/v1/visits/{visit}").status_code == 404
    assert door.send(visit, frame).json()["ok"]
    assert service.client.delete(f"/v1/visits/{visit}", headers=door.headers).status_code == 200
    assert door.send(visit, frame).json()["error"]["code"] == "unknown_visit"
    assert 'facet3d_refusals_total{cause="undecided",hint=""} 1.0' in service.client.get("/metrics").text


def test_an_idle_visit_lets_go_of_its_face(serve, film, monkeypatch):
    door, before = Device(serve()), (gc.collect(), fusions())[1]
    visit = door.visit()
    door.send(visit, film("known")[:1])
    assert fusions() > before
    monkeypatch.setattr(visits, "IDLE_SECONDS", 0.05)
    door.send(visit, film("known")[:1])
    time.sleep(0.2)
    assert door.send(visit, film("known")[:1]).status_code == 404
    assert fusions() == before


@pytest.mark.parametrize(("limit", "value"), [("MOST_FRAMES", 3), ("MOST_BYTES", 5000)])
def test_a_visit_that_is_sent_too_much_ends(serve, film, monkeypatch, limit, value):
    monkeypatch.setattr(visits, limit, value)
    door = Device(serve())
    visit = door.visit()
    assert [door.send(visit, film() * 4).status_code, door.send(visit, film()).status_code] == [404, 404]


def test_open_visits_are_bounded_for_each_key_and_in_all(serve, film, monkeypatch):
    monkeypatch.setattr(visits, "MOST_PER_KEY", 2)
    monkeypatch.setattr(visits, "MOST_IN_ALL", 3)
    service = serve()
    door, other = Device(service), Device(service, "other")
    first = door.visit()
    assert [each.open().status_code for each in (door, door, other, other)] == [201, 503, 201, 503]
    door.decide(first, film("known"))
    assert door.open().status_code == 201


def test_what_is_no_depth_frame_is_refused_and_the_visit_goes_on(serve, film, scans):
    door, frame = Device(serve()), film("known")[0]
    visit, camera = door.visit(), ("camera", ("camera.json", camera_bytes(frame.camera)))

    def npy(array):
        np.save(content := io.BytesIO(), array)
        return "a.npy", content.getvalue()

    for scan, times, code in [
        (("a.png", depth_png_bytes(frame.depth)), [0, 1], "usage"),
        (("a.png", depth_png_bytes(frame.depth)), ["nan"], "usage"),
        (("a.png", depth_png_bytes(frame.depth[1:])), [0], "camera"),
        (("a.png", depth_png_bytes(np.zeros((2000, 2000)))), [0], "too_large"),
        (("a.ply", (scans / "ada.ply").read_bytes()), [0], "not_depth"),
        (("a.face", register(scans / "ada.ply").to_bytes()), [0], "unreadable"),
        (npy(frame.depth.astype(complex)), [0], "not_depth"),
    ]:
        reply = door.post(f"/v1/visits/{visit}/frames", [("scan", scan), camera], time=times)
        assert reply.json()["error"]["code"] == code
    assert door.decide(visit, film("known")).json()["decision"]["status"] == "match"


def test_a_device_is_told_the_distance_if_the_scan_has_a_sensor(serve):
    door, seen = Device(serve()), simulate_scan(0, 1, sensor="laser", seed=2, expression="neutral")
    depth = [
        ("scan", ("a.png", depth_png_bytes(seen.depth))),
        ("camera", ("a.json", camera_bytes(seen.camera))),
    ]
    points, truth = seen.scan.points, pytest.approx(np.linalg.norm(seen.nose_tip), abs=4)
    assert door.post("/v1/identify", depth).json()["distance"] == truth
    assert door.post("/v1/verify", depth, name="nobody").json()["distance"] == truth
    clouds = [points / 1000, points - points.mean(axis=0), points - 2 * seen.nose_tip]
    replies = [door.post("/v1/identify", {"scan": ("a.ply", ply_bytes(cloud))}) for cloud in clouds]
    assert [reply.json()["distance"] for reply in replies] == [truth, None, None]
