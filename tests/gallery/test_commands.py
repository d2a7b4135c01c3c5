import csv
import json
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
import typer
from invented_faces import invented_face, invented_model

from facet3d.cli.gallery_options import parse_expiry
from facet3d.text import from_cell

AWKWARD = [
    'O\'Brien "Bob"; DROP TABLE people;--',
    "../../etc/passwd",
    "C:\\con, a",
    "李小龙 محمد 🙂",
    "\x1b[2J\x1b]0;title\x07",
    "=1+1",
    "-2",
    "[bold]x[/bold] %s {0}",
    "two\nlines ",
    "007",
]


def test_a_dataset_is_enrolled_and_its_people_are_found(cli, path, saved, tmp_path):
    invented_model().save(tmp_path / "model")
    scans = [saved(p, s, f"set/{name}/{s}.face") for p, name in enumerate(["ada", "bob"]) for s in range(2)]
    (tmp_path / "set/bob/9.ply").write_text("broken")
    run = cli("enroll", path, tmp_path / "set", "--model", tmp_path / "model", "--json")
    assert run.status == 3
    assert [(r["path"], r["ok"], r["name"]) for r in run.records[:4]] == [
        (str(scan), True, scan.parent.name) for scan in scans
    ]
    assert run.records[4]["error"]["code"] == "unreadable"
    assert "Added 0 scans" in cli("enroll", path, tmp_path / "set").stdout
    assert [(r["name"], r["scans"]) for r in cli("gallery", "list", path, "--json").records] == [
        ("ada", 2),
        ("bob", 2),
    ]
    assert {change["interface"] for change in cli("gallery", "log", path, "--json").records} == {"cli"}

    run = cli("identify", path, saved(1, 5), tmp_path / "missing.ply", saved(7), "--top", 1, "--json")
    bob, refused, stranger = run.records
    assert (run.status, bob["name"], refused["ok"], stranger["name"]) == (3, "bob", False, None)
    assert bob["candidates"][0]["score"] > bob["threshold"] > stranger["candidates"][0]["score"]
    assert len(stranger["candidates"]) == 1


def test_a_burst_has_one_answer(cli, gallery, path, saved):
    [found] = cli("identify", path, saved(0, 1), saved(0, 2), "--burst", "--json").records
    assert (found["name"], len(found["paths"])) == ("ada", 2)
    run = cli("identify", path, saved(0, 1), saved(1, 2), "--burst", "--json")
    assert (run.status, run.records[0]["error"]["code"]) == (3, "mixed_burst")


def test_the_exit_status_of_verify(cli, gallery, path, saved, tmp_path):
    missing = tmp_path / "missing.ply"
    assert cli("verify", path, "ada", saved(0, 1)).status == 0
    assert cli("verify", path, "bob", saved(0, 1)).status == 1
    assert cli("verify", path, "bob", saved(0, 1), missing).status == 1
    assert cli("verify", path, "adda", saved(0, 1)).status == 2
    assert cli("verify", tmp_path / "peple.db", "ada", saved(0, 1)).status == 2
    assert cli("identify", tmp_path / "peple.db", missing).status == 2
    assert cli("verify", path, "ada", missing).status == 3


def test_a_scan_without_a_name_is_not_taken_for_a_dataset(cli, path, saved):
    run = cli("enroll", path, saved(0))
    assert (run.status, "--name" in run.stderr, path.exists()) == (2, True, False)


def test_awkward_names_come_back_as_typed_and_stay_text(cli, empty, path, saved, tmp_path):
    shown = ""
    for person, name in enumerate(AWKWARD):
        shown += cli("enroll", path, f"--name={name}", saved(person), f"--notes={name}").stdout
        shown += cli("identify", path, saved(person, 1)).stdout
        assert cli("identify", path, saved(person, 1), "--json").records[0]["name"] == name
        assert cli("verify", path, "--", name, saved(person, 1)).status == 0
    assert [(r["name"], r["notes"]) for r in cli("gallery", "list", path, "--json").records] == [
        (name, name) for name in AWKWARD
    ]
    table = cli("gallery", "list", path).stdout
    assert len(table.splitlines()) == 3 + len(AWKWARD)
    assert "[bold]x[/bold]" in table
    assert "\x1b" not in shown + table

    cli("gallery", "list", path, "--csv", tmp_path / "people.csv")
    with (tmp_path / "people.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [from_cell(row["name"]) for row in rows] == AWKWARD
    assert not any(cell.startswith(("=", "-")) for row in rows for cell in row.values())


def test_looking_after_people(cli, gallery, path, tmp_path):
    gallery.enroll("ada", invented_face(0, 1))
    assert cli("gallery", "rename", path, "ada", "eve").status == 0
    assert cli("gallery", "rename", path, "eve", "bob").status == 2
    cli("gallery", "annotate", path, "eve", "--notes", "Agreed", "--expires", "30d")
    assert gallery.person("eve").expires is not None
    [eve] = cli("gallery", "annotate", path, "eve", "--expires", "never", "--json").records
    assert (eve["notes"], eve["expires"]) == ("Agreed", None)

    first, second = cli("gallery", "scans", path, "eve", "--json").records
    cli("gallery", "remove", path, "eve", "--scan", first["id"])
    cli("gallery", "export", path, "eve", "--out", tmp_path / "eve.json")
    assert [scan["id"] for scan in json.loads((tmp_path / "eve.json").read_text())["scans"]] == [second["id"]]
    assert cli("gallery", "export", path, "eve", "--out", path).status == 2

    cli("gallery", "backup", path, tmp_path / "copy.db")
    assert [cli("gallery", "remove", path, "eve").status for _ in range(2)] == [0, 2]
    assert len(cli("gallery", "list", tmp_path / "copy.db", "--json").records) == len(gallery) + 1


def test_calibrate_says_when_pairs_are_too_few(cli, empty, path):
    empty.enroll_many((f"p{person}", invented_face(person)) for person in range(30))
    run = cli("gallery", "calibrate", path)
    assert (run.status, "is extrapolated" in run.stderr, empty.model.calibration.source) == (0, True, "user")
    assert cli("gallery", "calibrate", path, "--fmr", "1%", "--json").records[0]["pairs"] == 435
    assert (empty.model.calibration.source, empty.rates.fmr) == ("user", 0.01)


@pytest.mark.parametrize("typed", ["2031-05-01", "2031/5/1", " 2031.05.01 ", "2031-05-01t00:00", "20310501"])
def test_ways_to_write_a_date(typed):
    assert parse_expiry(typed) == datetime(2031, 5, 1)


def test_a_span_and_an_ambiguous_date():
    assert abs(parse_expiry("2 days") - datetime.now() - timedelta(hours=48)) < timedelta(minutes=1)
    with pytest.raises(typer.BadParameter, match="year-month-day"):
        parse_expiry("01/05/2031")


def test_identify_loads_no_slow_library(path, tmp_path, stripes_dataset, cli):
    scan = stripes_dataset / "p0000" / "1.xyz"
    assert cli("enroll", path, "--name", "ada", scan, "--min-quality", 0).status == 0
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "facet3d",
        "identify",
        path,
        scan,
        "--min-quality",
        "0",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "facet3d.gallery" in loaded
    assert not loaded & {"sklearn", "trimesh", "matplotlib", "scipy.linalg.blas", "cffi.api"}


def test_a_folder_stands_for_the_scans_in_it(cli, gallery, path, saved):
    frames = [saved(0, session, f"attempt/{session}.face") for session in (1, 2)]
    folder = frames[0].parent
    (folder / "photo.jpg").touch()
    found = cli("identify", path, folder, "--json").records
    assert [(record["path"], record["name"]) for record in found] == [(str(frame), "ada") for frame in frames]
    for command in (("identify", path, folder, "--burst"), ("verify", path, "ada", folder)):
        run = cli(*command, "--json")
        assert (run.status, run.records[0]["paths"]) == (0, list(map(str, frames)))


@pytest.mark.parametrize("command", [("list", "--csv"), ("export", "ada", "--out")])
def test_an_output_replaces_its_own_kind_and_never_a_backup(cli, gallery, path, tmp_path, command):
    gallery.backup(backup := tmp_path / "backup.db")
    content, command = backup.read_bytes(), ("gallery", command[0], path, *command[1:])
    assert (cli(*command, backup).status, backup.read_bytes()) == (2, content)
    assert [cli(*command, tmp_path / "out").status for _ in range(2)] == [0, 0]
