import base64
import io

import numpy as np
import pytest
from PIL import Image
from scans.encoders import gltf

from facet3d import pictures, read_scan, register


def as_from_shell(reply):
    return {key: value for key, value in reply.items() if key not in ("path", "paths", "id", "distance")}


@pytest.mark.parametrize(("scan", "name"), [("ada-probe.ply", "ada"), ("stranger.ply", None)])
def test_identify_answers_as_the_command_line_does(service, cli, scans, scan, name):
    reply = service.send("/v1/identify", scan).json()
    assert (reply["path"], reply["name"]) == (scan, name)
    assert reply["id"] == (name and service.gallery.person(name).id)
    from_shell = cli("identify", service.gallery.path, scans / scan, "--json").records[0]
    assert as_from_shell(reply) == as_from_shell(from_shell)


@pytest.mark.parametrize(("name", "match"), [("ada", True), ("grace", False)])
def test_verify_and_compare_answer_as_the_command_line_does(service, cli, scans, name, match):
    verified = service.send("/v1/verify", "ada-probe.ply", name=name).json()
    compared = service.send("/v1/compare", f"{name}.ply", "ada-probe.ply").json()
    assert (verified["match"], compared["match"]) == (match, match)
    assert service.send("/v1/verify", "ada-probe.ply", id=service.gallery.person(name).id).json() == verified
    probe = scans / "ada-probe.ply"
    assert as_from_shell(verified) == as_from_shell(
        cli("verify", service.gallery.path, name, probe, "--json").records[0]
    )
    assert as_from_shell(compared) == cli("compare", scans / f"{name}.ply", probe, "--json").records[0]


def test_a_depth_image_needs_its_camera(service):
    assert service.send("/v1/identify", "depth.png", "intrinsics.json").json()["name"] == "ada"
    assert service.send("/v1/identify", "depth.png", "depth.png", "intrinsics.json").json()["name"] == "ada"
    assert service.send("/v1/identify", "depth.png").json()["error"]["code"] == "camera"
    assert service.send("/v1/identify", "depth.png", "intrinsics.json", "intrinsics.json").status_code == 400


def test_a_gltf_comes_with_its_buffer(service, scans):
    points = read_scan(scans / "ada-probe.ply").points
    content, buffer = gltf(points, np.array([[0, 1, 2]]), "ada.bin")
    files = [("scan", ("ada.gltf", content)), ("buffer", ("ada.bin", buffer))]
    assert service.client.post("/v1/identify", files=files).json()["name"] == "ada"
    assert "upload both" in service.client.post("/v1/identify", files=files[:1]).json()["error"]["message"]


@pytest.mark.parametrize(
    ("content", "status"), [(b"600 0 320\n0 600 240\n0 0 1", 200), (b"1 2 3\n4 5 6\n7 8 9", 422), (b"x", 422)]
)
def test_the_page_may_ask_whether_a_file_is_a_camera(service, content, status):
    assert service.client.post("/v1/camera", files={"camera": ("a.txt", content)}).status_code == status


def test_a_burst_gets_one_decision_and_must_show_one_person(service):
    reply = service.send("/v1/identify", "ada.ply", "wall.ply", "ada-probe.ply").json()
    assert reply["name"] == "ada"
    assert any("wall.ply" in note for note in reply["notes"])
    mixed = service.send("/v1/identify", "cut.ply", "ada.ply", "grace.ply").json()["error"]
    assert (mixed["code"], mixed["message"][:21]) == ("mixed_burst", "ada.ply and grace.ply")


def test_the_lowest_rates_get_an_answer(service):
    assert service.send("/v1/identify", "ada.ply", fmr=1e-100, fpir=1e-100).json()["threshold"] > 100


@pytest.mark.parametrize(
    ("scan", "code"), [("wall.ply", "no_face"), ("cut.ply", "unreadable"), ("two.ply", "multiple_faces")]
)
def test_a_refused_scan_has_the_command_lines_keys(service, scan, code):
    for reply in (service.send("/v1/identify", scan), service.send("/v1/compare", "ada.ply", scan)):
        refusal = reply.json()
        assert (reply.status_code, refusal["ok"], refusal["path"]) == (422, False, scan)
        assert refusal["error"]["code"] == code


def test_a_mistyped_name_is_an_error_for_the_administrator(service):
    reply = service.send("/v1/verify", "ada.ply", name="adda")
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "unknown_person")


@pytest.mark.parametrize("fields", [{"fmr": 0.01}, {"fpir": 0.5}, {"threshold": 0}, {"min_quality": 0}])
def test_callers_cannot_loosen_the_threshold(service, fields):
    assert service.send("/v1/identify", "stranger.ply", **fields).status_code == 400
    assert service.send("/v1/verify", "stranger.ply", name="ada", **fields).status_code == 400
    assert service.send("/v1/compare", "stranger.ply", "ada.ply", **fields).status_code == 400


def test_the_service_sets_the_rate_and_callers_may_lower_it(serve):
    service = serve(fmr=1e-5)
    for path, more in {"identify": {}, "verify": {"name": "ada"}, "compare": {}}.items():
        pair = f"/v1/{path}", "ada.ply", "ada-probe.ply"
        assert service.send(*pair, **more).json()["threshold"] == pytest.approx(5)
        assert service.send(*pair, fmr=1e-6, **more).json()["threshold"] == pytest.approx(6)
        assert service.send(*pair, fmr=1e-4, **more).status_code == 400


def test_pictures_are_of_the_probe_and_of_each_candidate(service, scans):
    reply = service.send("/v1/identify", "ada-probe.ply", pictures=True).json()
    probe = register(scans / "ada-probe.ply")
    np.testing.assert_allclose(reply["face"]["depth"], probe.depth, atol=0.006)
    assert [candidate["name"] for candidate in reply["candidates"]] == ["ada", "grace"]
    for candidate in reply["candidates"]:
        drawn = Image.open(io.BytesIO(base64.b64decode(candidate["difference"].partition(",")[2])))
        np.testing.assert_array_equal(
            drawn, pictures.difference_map(probe, service.gallery.face(candidate["name"]))
        )
