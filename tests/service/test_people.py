import json
import sqlite3
import threading
from contextlib import closing
from datetime import datetime

import pytest

from facet3d.gallery.storage.file import database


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


def test_a_change_from_an_outdated_revision_is_refused(serve):
    service = serve()
    shown = service.send("/v1/people", "ada-probe.ply", name="ada").json()
    url, old = f"/v1/people/{shown['id']}", {"revision": shown["revision"]}
    first, second = service.gallery.scans("ada")
    assert service.client.delete(f"{url}/scans/{first.id}", params=old).is_success
    before = service.gallery.changes("ada")
    replies = [
        service.client.delete(f"{url}/scans/{second.id}", params=old),
        service.client.delete(url, params=old),
        service.client.patch(url, json={"notes": "x", **old}),
        service.send(f"{url}/scans", "ada.ply", **old),
    ]
    assert {(reply.status_code, reply.json()["error"]["code"]) for reply in replies} == {(409, "outdated")}
    assert service.client.delete(url, params={"revison": shown["revision"]}).status_code == 400
    assert service.gallery.changes("ada") == before


def test_a_conflict_names_the_person_and_its_override_covers_nothing_else(serve):
    service = serve()
    refusal = service.send("/v1/people", "ada-probe.ply", name="bob").json()
    assert refusal["matches"] == service.client.get("/v1/people").json()["people"][0]
    attempts = [("eve", "ada-probe.ply"), ("bob", "ada-probe.ply", "grace.ply"), ("bob", "ada-probe.ply")]
    replies = [
        service.send("/v1/people", *scans, name=name, override=refusal["override"])
        for name, *scans in attempts
    ]
    assert [reply.status_code for reply in replies] == [409, 409, 201]


@pytest.mark.parametrize("expires", ["2931-05-01", "29310501", 29310501, " 2931-05-01 00:00"])
def test_a_day_is_never_taken_for_seconds_since_1970(serve, expires):
    service = serve()
    assert service.client.patch(
        f"/v1/people/{service.gallery.person('ada').id}", json={"expires": expires}
    ).is_success
    assert service.gallery.person("ada").expires == datetime(2931, 5, 1).astimezone()


def test_a_faulty_field_is_explained_in_plain_words(service):
    url = f"/v1/people/{service.gallery.person('ada').id}"
    for reply, message in [
        (service.client.patch(url, json={"name": "x" * 501}), "`name` may have 500 characters at most."),
        (service.client.patch(url, json={"note": "x"}), "`note` is not a field of this request."),
        (service.client.patch(url, json={"expires": "1/5/2031"}), "`expires` must be a day or a time"),
        (service.client.get("/v1/people?limit=x"), "`limit` must be a valid integer"),
        (service.send("/v1/people", "ada.ply"), "`name` is missing."),
        (service.send("/v1/identify", "ada.ply", fmr="1e-320"), "`fmr` must be 1e-100 or more."),
        (service.send("/v1/identify?fmr=1e-12", "ada.ply"), "'fmr' does not belong in this URL."),
    ]:
        assert (reply.status_code, reply.json()["error"]["message"][: len(message)]) == (400, message)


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
