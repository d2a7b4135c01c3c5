import csv
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image

import facet3d
from facet3d.facemodel import simulate_scan
from facet3d.scans import writing


@pytest.fixture
def scans(stripes_dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for person, name in (("p0000", "ada"), ("p0001", "grace")):
        (tmp_path / "scans" / name).mkdir(parents=True)
        shutil.copy(stripes_dataset / person / "1.xyz", f"scans/{name}/1.xyz")
    return tmp_path / "scans"


def meshes_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.ply"))


def test_json_gives_the_true_pose_and_a_bad_file_does_not_stop_the_rest(cli, stripes_dataset, tmp_path):
    with (stripes_dataset / "truth.csv").open(encoding="utf-8-sig") as file:
        truth = next(csv.DictReader(file))
    done = cli("register", tmp_path / "absent.ply", stripes_dataset / truth["path"], "--json")
    refused, record = done.records
    assert (done.status, refused["ok"], refused["error"]["code"]) == (3, False, "unreadable")
    assert list(record) == ["path", "ok", "nose_tip", "rotation", "units_per_mm", "quality"]
    assert np.linalg.norm(np.subtract(record["nose_tip"], [float(truth[f"nose_{a}"]) for a in "xyz"])) < 10
    file_from_face = [[float(truth[f"r{i}{j}"]) for j in range(3)] for i in range(3)]
    assert np.trace(np.dot(record["rotation"], file_from_face)) > 1 + 2 * np.cos(np.radians(10))


def test_exported_files_hold_the_face(cli, scans, tmp_path):
    done = cli("register", "scans", "--out", "faces")
    assert (done.status, meshes_in(tmp_path / "faces")) == (0, ["ada/1.ply", "grace/1.ply"])
    assert "Found 2 scans" in done.stderr

    face = facet3d.register("scans/ada/1.xyz")
    mesh = trimesh.load("faces/ada/1.ply", process=False)
    assert np.allclose(mesh.vertices[:, 2], face.depth[face.observed])
    assert (mesh.face_normals[:, 2] > 0).all()
    depth = np.asarray(Image.open("faces/ada/1.depth.png")) / 400 - 130
    assert np.abs(depth - face.depth)[face.observed].max() < 0.002
    assert Image.open("faces/ada/1.shaded.png").size == (288, 352)


def test_exported_faces_are_a_dataset_of_registered_scans(cli, scans):
    cli("register", "scans", "--out", "faces")
    assert [entry.path.name for entry in facet3d.load_dataset("faces").entries] == ["1.ply", "1.ply"]
    before, after = facet3d.register("scans/ada/1.xyz"), facet3d.register("faces/ada/1.ply", registered=True)
    assert np.median(np.abs(before.depth - after.depth)[before.observed]) < 0.2


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["scans/ada/1.xyz"], ["1.ply"]),
        (["scans/ada/1.xyz", "scans/ada/../grace/1.xyz"], ["ada/1.ply", "grace/1.ply"]),
        (["scans/ada"], ["1.txt.ply", "1.xyz.ply"]),
        (["scans/list.csv"], ["ada/1.ply", "grace/1.ply"]),
    ],
)
def test_equal_names_do_not_collide(cli, scans, tmp_path, sources, expected):
    shutil.copy(scans / "grace/1.xyz", scans / "ada/1.txt")
    (scans / "list.csv").write_text("path,person\nada/1.xyz,ada\ngrace/1.xyz,grace\n")
    for _ in range(2):
        assert cli("register", *sources, "--out", "faces").status == 0
        assert meshes_in(tmp_path / "faces") == expected


@pytest.mark.parametrize("arguments", ["scans --out scans/faces", "scans/ada/1.xyz --out scans/ada"])
def test_scans_are_never_overwritten_or_mixed_with_faces(cli, scans, arguments):
    (scans / "ada/1.ply").write_text("somebody's only copy")
    before = sorted(scans.rglob("*"))
    assert cli("register", *arguments.split()).status == 2
    assert sorted(scans.rglob("*")) == before
    assert (scans / "ada/1.ply").read_text() == "somebody's only copy"


def test_tables_in_a_datasets_root_are_not_scans(cli, scans):
    (scans / "noses.csv").write_text("path,x,y,z\n" + "ada/1.xyz,1.5,2.5,3.5\n" * 600)
    done = cli("register", "scans", "--json")
    assert (done.status, len(done.records)) == (0, 2)
    assert "1 file skipped" in done.stderr


def test_a_folder_without_scans_is_an_error(cli, tmp_path):
    done = cli("register", tmp_path)
    assert done.status == 2
    assert "no scans" in done.stderr


def test_refusals_name_the_option_for_people_and_the_setting_for_programs(cli, scans):
    np.savetxt("inches.xyz", np.loadtxt(scans / "ada/1.xyz") / 25.4)
    assert "Set --scale to 2" in cli("register", "inches.xyz").stdout
    assert "Set `scale` to 2" in cli("register", "inches.xyz", "--json").records[0]["error"]["message"]


def test_an_inferred_depth_unit_is_told_once(cli, tmp_path):
    frame = simulate_scan(1, 0, sensor="depthcam", seed=1)
    writing.write_depth_png(tmp_path / "a.png", frame.depth, depth_scale=10_000)
    writing.write_camera(tmp_path / "intrinsics.json", frame.camera)
    done = cli("register", tmp_path / "a.png", "--json")
    assert done.records[0]["inferred_depth_scale"] == 10_000
    assert done.stderr.count("Set --depth-scale to 10000") == 1


def test_a_stretched_dataset_is_noted_by_each_command(cli, stripes_dataset, tmp_path):
    for scan in sorted(stripes_dataset.glob("p*/[12].xyz"))[:28]:
        (folder := tmp_path / "wide" / scan.parent.name).mkdir(parents=True, exist_ok=True)
        np.save(folder / scan.stem, np.loadtxt(scan) * [1.18, 1.18, 1])
    for command in ["register"], ["enroll", tmp_path / "a.db"], ["evaluate", "--protocol", "one-scan"]:
        done = cli(*command, tmp_path / "wide")
        assert "focal length is too short" in done.stdout + done.stderr, command
    assert "focal length is too short" in cli("gallery", "calibrate", tmp_path / "a.db").stderr
