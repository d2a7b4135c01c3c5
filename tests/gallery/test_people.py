import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from invented_faces import invented_face

from facet3d.errors import UnknownPersonError, UsageError
from facet3d.gallery import ConflictError, Gallery, NameTakenError, OutdatedError, roll
from facet3d.matching import Rates


def names(people):
    return [person.name for person in people]


def test_listing_is_paged_and_searchable(gallery, monkeypatch):
    monkeypatch.setattr(roll, "_NAMES_AT_ONCE", 2)
    for person, name in enumerate(["Adam Straße", "100%_sure", "ÉMILE"], 3):
        gallery.enroll(name, invented_face(person))
    assert names(gallery.people(offset=1, limit=2)) == ["bob", "cyd"]
    assert names(gallery.people("ADA")) == ["ada", "Adam Straße"]
    assert names(gallery.people("ada", offset=1)) == names(gallery.people("strasse")) == ["Adam Straße"]
    assert names(gallery.people("e\u0301m")) == ["ÉMILE"]
    assert names(gallery.people("%")) == ["100%_sure"]
    assert gallery.people("\0") == gallery.people("\udcff") == gallery.people(offset=10**30) == []
    assert (gallery.count(), gallery.count("ada"), gallery.count("zed")) == (6, 2, 0)


def test_finding_and_sorting_ignore_accents_case_and_spacing(gallery):
    for person, name in enumerate(["José  Müller", "Łukasz Søndergård", "Ágnes", "ガク"], 3):
        gallery.enroll(name, invented_face(person), expires=date(2100 - person, 1, 1))
    for search in ("jose", "MULLER", "jose muller", "JoséMüller"):
        assert names(gallery.people(search)) == ["José  Müller"]
    assert names(gallery.namesakes("lukasz\u00a0sondergard")) == ["Łukasz Søndergård"]
    assert gallery.namesakes("lukasz") == gallery.namesakes("カク") == []
    assert names(gallery.people(order="name", limit=3)) == ["ada", "Ágnes", "bob"]
    assert names(gallery.people("s", order="newest", offset=1)) == ["Łukasz Søndergård", "José  Müller"]
    assert names(gallery.people(order="expiry", offset=3, limit=2)) == ["José  Müller", "ada"]


@pytest.mark.parametrize(
    "change",
    [
        lambda gallery, who: gallery.rename(who, "eve"),
        lambda gallery, who: gallery.annotate(who, notes="Agreed"),
        lambda gallery, who: gallery.annotate(who, expires=date(2100, 1, 1)),
        lambda gallery, who: gallery.enroll(who, invented_face(0, 2), invented_face(0, 3)),
        lambda gallery, who: gallery.remove_scan(who, gallery.scans("ada")[0].id),
    ],
)
def test_a_change_meant_for_an_earlier_revision_is_refused(gallery, change):
    ada = gallery.enroll("ada", invented_face(0, 1))[0].person
    as_shown = ada.as_of(ada.revision)
    change(gallery, as_shown)
    for call in (change, Gallery.remove):
        with pytest.raises(OutdatedError):
            call(gallery, as_shown)
    assert gallery.remove(ada).id == ada.id


def test_an_override_covers_one_scan_under_one_name(gallery):
    with pytest.raises(ConflictError) as refused:
        gallery.enroll("eve", invented_face(0, 1))
    assert refused.value.matches == gallery.person("ada")
    overrides = [refused.value.override]
    for name, faces in [("bob", [(0, 1)]), ("eve", [(0, 2)]), ("eve", [(0, 1), (2, 1)])]:
        with pytest.raises(ConflictError):
            gallery.enroll(name, *(invented_face(*face) for face in faces), overrides=overrides)
    assert gallery.enroll("eve", invented_face(0, 1), overrides=overrides)[0].person.scans == 1


def test_a_careful_enrolment_refuses_any_face_that_a_search_would_name(gallery, monkeypatch):
    monkeypatch.setattr(Rates, "search_threshold", lambda rates, size: 4 if rates == Rates() else 1e9)
    with pytest.raises(ConflictError):
        gallery.enroll("eve", invented_face(0, 1), careful=True)
    assert gallery.enroll("eve", invented_face(0, 1))[0].added


def test_a_careful_enrolment_needs_a_new_name(gallery):
    with pytest.raises(NameTakenError):
        gallery.enroll("ada", invented_face(0, 1), notes="Other notes", careful=True)
    assert gallery.enroll("dan", invented_face(3), invented_face(3, 1), careful=True)[0].person.scans == 2


def test_an_accent_spelled_either_way_is_one_name(empty):
    empty.enroll("Zoe\u0308", invented_face(0))
    [second] = empty.enroll("Zoë ", invented_face(0, 1))
    assert (second.person.name, second.person.scans) == ("Zoe\u0308", 2)


def test_an_id_survives_renaming_and_is_not_given_again(gallery):
    ada = gallery.person("ada")
    assert gallery.rename(ada, "Ada").id == ada.id
    assert gallery.person(id=ada.id).name == gallery.identify(invented_face(0, 1)).name == "Ada"
    with pytest.raises(UnknownPersonError):
        gallery.person("ada")
    with pytest.raises(NameTakenError):
        gallery.rename("bob", "Ada")

    gallery.remove(ada)
    assert gallery.enroll("Ada", invented_face(0))[0].person.id != ada.id
    for call in (gallery.remove, gallery.scans, lambda who: gallery.enroll(who, invented_face(0, 1))):
        with pytest.raises(UnknownPersonError):
            call(ada)


def test_removing_a_wrong_scan_leaves_no_trace_in_the_scores(gallery):
    before = gallery.identify(invented_face(0, 1))
    [wrong] = gallery.enroll("ada", invented_face(9), force=True)
    assert gallery.identify(invented_face(0, 1)) != before
    with pytest.raises(UnknownPersonError):
        gallery.remove_scan("bob", wrong.scan_id)
    gallery.remove_scan("ada", wrong.scan_id)
    assert gallery.identify(invented_face(0, 1)) == before
    gallery.remove_scan("ada", gallery.scans("ada")[0].id)
    assert names(gallery.people()) == ["bob", "cyd"]


def test_notes_and_expiry_change_only_when_given(gallery):
    until = datetime.now(UTC).replace(microsecond=0) + timedelta(days=3)
    gallery.enroll("ada", invented_face(0, 1), notes="Agreed in writing", expires=until)
    [again] = gallery.enroll("ada", invented_face(0, 2))
    assert (again.person.notes, again.person.expires) == ("Agreed in writing", until)
    assert gallery.annotate("ada", notes=None).expires == until
    assert gallery.annotate("ada", expires=None).notes is gallery.person("ada").expires is None


@pytest.mark.parametrize("expires", [date(2020, 1, 1), datetime.min, datetime.max, "soon"])
def test_an_expiry_that_is_no_time_to_come_is_refused(gallery, expires):
    with pytest.raises(UsageError):
        gallery.annotate("ada", expires=expires)
    assert len(gallery) == 3


def test_the_log_has_ids_and_interfaces(gallery, path):
    ada = gallery.person("ada")
    with Gallery(path, interface="http") as service:
        service.rename("ada", "eve")
        service.remove("eve")
    assert [(change.action, change.interface) for change in gallery.changes(ada)] == [
        ("add_person", "python"),
        ("add_scan", "python"),
        ("rename", "http"),
        ("remove_person", "http"),
    ]
    assert gallery.changes()[0].action == "create"


def test_export_gives_one_persons_data_and_nobody_elses(gallery, saved):
    gallery.enroll("ada", saved(0, 1), notes="Agreed")
    data = json.loads(json.dumps(gallery.export("ada")))
    assert (data["name"], data["notes"]) == ("ada", "Agreed")
    assert [scan["file"] for scan in data["scans"]] == [None, "0-1.face"]
    for session, scan in enumerate(data["scans"]):
        np.testing.assert_allclose(scan["points"], invented_face(0, session).points, atol=0.0051)
    assert {change["person"] for change in data["changes"]} == {data["id"]}


def test_device_keys(gallery, path, files):
    secret = gallery.keys.add("front door", per_minute=5)
    assert secret.encode() not in files()
    assert [gallery.keys.lookup(secret)] == gallery.keys.list()
    assert (gallery.keys.list()[0].name, gallery.keys.list()[0].per_minute) == ("front door", 5)
    assert gallery.keys.lookup(secret[:-1]) is None
    with pytest.raises(NameTakenError):
        gallery.keys.add("front door")
    with pytest.raises(UsageError):
        gallery.keys.add("back door", per_minute=0)
    with Gallery(path) as other:
        other.keys.revoke("front door")
    assert gallery.keys.lookup(secret) is None
    with pytest.raises(UnknownPersonError):
        gallery.keys.revoke("front door")
