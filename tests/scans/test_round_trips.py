"""Random clouds, written in each format, come back as they were."""

import gzip

import numpy as np
import pytest
import trimesh
from pypcd4 import Encoding, PointCloud
from scans.encoders import CAMERA_FILE, CLOUDS, DEPTHS, MESHES, random_depth, random_mesh, sample

from facet3d.scans import Camera, Upload, as_scan, read_scan, writing
from facet3d.scans.formats.numbers import POINT, as_text, number_at

SIZES = (1, 2, 3, 17, 500)


@pytest.mark.parametrize("name", MESHES)
def test_meshes(name):
    for seed, count in enumerate(SIZES):
        points, triangles = random_mesh(seed, count)
        scan = as_scan(Upload(name, MESHES[name](points, triangles)))
        np.testing.assert_array_equal(scan.points[scan.triangles], points[triangles])
        if not name.endswith(".stl"):
            np.testing.assert_array_equal(scan.points, points)


@pytest.mark.parametrize("name", CLOUDS)
def test_clouds(name):
    for seed, count in enumerate(SIZES):
        points, triangles = random_mesh(seed, count, whole=name in ("little.xyz", "big.xyz"))
        scan = as_scan(Upload(name, CLOUDS[name](points, triangles)))
        np.testing.assert_array_equal(scan.points, points)
        assert scan.triangles is None


@pytest.mark.parametrize("name", DEPTHS)
def test_depth_frames(name):
    for seed in range(3):
        depth = random_depth(seed)
        rows, columns = np.nonzero(depth)
        z = depth[rows, columns].astype(float)
        scan = as_scan(Upload(name, DEPTHS[name](depth), CAMERA_FILE))
        np.testing.assert_allclose(
            scan.points.T, [(columns - 15.5) * z / 40, (rows - 11.5) * z / 44, z], 1e-6
        )
        assert scan.units_per_mm == 1


@pytest.mark.parametrize("name", MESHES | CLOUDS | DEPTHS)
def test_every_reader_gives_arrays_that_kernels_take(name):
    scan = as_scan(sample(name))
    assert scan.path == name
    assert scan.points.dtype in (np.float32, np.float64)
    assert scan.points.flags.carray
    assert scan.triangles is None or (scan.triangles.dtype == np.int32 and scan.triangles.flags.carray)


@pytest.mark.parametrize("name", ["little.ply", "scan.obj", "scan.xyz", "two.wrl", "depth.png"])
def test_gzip_and_capitals_change_nothing(name):
    plain = sample(name)
    packed = Upload(f"{name}.gz".upper(), gzip.compress(plain.content), plain.camera)
    np.testing.assert_array_equal(as_scan(packed).points, as_scan(plain).points)


@pytest.mark.parametrize("name", ["text.ply", "scan.glb", "binary.pcd", "two.wrl", "scan.npy", "depth.png"])
@pytest.mark.parametrize("other_name", ["blob", "scan.xyz"])
def test_a_signature_outranks_the_name(name, other_name):
    upload = sample(name)
    renamed = Upload(other_name, upload.content, upload.camera)
    np.testing.assert_array_equal(as_scan(renamed).points, as_scan(upload).points)


@pytest.mark.parametrize(
    "name", ["text.ply", "scan.obj", "scan.off", "text.stl", "two.wrl", "text.pcd", "scan.pts"]
)
@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b" \n\n"])
def test_text_from_any_system(name, line_end):
    plain = sample(name)
    saved = b"\xef\xbb\xbf" + plain.content.replace(b"\n", line_end).rstrip()
    scan, expected = as_scan(Upload(name, saved)), as_scan(plain)
    np.testing.assert_array_equal(scan.points, expected.points)
    np.testing.assert_array_equal(scan.triangles, expected.triangles)


@pytest.mark.parametrize("kind", ["ply", "obj", "off", "stl", "stl_ascii", "glb"])
def test_files_that_trimesh_wrote(kind):
    mesh = trimesh.creation.icosphere(2, radius=80)
    mesh.visual.vertex_colors = (200, 100, 50, 255)
    content = mesh.export(file_type=kind)
    scan = as_scan(Upload(f"scan.{kind[:3]}", content.encode() if isinstance(content, str) else content))
    np.testing.assert_allclose(scan.points[scan.triangles], mesh.triangles, atol=1e-4)


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_files_that_pypcd4_wrote(encoding, tmp_path):
    points = np.repeat(random_mesh(1, 100)[0], 5, axis=0)
    columns = [np.arange(500), *points.T[::-1]]
    cloud = PointCloud.from_points(
        columns, ("label", "z", "y", "x"), (np.uint16, np.float64, np.float32, np.float32)
    )
    cloud.save(tmp_path / "scan.pcd", encoding=encoding)
    np.testing.assert_array_equal(read_scan(tmp_path / "scan.pcd").points, points)


def test_our_own_writers(tmp_path):
    points, triangles = random_mesh(2)
    writing.write_ply(tmp_path / "scan.ply", points, triangles)
    np.testing.assert_array_equal(
        trimesh.load(tmp_path / "scan.ply", process=False).triangles, points[triangles]
    )
    writing.write_xyz(tmp_path / "scan.xyz", points)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "scan.xyz"), points)

    writing.write_depth_png(tmp_path / "scan.png", [[np.nan, 500.25], [0, 600]], depth_scale=4000)
    writing.write_camera(tmp_path / "intrinsics.json", Camera(2, 2, 10, 20, 0, 0, depth_scale=4000))
    np.testing.assert_allclose(
        read_scan(tmp_path / "scan.png").points, [[50.025, 0, 500.25], [60, 30, 600]], 1e-6
    )
    with pytest.raises(ValueError, match="between 0 and 65534 mm"):
        writing.depth_png_bytes([[70000.0]])


@pytest.mark.parametrize(
    ("form", "tolerance"), [("%.15g", 0), ("%+.6E", 0), ("%.3f", 0), ("%.25f", 5e-16), ("%r", 5e-16)]
)
def test_numbers_parse_as_python_does(form, tolerance):
    random = np.random.default_rng(0)
    for value in (random.normal(size=2000) * 10.0 ** random.integers(-4, 10, 2000)).tolist():
        text = (form % value).encode()
        parsed, end = number_at(as_text(text), 0, POINT)
        assert end == len(text)
        assert abs(parsed - float(text)) <= tolerance * abs(value)
