"""The examples in docs/service.md and under examples/."""

import json
import re
import runpy
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import pytest
from live.recordings import saved

from facet3d.facemodel.hall import Figure, head_turn, visit
from facet3d.live import enroll
from facet3d.live.events import Cue

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^<!-- tested against a service -->\n```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash")
def test_the_manuals_examples(serve, scans, tmp_path, monkeypatch, capsys):
    service, code = serve(empty=True), dict(BLOCK.findall((ROOT / "docs" / "service.md").read_text("utf-8")))
    monkeypatch.chdir(shutil.copytree(scans, tmp_path / "here"))
    shutil.copy("ada-probe.ply", "probe.ply")
    for name, value in {
        "FACET3D_URL": service.url,
        "FACET3D_API_KEY": service.key,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)

    script = code["bash"].replace("\n", "; echo\n")
    printed = subprocess.run(["bash", "-ec", script], capture_output=True, check=True).stdout
    replies = [json.loads(line) for line in printed.splitlines() if line]
    answers = [
        reply[key] for reply, key in zip(replies, ["name"] * 3 + ["match"] * 2 + ["total"], strict=True)
    ]
    assert answers == ["ada", "ada", "ada", True, True, 1]

    exec(code["python"], {})
    assert capsys.readouterr().out == "ada\n"
    assert [person.name for person in service.gallery.people()] == ["ada"]


def test_the_door_decides_once_for_each_visit(serve, tmp_path, monkeypatch, capsys):
    service = serve(empty=True)
    enroll(service.gallery, "ada", saved(tmp_path / "turn", head_turn(Figure(0))))
    door = saved(tmp_path / "door", visit(Figure(0, day=1), 450), visit(Figure(7), 450))
    monkeypatch.setenv("FACET3D_DEVICE_KEY", service.gallery.keys.add("door"))
    monkeypatch.setattr("sys.argv", ["door.py", service.url, str(door)])
    cues = runpy.run_path(str(ROOT / "examples" / "door.py"))["CUES"]
    assert set(cues) == set(get_args(Cue))
    said = [line for line in capsys.readouterr().out.splitlines() if line not in cues.values()]
    assert said == ["Welcome, 'ada'.", "Not recognised. Step away to try again."]


def test_the_watch_command_takes_its_key_from_a_file(serve, cli, tmp_path, monkeypatch):
    service, door = serve(), saved(tmp_path / "door", visit(Figure(7), 450))
    monkeypatch.setenv("FACET3D_DEVICE_KEY", "revoked-long-ago")
    refused = cli("watch", service.url, door)
    assert (refused.status, "refuses the key" in refused.stderr) == (2, True)

    (tmp_path / "door.key").write_text(service.gallery.keys.add("door") + "\r\n", "utf-8-sig")
    run = cli("watch", service.url, door, "--device-key-file", tmp_path / "door.key", "--json")
    assert [event["status"] for event in run.records if event["event"] == "decision"] == ["unknown"]
