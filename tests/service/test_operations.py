"""Named administrators, the log of who looked, health, metrics and expiry."""

import os
import re
import time
from datetime import datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from facet3d import Gallery


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_the_log_names_the_key_that_asked_and_a_revoked_one_ends_its_sessions(serve):
    service = serve()
    gallery, client = service.gallery, service.client
    key, ada = gallery.keys.add("night shift", role="administrator"), gallery.person("ada")
    session = client.post("/v1/session", headers=bearer(key)).json()["session"]
    gallery.recognitions.keep(timedelta(days=1))
    for secret in (key, session, service.key):
        assert client.get(f"/v1/people/{ada.id}/face", headers=bearer(secret)).status_code == 200
    client.patch(f"/v1/people/{ada.id}", json={"notes": "Agreed"}, headers=bearer(session))
    gallery.export(ada)
    assert [(change.action, change.key) for change in gallery.changes(ada)[-5:]] == [
        ("view_face", "night shift"),
        ("view_face", "night shift"),
        ("view_face", "(service key)"),
        ("set_notes", "night shift"),
        ("export", None),
    ]
    service.send("/v1/identify", "ada-probe.ply", key=gallery.keys.add("lobby"))
    assert [(each.name, each.key) for each in gallery.recognitions.list()] == [("ada", "lobby")]

    gallery.keys.revoke("night shift")
    assert [client.get("/v1/people", headers=bearer(secret)).status_code for secret in (key, session)] == [
        401,
        401,
    ]
    assert (gallery.changes()[-1].action, gallery.changes()[-1].about) == ("revoke_key", "night shift")


def test_metrics_count_decisions_and_refusals_behind_a_key_of_their_own(serve):
    service = serve()
    monitor, door = service.gallery.keys.add("monitor", role="metrics"), service.gallery.keys.add("door", 4)
    for scan in ("ada-probe.ply", "stranger.ply", "wall.ply"):
        service.send("/v1/identify", scan, key=door)
    for _ in range(2):
        service.send("/v1/verify", "ada-probe.ply", key=door, name="grace")
    statuses = [service.client.get("/metrics", headers=bearer(key)).status_code for key in ("wrong", door)]
    assert statuses == [401, 403]
    assert service.client.get("/v1/people", headers=bearer(monitor)).status_code == 403

    text = service.client.get("/metrics", headers=bearer(monitor)).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = {(sample.name, *filter(None, sample.labels.values())): sample.value for sample in samples}
    assert {key[1:]: value for key, value in values.items() if key[0].endswith("_total") and value} == {
        ("identify", "match"): 1,
        ("identify", "unknown"): 1,
        ("verify", "no_match"): 1,
        ("no_face",): 1,
        ("rate_limited",): 1,
    }
    assert (
        values["facet3d_score_count", "identify"] == values["facet3d_decision_seconds_count", "identify"] == 2
    )
    assert (values["facet3d_score_bucket", "4.0", "identify"], values["facet3d_people",]) == (1, 2)
    assert not re.search(r"\b(ada|grace|door)\b", text)


@pytest.mark.skipif(os.name == "nt", reason="Windows lets nobody move an open file")
def test_a_gallery_that_is_moved_is_missed_and_not_made_again(serve, tmp_path):
    service = serve()
    service.gallery.path.rename(tmp_path / "moved.db")
    assert service.client.get("/health").status_code == 503
    assert service.send("/v1/people", "stranger.ply", name="new").status_code == 500
    assert not service.gallery.path.exists()
    with Gallery(service.gallery.path) as missing:
        missing.restore(tmp_path / "moved.db")
    assert service.client.get("/health").status_code == 200
    assert service.send("/v1/identify", "ada-probe.ply").json()["name"] == "ada"


def test_an_idle_service_erases_the_expired(serve):
    gallery = serve().gallery
    ada = gallery.annotate("ada", expires=datetime.now() + timedelta(seconds=2))
    deadline = time.monotonic() + 60
    while gallery.changes(ada)[-1].action != "expire":
        assert time.monotonic() < deadline
        time.sleep(0.1)
