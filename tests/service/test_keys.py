import re
import time
from unittest.mock import ANY

import httpx
import pytest

from facet3d import register
from facet3d.gallery import DeviceKey
from facet3d.service import access
from facet3d.service.errors import RequestError
from facet3d.service.routes import decisions, page, people, visits

PUBLIC = {"/", "/docs", "/docs/", "/kiosk", "/page/{name:path}"}
FOR_DEVICES = {"/v1/identify", "/v1/verify", *(route.path for route in visits.router.routes)}
PROTECTED = [
    (method, route.path)
    for module in (decisions, visits, people, page)
    for route in module.router.routes
    for method in route.methods
    if route.path not in PUBLIC
]


@pytest.fixture(scope="module")
def door(service):
    return service.gallery.keys.add("door", per_minute=10_000)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def ticket_of(service):
    return service.server.sign_in_link().partition("#ticket=")[2]


def test_the_list_of_protected_routes_is_whole(service):
    paths = service.client.get("/openapi.json").json()["paths"]
    documented = {
        (method.upper(), path) for path in paths for method in paths[path] if paths[path][method]["security"]
    }
    assert len(documented) == 17
    assert documented <= set(PROTECTED)


@pytest.mark.parametrize(("method", "route"), PROTECTED)
def test_a_missing_wrong_or_too_weak_key_is_refused(service, door, method, route):
    url = re.sub("{.*?}", service.gallery.person("ada").id, route)

    def status(authorization):
        request = service.client.build_request(method, url, params={"key": service.key})
        del request.headers["Authorization"]
        request.headers.update({"Authorization": authorization} if authorization else {})
        return service.client.send(request).status_code

    wrong = [
        None,
        "Bearer",
        service.key,
        f"Basic {service.key}",
        f"Bearer {service.key[:-1]}",
        f"Bearer {door}x",
    ]
    assert [status(authorization) for authorization in wrong] == [401] * len(wrong)
    assert status(f"Bearer {door}") == (400 if route in FOR_DEVICES else 403)
    assert status(f"Bearer {ticket_of(service)}") == (
        200 if (method, route) == ("POST", "/v1/session") else 403
    )
    assert len(service.gallery) == 2


def test_the_key_is_checked_before_the_body_is_asked_for(service):
    with service.begin("POST /v1/identify", "Content-Length: 1000000", "Expect: 100-continue") as connection:
        reply = connection.recv(4096)
    assert reply.startswith(b"HTTP/1.1 401")
    assert b"www-authenticate: Bearer" in reply


def test_a_device_gets_the_decision_alone(service, door):
    said = {"path": "ada-probe.ply", "paths": ["ada-probe.ply"], "ok": True, "distance": ANY}
    known = {"name": "ada", "id": service.gallery.person("ada").id, "status": "match"}
    assert service.send("/v1/identify", "ada-probe.ply", key=door).json() == said | known
    assert service.send("/v1/verify", "ada-probe.ply", key=door, name="ada").json() == said | {"match": True}
    stranger = service.send("/v1/identify", "stranger.ply", key=door).json()
    assert (stranger.keys(), stranger["name"], stranger["id"]) == ((said | known).keys(), None, None)


@pytest.mark.parametrize("fields", [{"top": 5}, {"fmr": 1e-9}, {"fpir": 1e-9}, {"pictures": True}])
def test_a_device_cannot_ask_for_more(service, door, fields):
    assert service.send("/v1/identify", "ada.ply", key=door, **fields).status_code == 403


def test_a_device_cannot_skip_registration(service, door, scans):
    files = {"scan": ("ada.FACE", register(scans / "ada.ply").to_bytes())}
    assert service.client.post("/v1/identify", files=files).json()["name"] == "ada"
    assert service.client.post("/v1/identify", files=files, headers=bearer(door)).status_code == 403


@pytest.mark.parametrize("sent", [["stranger.ply"], ["wall.ply"], ["stranger.ply", "grace.ply"]])
def test_a_device_cannot_tell_who_is_enrolled(service, door, sent):
    claims = [
        {"name": "ada"},
        {"name": "Ada"},
        {"name": "nobody"},
        {"id": service.gallery.person("ada").id},
        {"id": "0"},
    ]
    replies = [service.send("/v1/verify", *sent, key=door, **claim) for claim in claims]
    assert len({(reply.status_code, reply.content, tuple(reply.headers)) for reply in replies}) == 1


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_a_devices_verification_is_held_back_whoever_is_claimed(service, door, monkeypatch, name):
    monkeypatch.setattr(decisions, "_LOOKUP_SECONDS", 0.3)
    begun = time.monotonic()
    assert service.send("/v1/verify", "stranger.ply", key=door, name=name).json()["match"] is False
    assert time.monotonic() - begun > 0.29


def test_each_device_has_its_own_rate_limit(service, door):
    key = service.gallery.keys.add("slow", per_minute=2)
    replies = [service.send("/v1/identify", "cut.ply", key=key) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [422, 422, 429]
    assert 1 <= int(replies[2].headers["Retry-After"]) <= 60
    assert service.send("/v1/identify", "cut.ply", key=door).status_code == 422


def test_the_rate_limit_holds_over_any_minute():
    limits, device, allowed = access.RateLimits(), DeviceKey("door", 3, None), []
    for second in [0, 50, 55, 59, 60, 61, 109, 110]:
        try:
            limits.count(device, second)
            allowed.append(second)
        except RequestError as refusal:
            assert second + int(refusal.headers["Retry-After"]) in (60, 110)
    assert allowed == [0, 50, 55, 60, 110]


def test_a_ticket_buys_one_session_which_ends_at_sign_out(service):
    ticket = bearer(ticket_of(service))
    session = bearer(service.client.post("/v1/session", headers=ticket).json()["session"])
    assert service.client.post("/v1/session", headers=ticket).status_code == 401
    assert service.client.get("/v1/people", headers=session).status_code == 200
    assert service.client.post("/v1/session", headers=session).status_code == 403
    service.client.delete("/v1/session", headers=session)
    assert service.client.get("/v1/people", headers=session).status_code == 401


def test_a_ticket_expires(service, monkeypatch):
    monkeypatch.setitem(access.LIFETIMES, "ticket", -1)
    assert service.client.post("/v1/session", headers=bearer(ticket_of(service))).status_code == 401


def test_health_needs_no_key_and_tells_nothing(service):
    assert httpx.get(f"{service.url}/health", trust_env=False).json() == {"ok": True}
