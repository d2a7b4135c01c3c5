"""The examples in docs/service.md and under examples/."""

import json
import re
import runpy
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from facet3d.facemodel import simulate_scan
from facet3d.scans import Scan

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


def test_the_door_decides_once_for_each_approach(serve):
    service, rng = serve(empty=True), np.random.default_rng(0)
    ada, stranger = (simulate_scan(who, 0, sensor="depthcam", seed=2, expression="neutral") for who in (0, 2))
    service.gallery.enroll("ada", Scan.from_depth(ada.depth / 1000, ada.camera))
    camera = asdict(ada.camera) | {"depth_scale": 0.001}

    def frames(depth, count):
        noisy = [
            np.nan_to_num(depth + rng.normal(0, 0.4, depth.shape)).round().astype(np.uint16) for _ in range(4)
        ]
        return [noisy[number % 4] for number in range(count)]

    nobody, board = np.full(ada.depth.shape, 2500.0), np.full(ada.depth.shape, 500.0)
    scenes = [
        (nobody, 5),
        (ada.depth, 200),
        (nobody, 40),
        (stranger.depth, 100),
        (nobody, 10),  # Ducking away for a moment earns no second chance.
        (stranger.depth, 100),
        (nobody, 40),
        (board, 22),  # Refused, so the door asks again.
        (ada.depth, 50),
        (nobody, 40),
        (board, 500),
    ]
    statuses, said = [], []
    service.client.headers["Authorization"] = f"Bearer {service.gallery.keys.add('door')}"
    service.client.event_hooks["response"].append(lambda reply: statuses.append(reply.status_code))
    watch = runpy.run_path(str(ROOT / "examples" / "door.py"))["watch"]
    film = (frame for scene in scenes for frame in frames(*scene))
    assert list(watch(film, camera, service.client, said.append)) == ["ada", None, "ada", None]
    assert statuses == [200, 200, 422, 200, 422, 422, 422]
    assert said == ["Face the camera."] * 4
