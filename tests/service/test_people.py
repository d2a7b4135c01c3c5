import json
import sqlite3
import threading
from contextlib import closing

import pytest

from facet3d.gallery.storage import database


def names(service):
    return [person["name"] for person in service.client.get("/v1/people").json()["people"]]


def test_a_person_from_enrolment_to_removal(serve):
    service = serve(empty=True)
    assert service.send("/v1/identify", "ada.ply").json()["candidates"] == []
    first = service.send("/v1/people", "ada.ply", name="ada", notes="Agreed in writing", expires="2999-01-01")
    assert (first.status_code, first.json()["notes"]) == (201, "Agreed in writing")
    url = f"/v1/people/{first.json()['id']}"

    again = service.send("/v1/people", "ada.ply", name="ada")
    assert (again.status_code, again.json()["scans"]) == (200, 1)
    more = service.send(f"{url}/scans", "ada.ply", "ada-probe.ply").json()
    assert [(one["path"], one["added"]) for one in more["results"]] == [
        ("ada.ply", False),
        ("ada-probe.ply", True),
    ]
    assert service.client.delete(f"{url}/scans/{more['results'][0]['scan']}").json() == {"ok": True}
    assert [scan["file"] for scan in service.client.get(f"{url}/scans").json()["scans"]] == ["ada-probe.ply"]

    changed = service.client.patch(url, json={"name": "Ada", "expires": None}).json()
    assert (changed["name"], changed["notes"], changed["expires"]) == ("Ada", "Agreed in writing", None)
    assert service.send("/v1/identify", "ada.ply").json()["name"] == "Ada"

    assert service.client.delete(url).json()["name"] == "Ada"
    assert service.client.get(url).status_code == service.client.get(f"{url}/face").status_code == 404
    assert service.send("/v1/identify", "ada.ply").json()["name"] is None


def test_a_refused_request_changes_nothing(service):
    before, url = service.gallery.changes(), f"/v1/people/{service.gallery.person('ada').id}"
    replies = [
        service.send("/v1/people", "stranger.ply", "wall.ply", name="new"),
        service.send("/v1/people", "ada.ply", name="new"),
        service.send("/v1/people", "stranger.ply", name=" "),
        service.send("/v1/people/0123456789abcdef/scans", "stranger.ply"),
        service.client.patch(url, json={"name": "grace", "notes": "x"}),
        service.client.patch(url, json={"name": "new", "expires": "2001-01-01"}),
    ]
    assert [(reply.status_code, reply.json()["error"]["code"]) for reply in replies] == [
        (422, "no_face"),
        (409, "conflict"),
        (400, "usage"),
        (404, "unknown_person"),
        (409, "name_taken"),
        (400, "usage"),
    ]
    assert service.gallery.changes() == before


def test_names_come_back_as_typed_and_in_pages(serve):
    service = serve(empty=True)
    typed = ["<b>x</b>", 'a/../"b"', "=1+1", "李 Zoë", "\x1b[31m"]
    for name in typed:
        assert service.send("/v1/people", "ada.ply", name=name, force=True).json()["name"] == name
    pages, offset = [], 0
    while offset is not None:
        page = service.client.get("/v1/people", params={"offset": offset, "limit": 2}).json()
        pages.append([person["name"] for person in page["people"]])
        offset = page["next"]
    assert (pages, page["total"]) == ([typed[:2], typed[2:4], typed[4:]], 5)
    found = service.client.post("/v1/people/search", json={"text": "ZOË"}).json()
    assert [person["name"] for person in found["people"]] == ["李 Zoë"]


@pytest.mark.parametrize("body", [b"{", b'{"name": "\\ud800"}', b'{"\\ud800": NaN}', b"\xff", b"[" * 5000])
def test_bad_json_is_a_usage_error(service, body):
    url = f"/v1/people/{service.gallery.person('ada').id}"
    reply = service.client.patch(url, content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "usage")


def test_changes_from_the_command_line_show_at_once(serve_command, cli, scans, tmp_path):
    service, gallery = serve_command(), tmp_path / "people.db"

    def who(key=service.key):
        return service.send("/v1/identify", "stranger-probe.ply", key=key).json().get("name", "refused")

    assert who() is None
    cli("enroll", gallery, "--name", "new", scans / "stranger.ply")
    assert who() == "new"
    cli("gallery", "rename", gallery, "new", "newer")
    key = cli("keys", "add", gallery, "lobby").stdout.strip()
    assert who(key) == "newer"
    assert [(one["name"], one["per_minute"]) for one in cli("keys", "list", gallery, "--json").records] == [
        ("lobby", 60)
    ]
    cli("keys", "revoke", gallery, "lobby")
    assert who(key) == "refused"
    cli("gallery", "remove", gallery, "newer")
    assert (who(), names(service)) == (None, ["ada", "grace"])


def test_doors_work_while_enrolments_wait_for_another_process(serve):
    service, statuses = serve(jobs=1), []

    def enrol():
        statuses.append(service.send("/v1/people", "stranger.ply", name="new").status_code)

    waiting = threading.Thread(target=enrol)
    with closing(sqlite3.connect(service.gallery.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting.start()
        waiting.join(0.3)
        assert service.send("/v1/identify", "ada-probe.ply").json()["name"] == "ada"
        assert statuses == []
    waiting.join()
    assert statuses == [201]


def test_trouble_with_the_file_is_reported_without_its_path(serve, monkeypatch):
    service = serve()
    monkeypatch.setattr(database, "PATIENCE", 0.05)
    with closing(sqlite3.connect(service.gallery.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        held = service.send("/v1/people", "stranger.ply", name="new")
    assert (held.status_code, held.headers["Retry-After"]) == (503, "1")
    service.gallery.path.unlink()
    gone = service.send("/v1/identify", "ada.ply")
    assert (gone.status_code, gone.json()["error"]["code"]) == (500, "gallery")
    assert "people.db" not in json.dumps([held.json(), gone.json()])
