"""Expiry and the clock, and the record of recognitions."""

import csv
from datetime import datetime, timedelta

import pytest
from invented_faces import invented_face

from facet3d.errors import GalleryError, UnknownPersonError, UsageError
from facet3d.gallery import Gallery, NameTakenError

VISITOR = "dan the visitor"


@pytest.fixture
def dan(gallery):
    return gallery.enroll(VISITOR, invented_face(3), expires=datetime.now() + timedelta(days=10))[0].person


def test_an_expired_person_is_hidden_at_once_and_no_look_erases_them(gallery, dan, path, files, clock):
    before = files()
    clock(11)
    with Gallery(path) as opened:
        assert VISITOR not in [each.name for each in opened.identify(invented_face(3, 1)).candidates]
        assert len(opened) == len(opened.people()) == 3
        with pytest.raises(UnknownPersonError):
            opened.verify(dan, invented_face(3, 1))
    assert files() == before


@pytest.mark.parametrize("command", [("list",), ("purge",), ("rename", "ada", "eve"), ("remove", "ada")])
def test_these_erase_the_expired(gallery, dan, cli, path, files, clock, command):
    clock(11)
    run = cli("gallery", command[0], path, *command[1:])
    assert (run.status, run.stderr, VISITOR.encode() in files()) == (0, "", False)
    assert "expire" in [change.action for change in gallery.changes(dan)]


def test_a_clock_that_jumped_erases_nobody_until_it_is_believed(gallery, dan, cli, path, files, clock):
    clock(730)
    for command, status in {("list",): 0, ("rename", "ada", "eve"): 0, ("purge",): 2}.items():
        run = cli("gallery", command[0], path, *command[1:])
        assert (run.status, "clock may have jumped" in run.stderr, VISITOR in run.stdout) == (
            status,
            True,
            False,
        )
    with (
        pytest.warns(UserWarning, match="NOT erased: 1 person"),
        pytest.raises(NameTakenError, match="clock"),
    ):
        gallery.enroll(VISITOR, invented_face(4))  # or there would be two of them
    with pytest.raises(GalleryError, match="--force"):
        gallery.purge()

    clock(0)
    assert gallery.identify(invented_face(3, 1)).name == VISITOR
    clock(730)
    assert cli("gallery", "purge", path, "--force", "--json").records == [{"ok": True, "erased": 1}]
    assert (VISITOR.encode() in files(), cli("gallery", "list", path).stderr) == (False, "")


def test_somebody_hidden_by_such_a_clock_can_be_removed(gallery, dan, cli, path, files, clock):
    clock(730)
    assert (cli("gallery", "remove", path, VISITOR).status, VISITOR.encode() in files()) == (0, False)


def test_a_monthly_list_keeps_the_clock_believed(gallery, cli, path, clock):
    ada = gallery.annotate("ada", expires=datetime.now() + timedelta(days=100))
    for month in range(1, 5):
        clock(31 * month)
        assert cli("gallery", "list", path).stderr == ""
    assert gallery.changes(ada)[-1].action == "expire"


def test_a_slow_clock_does_not_cut_a_stay_short(gallery, cli, path, clock):
    clock(-730)
    gallery.annotate("ada", expires=datetime.now() - timedelta(days=700))  # which it took for 30 days ahead
    clock(0)
    assert "NOT erased" in cli("gallery", "list", path).stderr


def test_nothing_is_recorded_unless_asked(gallery, files):
    before = files()
    assert gallery.identify(invented_face(0, 1)) and gallery.verify("ada", invented_face(0, 1))
    assert (files(), gallery.recognitions.retention, gallery.recognitions.list()) == (before, None, [])
    with pytest.raises(UsageError):
        gallery.recognitions.keep(timedelta(0))


def test_matches_are_recorded_exported_and_erased(gallery, cli, path, files, clock, tmp_path):
    def stored():
        return files().count(b',"identify",') + files().count(b',"verify",')

    gallery.rename("ada", "=ada")
    assert cli("gallery", "record", path, "--keep", "30d", "--json").records[0]["keep_seconds"] == 30 * 86_400
    for person in (0, 1, 7):
        gallery.identify(invented_face(person, 1))
    clock(20)
    gallery.verify("=ada", invented_face(0, 1)), gallery.verify("cyd", invented_face(0, 1))
    cli("gallery", "recognitions", path, "--csv", tmp_path / "seen.csv")
    with (tmp_path / "seen.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = [(row["name"], row["action"]) for row in csv.DictReader(stream)]
    assert rows == [("'=ada", "identify"), ("bob", "identify"), ("'=ada", "verify")]
    assert (gallery.changes()[-1].action, len(gallery.export("=ada")["recognitions"])) == (
        "export_recognitions",
        2,
    )

    gallery.remove("bob")
    assert stored() == 2
    clock(31)
    assert ([each.action for each in gallery.recognitions.list()], stored()) == (["verify"], 2)
    cli("gallery", "list", path)
    assert stored() == 1
    cli("gallery", "record", path, "--off")
    assert gallery.identify(invented_face(0, 1)) and stored() == 0


def test_a_door_does_not_wait_for_the_record_which_catches_up(gallery, path):
    gallery.recognitions.keep(timedelta(days=1))
    with Gallery(path) as other:
        with other._store.writing():
            assert gallery.identify(invented_face(0, 1)) and gallery.identify(invented_face(1, 1))
        other.remove("bob")
        gallery.close()
        assert [each.name for each in other.recognitions.list()] == ["ada"]
