"""Arrays, other libraries' objects and paths."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from scans.encoders import CAMERA_FILE, npy, random_depth, random_mesh, sample

from facet3d.errors import ScanError, UsageError
from facet3d.scans import Scan, Upload, as_scan, read_scan

POINTS, TRIANGLES = random_mesh(0)
ARRAYS = {
    "columns": POINTS.T,
    "with colours": np.hstack([POINTS, np.ones((40, 3))]),
    "image of points": POINTS.reshape(5, 8, 3),
    "batch of one": POINTS[None],
    "big-endian, by columns": np.asfortranarray(POINTS.astype(">f4")),
    "records": np.rec.fromarrays([np.arange(40), *POINTS.T[::-1]], names="id,Z,Y,X"),
}


@pytest.mark.parametrize("form", ARRAYS)
def test_arrays_in_memory_and_in_files(form):
    np.testing.assert_array_equal(as_scan(ARRAYS[form]).points, POINTS)
    np.testing.assert_array_equal(as_scan(Upload("scan.npy", npy(ARRAYS[form]))).points, POINTS)


def test_lists_masks_and_depth_arrays():
    np.testing.assert_array_equal(as_scan(POINTS.tolist()).points, POINTS)
    assert as_scan(np.ma.masked_equal([[1, 2, 3], [4, 5, -1]], -1)).points.tolist() == [[1, 2, 3]]
    depth = random_depth(0)
    assert len(as_scan(depth, camera=CAMERA_FILE).points) == np.count_nonzero(depth)


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ([], "empty"),
        (np.full((5, 3), np.nan), "empty"),
        (np.zeros((5, 3)), "empty"),
        (np.ones((50, 2)), "unreadable"),
        (np.ones(9), "unreadable"),
        ([[1, 2, 3], [4, 5]], "unreadable"),
        ([["a", "b", "c"]], "unreadable"),
        (np.ones((480, 640)), "camera"),
        (Upload("scan.npy", npy(np.array([{}], object))), "unreadable"),
        (Upload("scan.fbx", b"Kaydara"), "unreadable"),
    ],
)
def test_refusals(source, code):
    with pytest.raises(ScanError) as refusal:
        as_scan(source)
    assert refusal.value.code == code


@pytest.mark.parametrize("source", [None, 3, b"ply", {}])
def test_other_things_are_wrong_usage(source):
    with pytest.raises(UsageError, match="is not a scan"):
        as_scan(source)


def test_holes_take_their_triangles_with_them():
    points = np.array([[np.nan, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0]])
    scan = Scan(points, np.array([[0, 1, 2], [1, 2, 3]]))
    assert scan.points[scan.triangles].tolist() == [points[1:].tolist()]
    assert np.isnan(points[0, 0])


def test_a_mesh_over_a_grid_with_zeros_for_holes():
    points = np.vstack([POINTS, np.zeros((100, 3))])
    scan = Scan(points, np.vstack([TRIANGLES, [[0, 1, 50]]]))
    np.testing.assert_array_equal(scan.points, POINTS)
    np.testing.assert_array_equal(scan.triangles, TRIANGLES)


def test_trimesh_objects():
    mesh = trimesh.Trimesh(POINTS, TRIANGLES, process=False)
    for source in mesh, trimesh.Scene(mesh):
        scan = as_scan(source)
        np.testing.assert_array_equal(scan.points[scan.triangles], POINTS[TRIANGLES])
    np.testing.assert_array_equal(as_scan(trimesh.PointCloud(POINTS)).points, POINTS)


def test_open3d_objects():
    o3d = pytest.importorskip("open3d", exc_type=ImportError)
    vertices = o3d.utility.Vector3dVector(POINTS)
    cloud = o3d.geometry.PointCloud(vertices)
    mesh = o3d.geometry.TriangleMesh(vertices, o3d.utility.Vector3iVector(TRIANGLES))
    for source in cloud, o3d.t.geometry.PointCloud.from_legacy(cloud):
        np.testing.assert_array_equal(as_scan(source).points, POINTS)
    for source in mesh, o3d.t.geometry.TriangleMesh.from_legacy(mesh):
        scan = as_scan(source)
        np.testing.assert_array_equal(scan.points[scan.triangles], POINTS[TRIANGLES])
    frame = o3d.geometry.Image(random_depth(0))
    intrinsic = o3d.camera.PinholeCameraIntrinsic(32, 24, 40, 44, 15.5, 11.5)
    theirs = np.asarray(o3d.geometry.PointCloud.create_from_depth_image(frame, intrinsic).points)
    np.testing.assert_allclose(as_scan(frame, camera=CAMERA_FILE).points, 1000 * theirs, rtol=1e-5)


@pytest.mark.parametrize("name", ["missing.ply", ".", "nul\0.ply", "empty.ply"])
def test_a_bad_path_is_named_in_its_refusal(name, tmp_path):
    (tmp_path / "empty.ply").touch()
    with pytest.raises(ScanError) as refusal:
        read_scan(tmp_path / name)
    assert refusal.value.path == str(tmp_path / name)
    assert refusal.value.code == ("empty" if name == "empty.ply" else "unreadable")


def test_scans_and_uploads_travel_to_workers():
    upload = sample("little.ply")
    scan = pickle.loads(pickle.dumps(as_scan(pickle.loads(pickle.dumps(upload)))))
    np.testing.assert_array_equal(scan.points[scan.triangles], POINTS[TRIANGLES])


WATCHED_READ = """
import sys
from facet3d.scans import read_scan
sys.addaudithook(lambda event, arguments: event == "open" and print(arguments[0]))
for path in sys.argv[1:]:
    read_scan(path)
assert not {"trimesh", "tifffile", "open3d", "sklearn", "scipy.spatial"} & set(sys.modules)
"""


def test_reading_opens_only_the_scan_and_its_camera_and_imports_little(tmp_path):
    mentions = {"scan.obj": b"mtllib skin.mtl\n", "two.wrl": b'Inline { url "skin.mtl" }\n'}
    paths = [tmp_path / name for name in ("scan.obj", "two.wrl", "scan.xyz", "little.ply", "depth.png")]
    for path in paths:
        path.write_bytes(sample(path.name).content + mentions.get(path.name, b""))
    (tmp_path / "skin.mtl").touch()
    (tmp_path / "intrinsics.json").write_bytes(CAMERA_FILE)
    run = subprocess.run(
        [sys.executable, "-c", WATCHED_READ, *paths], capture_output=True, text=True, check=True
    )
    opened = [line for line in run.stdout.splitlines() if line.startswith(str(tmp_path))]
    assert opened == [*map(str, paths), str(tmp_path / "intrinsics.json")]
