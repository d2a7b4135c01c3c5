import html
import re
import shlex

import pytest

import facet3d
from facet3d.cli import demo, demo_data


@pytest.fixture(autouse=True)
def small_demo(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo_data, "PEOPLE", 18)
    monkeypatch.setattr(demo.shutil, "which", lambda name: name)


def test_the_tour_does_what_it_says_and_its_next_commands_work(cli, tmp_path):
    done = cli("demo", "--out", "my demo")
    assert done.status == 0, done.stderr
    for shown in (
        "ada-again.ply: ada\n",
        "stranger.ply: (unknown)\n",
        "Refused (no_face)",
        "3D-RMA",
        "voxel-dft",
    ):
        assert shown in done.stdout
    report = html.unescape((tmp_path / "my demo/report/index.html").read_text(encoding="utf-8"))
    assert "The scans are simulated" in report and "personal data" not in report
    assert "not measured on these scans" in report
    command = shlex.split(re.search("<pre><code>(.*)</code>", report)[1])
    assert shlex.join(command) in done.stdout

    suggested = [shlex.split(line) for line in done.stdout.split("or try:\n")[1].splitlines()]
    runs = {words[1]: cli(*words[1:]) for words in suggested if "--serve" not in words}
    assert "Protocol open-set" in runs.pop("evaluate").stdout
    assert {name: run.status for name, run in runs.items()} == {"compare": 0, "register": 0, "gallery": 0}


def test_serving_again_keeps_the_people_that_the_user_added(cli, monkeypatch):
    served = []
    monkeypatch.setattr(demo, "serve_demo", lambda gallery, samples, *_: served.append((gallery, samples)))
    assert cli("demo", "--serve").status == 0
    path, samples = served[0]
    with facet3d.Gallery(path) as gallery:
        gallery.enroll("me", samples["A stranger"])
        before = [(person.name, person.scans) for person in gallery.people()]
        assert cli("demo", "--serve").status == 0
        assert [(person.name, person.scans) for person in gallery.people()] == before
    assert not path.with_name("report").exists()
    assert [sample.is_file() for sample in samples.values()] == [True] * 3


def test_the_demo_stays_out_of_somebody_elses_gallery(cli, tmp_path):
    (tmp_path / "people.db").write_text("precious")
    assert cli("demo", "--out", ".").status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
