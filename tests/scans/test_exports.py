"""What phones, cameras' tools and MATLAB export."""

import gzip
import io
import json
import struct
import sys
import zipfile
from dataclasses import replace

import DracoPy
import numpy as np
import pytest
import scipy.io
from scans.encoders import CAMERA_FILE, exr, gltf, npz, r3d, random_depth, random_mesh, tiff, zipped

from facet3d.errors import ScanError
from facet3d.scans import Camera, Scan, Upload, as_scan, find_scans, read_scan
from facet3d.scans.formats.depth import record3d
from facet3d.scans.writing import camera_bytes

POINTS, TRIANGLES = random_mesh(0)
DEPTH = random_depth(0)
WIDE = np.tile(DEPTH, (2, 3))
WIDE_CAMERA = camera_bytes(Camera(96, 48, 90, 90, 47.5, 23.5))


def assert_mesh(scan):
    np.testing.assert_allclose(scan.points[scan.triangles], POINTS[TRIANGLES])


def assert_depths(name, content, depth=DEPTH, camera=CAMERA_FILE):
    scan = as_scan(Upload(name, content, camera))
    np.testing.assert_allclose(scan.points[:, 2], depth[depth > 0], rtol=1e-6)


def refusal_of(*arguments, **options):
    with pytest.raises(ScanError) as refusal:
        as_scan(Upload(*arguments, **options))
    return refusal.value


def table(values, between=",", hole=None):
    cells = [[hole if hole is not None and not value else f"{value:g}" for value in row] for row in values]
    return "".join(between.join(row) + "\n" for row in cells)


TABLES = {
    "metres": table(WIDE / 1000),
    "mm between blanks": table(WIDE, " "),
    "nan between tabs": table(WIDE / 1000, "\t", "NaN"),
    "empty cells": table(WIDE, ",", ""),
    "decimal commas": table(WIDE / 1000, ";").replace(".", ",").replace("\n", "\r\n"),
    "final separators": table(WIDE, ", ").replace("\n", ",\n"),
    "title and note": f"Frame 7, depth\n\n{table(WIDE)}\nsaved today\n",
    "pandas": table([range(-1, 96), *np.c_[np.arange(48), WIDE]]).removeprefix("-1"),
    "named columns": ",".join(f'"V{n}"' for n in range(96)) + "\n" + table(WIDE),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_frame_as_a_table(kind, tmp_path):
    (tmp_path / "frame.csv").write_text(TABLES[kind])
    (tmp_path / "intrinsics.json").write_bytes(WIDE_CAMERA)
    assert find_scans(tmp_path)[0] == [tmp_path / "frame.csv"]
    expected = Scan.from_depth(WIDE, WIDE_CAMERA).points
    np.testing.assert_allclose(read_scan(tmp_path / "frame.csv").points, expected, rtol=1e-6)


def test_a_table_that_is_cut_or_has_no_camera():
    content = TABLES["metres"].encode()
    assert_depths("frame.csv.gz", gzip.compress(content), WIDE, WIDE_CAMERA)
    assert refusal_of("frame.csv", content[:-50], WIDE_CAMERA).code == "unreadable"
    assert "96 x 47" in refusal_of("frame.csv", content[: content.rindex(b"\n", 0, -1)], WIDE_CAMERA).reason
    assert "needs its camera" in refusal_of("frame.csv", content).reason
    assert "too long to be points" in refusal_of("rows.csv", table(np.tile(POINTS.T, 3)).encode()).reason


def test_a_cloud_takes_no_camera_from_its_folder(tmp_path):
    (tmp_path / "cloud.csv").write_text(table(POINTS))
    (tmp_path / "intrinsics.json").write_bytes(CAMERA_FILE)
    assert Upload.from_path(tmp_path / "cloud.csv").camera is None


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["u2", "i2", "i4", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "packbits"])
def test_tiff_of_any_numbers(order, kind, compression):
    options = {"byteorder": order, "compression": compression, "predictor": compression == "lzw"}
    assert_depths("depth.tif", tiff(DEPTH.astype(kind), **options))


def test_pgm_as_text_or_as_a_picture():
    assert_depths("depth.pgm", f"P2 32 24 1000\n{table(DEPTH, ' ')}".encode())
    assert refusal_of("grey.pgm", b"P5 32 24 255\n" + bytes(768), CAMERA_FILE).code == "not_depth"


def test_exr_channels():
    metres, noise = (DEPTH / 1000).astype("f4"), random_depth(1).astype("f4")
    zeros, ones = np.zeros_like(metres), np.ones_like(metres)
    for channels in (
        {"R": metres, "G": zeros, "B": zeros},
        {"R": metres, "G": metres, "B": metres, "A": ones},
        {"R": noise, "View.Depth.Z": metres},
        {"Y": DEPTH.astype("f2")},
    ):
        assert_depths("depth.exr", exr(channels))
    assert refusal_of("a.exr", exr({"R": metres, "G": noise, "B": noise}), CAMERA_FILE).code == "not_depth"


def test_a_record3d_file_frame_by_frame(tmp_path):
    depths = [random_depth(seed) / 1000 for seed in range(12)]
    focused = [[80 + number, 88, 31.5, 23.5] for number in range(12)]
    (tmp_path / "me.r3d").write_bytes(r3d(depths, dw=32, dh=24, perFrameIntrinsicCoeffs=focused))
    frames = list(record3d.frames(tmp_path / "me.r3d"))
    np.testing.assert_allclose([frame.depth for frame in frames], depths)
    assert frames[10][1:3] == (Camera(32, 24, 45, 44, 15.5, 11.5), 0.5)
    assert_depths("me.r3d", r3d(depths), camera=None)
    assert refusal_of("me.r3d", r3d([np.ones((900, 900))])).code == "unreadable"


def test_a_gltf_takes_its_bin_from_beside_it_or_from_the_upload(tmp_path):
    content, buffer = gltf(POINTS, TRIANGLES, "./my%20face.bin")
    (tmp_path / "face.gltf").write_bytes(content)
    (tmp_path / "my face.bin").write_bytes(buffer)
    assert_mesh(read_scan(tmp_path / "face.gltf"))
    upload = Upload.from_path(tmp_path / "face.gltf")
    assert upload.buffers == {"my face.bin": buffer}
    assert upload.digest() != replace(upload, buffers={"my face.bin": buffer[::-1]}).digest()
    assert "upload both" in refusal_of(str(tmp_path / "face.gltf"), content).reason


@pytest.mark.parametrize(
    "uri", ["../a.bin", "..%2Fa.bin", "b/a.bin", "{}/a.bin", "file://{}/a.bin", "a.txt", "link.bin"]
)
def test_a_gltf_opens_no_other_file(uri, tmp_path):
    content, buffer = gltf(POINTS, TRIANGLES, uri.format(tmp_path))
    (tmp_path / "in/b").mkdir(parents=True)
    for name in "a.bin", "in/b/a.bin", "in/a.txt":
        (tmp_path / name).write_bytes(buffer)
    (tmp_path / "in/link.bin").symlink_to(tmp_path / "a.bin")
    (tmp_path / "in/face.gltf").write_bytes(content)
    assert not Upload.from_path(tmp_path / "in/face.gltf").buffers
    with pytest.raises(ScanError, match="in another file"):
        read_scan(tmp_path / "in/face.gltf")


@pytest.mark.parametrize("options", [{}, {"preserve_order": True}, {"create_metadata": True}])
def test_draco_alone_and_in_gltf(options):
    points, triangles = POINTS[:30], np.arange(30).reshape(-1, 3)
    stream = DracoPy.encode(points, triangles, quantization_bits=20, **options)
    tree = json.loads(gltf(points, triangles, "a.bin")[0])
    for accessor in tree["accessors"]:
        del accessor["bufferView"]
    tree["bufferViews"] = [{"buffer": 0, "byteLength": len(stream)}]
    extension = {"bufferView": 0, "attributes": {"POSITION": 0}}
    tree["meshes"][0]["primitives"][0]["extensions"] = {"KHR_draco_mesh_compression": extension}
    for upload in (
        Upload("a.drc", stream),
        Upload("a.gltf", json.dumps(tree).encode(), buffers={"a.bin": stream}),
    ):
        scan = as_scan(upload)
        centres = [
            np.sort(corners.mean(axis=1), axis=0)
            for corners in (scan.points[scan.triangles], points[triangles])
        ]
        np.testing.assert_allclose(*centres, atol=0.01)
    assert refusal_of("a.drc", stream[:-20]).code == "unreadable"


def test_draco_is_refused_for_what_it_announces():
    stream = DracoPy.encode(POINTS)
    assert len(as_scan(Upload("a.drc", stream)).points) == 40
    assert refusal_of("a.drc", stream[:11] + struct.pack("<I", 10**9) + stream[15:]).code == "too_large"


def usd_mesh(tmp_path):
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.CreateInMemory()
    mesh = UsdGeom.Mesh.Define(stage, "/Face")
    mesh.CreatePointsAttr((POINTS - [1, 2, 3]).tolist())
    mesh.CreateFaceVertexCountsAttr([3] * len(TRIANGLES))
    mesh.CreateFaceVertexIndicesAttr(TRIANGLES.ravel().tolist())
    stage.GetRootLayer().Export(str(tmp_path / "mesh.usdc"))
    return (tmp_path / "mesh.usdc").read_bytes()


USD_SCENE = """#usda 1.0
def Xform "Scene" {
    double3 xformOp:translate = (1, 2, 3)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def "Head" (references = @%s@</Face>) {}
    def Points "Hidden" {
        point3f[] points = [(9, 9, 9)]
        token visibility = "invisible"
    }
}
"""


def test_usdz_is_read_from_its_own_layers_alone(tmp_path):
    mesh = usd_mesh(tmp_path)
    assert_mesh(as_scan(Upload("a.usdz", zipped({"a.usda": USD_SCENE % "./0/b.usdc", "0/b.usdc": mesh}))))
    assert "in another file" in refusal_of("a.usda", (USD_SCENE % (tmp_path / "mesh.usdc")).encode()).reason
    assert refusal_of("a.usdc", mesh[:-40]).code == "unreadable"


def mat(**variables):
    content = io.BytesIO()
    scipy.io.savemat(content, variables, do_compression=True)
    return content.getvalue()


def test_matlab_files():
    content = mat(fv={"vertices": POINTS, "faces": TRIANGLES + 1.0}, note="mine")
    assert_mesh(as_scan(Upload("a.mat", content)))
    assert refusal_of("a.mat", mat(points=np.zeros((10**5, 3))), max_unpacked=10**5).code == "too_large"
    assert "-v7" in refusal_of("a.mat", b"MATLAB 7.3 MAT-file").reason


def test_named_arrays():
    x, y, z = POINTS.T
    for arrays in (
        {"arr_0": POINTS},
        {"X": x, "Y": y, "Z": z},
        {"xyz": POINTS, "normals": -POINTS, "note": {}},
    ):
        np.testing.assert_array_equal(as_scan(Upload("a.npz", npz(**arrays))).points, POINTS)
    assert_mesh(as_scan(Upload("a.npz", npz(V=POINTS.T, F=TRIANGLES.T))))
    assert_depths("a.npz", npz(depth=DEPTH, K=[[40, 0, 15.5], [0, 40, 11.5], [0, 0, 1]]), camera=None)
    assert "'a, b'" in refusal_of("a.npz", npz(a=POINTS, b=POINTS)).reason


def test_an_archive_cannot_unpack_past_the_limit():
    assert refusal_of("a.npz", npz(points=np.zeros((10**5, 3))), max_unpacked=10**5).code == "too_large"
    assert "Deflate" in refusal_of("a.npz", zipped({"a.npy": b"0"}, zipfile.ZIP_BZIP2)).reason


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.LAS", "CloudCompare"), ("a.e57", "CloudCompare"), ("a.zip", "Unpack it"), ("a.heic", "Record3D")],
)
def test_what_is_not_read_says_how_to_convert_it(name, advice):
    assert advice in refusal_of(name, b"content").reason


def test_a_missing_extra_refuses_that_scan_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    assert 'pip install ".[formats]"' in refusal_of("a.exr", b"v/1\x01").reason
