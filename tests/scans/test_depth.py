"""Depth frames, their cameras and their scales."""

import json
import struct

import numpy as np
import pytest
from scans.encoders import CAMERA, CAMERA_FILE, image, npy, random_depth, tiff

from facet3d.errors import ScanError
from facet3d.scans import Camera, Scan, Upload, as_scan, read_camera, read_scan

LENS = Camera(32, 24, 40, 44, 15.5, 11.5)
DEPTH = random_depth(0)
PNG = image(DEPTH, "PNG")
VIEWER_CSV = (
    "Frame Info: \nType,Depth\nFormat,Z16\nFrame Number,7\nResolution x,32\nResolution y,24\n"
    "Bytes per pixel,2\n\nIntrinsic:,\nFx,40.000000\nFy,44.000000\n"
    "PPx,15.500000\nPPy,11.500000\nDistorsion,Brown Conrady\n"
)


def camera_file(**changes):
    return json.dumps(CAMERA | changes).encode()


def assert_depths(scan, factor=1):
    np.testing.assert_allclose(scan.points[:, 2], DEPTH[DEPTH > 0] * factor, rtol=1e-6)


def refusal_of(*arguments, **options):
    with pytest.raises(ScanError) as refusal:
        as_scan(Upload(*arguments), **options)
    return refusal.value


@pytest.mark.parametrize(
    "content",
    [
        CAMERA_FILE,
        b"\xef\xbb\xbf" + CAMERA_FILE.upper(),
        camera_file(intrinsic_matrix=[40, 0, 15.5, 0, 44, 11.5, 0, 0, 1]),
        camera_file(intrinsic_matrix=[[40, 0, 15.5], [0, 44, 11.5], [0, 0, 1]], width="32", height=24.0),
        json.dumps({"class_name": "PinholeCameraParameters", "intrinsic": CAMERA}).encode(),
        b'{"width": 32, "height": 24, "fx": 40, "fy": 44, "ppx": 15.5, "ppy": 11.5, "coeffs": [0, 0]}',
        b'{"width": 32, "height": 24, "fx": 40, "fy": 44, "cx": 15.5, "cy": 11.5, "depth_scale": null}',
        VIEWER_CSV.encode(),
        VIEWER_CSV.replace(",", ";").replace(".", ",").replace("\n", ";\r\n").encode(),
        VIEWER_CSV.replace(",", ":\t").encode(),
    ],
    ids=range(10),
)
def test_camera_files(content):
    assert read_camera(content) == LENS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (CAMERA_FILE[:-5], "not valid JSON"),
        (camera_file(intrinsic_matrix=[40, 44, 15.5, 11.5]), "has a matrix that is not"),
        (camera_file(intrinsic_matrix=[-40, 0, 0, 0, 44, 0, 15.5, 11.5, 1]), "fx is -40"),
        (camera_file(intrinsic_matrix=[1.93, 0, 0, 0, 1.93, 0, 15.5, 11.5, 1]), "in pixels"),
        (camera_file(intrinsic_matrix=[40, 0, 0, 0, 44, 0, 640, 360, 1]), "far outside"),
        (camera_file(width=64, height=48), "32 x 24, but its camera is for 64 x 48"),
        (camera_file(depth_scale=1), "makes each count 1000 mm"),
        (None, "needs its camera"),
    ],
    ids=range(9),
)
def test_wrong_cameras(content, cause):
    refusal = refusal_of("face.png", PNG, content)
    assert refusal.code == "camera"
    assert cause in str(refusal)


@pytest.mark.parametrize(("scale", "mm"), [(1000, 1), (0.001, 1), (5000, 0.2), (0.00025, 0.25)])
def test_depth_scale_in_either_convention(scale, mm):
    assert_depths(as_scan(Upload("face.png", PNG, camera_file(depth_scale=scale))), mm)
    assert_depths(as_scan(Upload("face.png", PNG, camera_file(depth_scale=123)), depth_scale=scale), mm)


@pytest.mark.parametrize(
    "frame", [DEPTH / 1000, DEPTH.astype("f4"), DEPTH.astype(">u2"), DEPTH.astype(int)[..., None]]
)
def test_frames_of_any_type_whatever_the_cameras_counts(frame):
    assert_depths(Scan.from_depth(frame, camera_file(depth_scale=1000)))


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"compression": "zlib", "rowsperstrip": 5}])
def test_float64_tiff(options):
    assert_depths(as_scan(Upload("face.tif", tiff(DEPTH / 1000, **options), CAMERA_FILE)))


def test_a_tiff_strip_cannot_inflate_past_its_stated_size():
    content = tiff(np.zeros((2400, 32)), compression="zlib", rowsperstrip=2400, metadata=None)
    content = content.replace(struct.pack("<HII", 4, 1, 2400), struct.pack("<HII", 4, 1, 24))
    assert "more pixels than it announces" in refusal_of("face.tif", content, CAMERA_FILE).reason


def test_a_tiff_without_its_strips_is_refused():
    content = tiff(DEPTH / 1000).replace(struct.pack("<HHI", 273, 4, 1), struct.pack("<HHI", 65000, 4, 1))
    assert "pixels are missing" in refusal_of("face.tif", content, CAMERA_FILE).reason


def test_saturated_and_impossible_depths_are_holes():
    camera = Camera(4, 1, 4, 4, 0, 0)
    assert Scan.from_depth(np.array([[65535, 0, 0, 400]], "u2"), camera).points.tolist() == [[300, 0, 400]]
    assert Scan.from_depth([[np.inf, -1, np.nan, 0.5]], camera).points.tolist() == [[375, 0, 500]]


def test_a_resized_camera_sees_the_same_rays():
    small = Scan.from_depth(np.full((12, 16), 0.5), LENS.resized(16, 12)).points.reshape(12, 16, 3)
    large = Scan.from_depth(np.full((24, 32), 0.5), LENS).points.reshape(12, 2, 16, 2, 3)
    np.testing.assert_allclose(small, large.mean(axis=(1, 3)), atol=1e-4)


def test_a_phones_camera_is_stated_for_its_photo():
    upload = Upload("depth.npy", npy((DEPTH / 1000).astype("f4")))
    scan = as_scan(upload, camera=LENS.resized(320, 240))
    np.testing.assert_allclose(scan.points, Scan.from_depth(DEPTH, LENS).points, atol=1e-3)
    assert refusal_of(upload.name, upload.content, camera=LENS.resized(320, 180)).code == "camera"


@pytest.mark.parametrize(
    "place",
    [
        "a/b/intrinsics.json",
        "a/b/Intrinsic.json",
        "a/camera_intrinsic.json",
        "a/b/face.json",
        "a/b/face_metadata.csv",
    ],
)
def test_the_camera_file_is_found(place, tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/face.png").write_bytes(PNG)
    (tmp_path / "a/b/face.json").write_text('{"note": "not a camera"}')
    (tmp_path / place).write_bytes(CAMERA_FILE)
    monkeypatch.chdir(tmp_path / "a/b")
    assert_depths(read_scan("face.png"))
    assert Upload.from_path("face.png").camera == CAMERA_FILE


def test_the_nearest_camera_wins_and_none_is_taken_from_further_up(tmp_path):
    frame = tmp_path / "a/b/face.png"
    frame.parent.mkdir(parents=True)
    frame.write_bytes(PNG)
    (tmp_path / "intrinsics.json").write_bytes(camera_file(depth_scale=8000))
    with pytest.raises(ScanError, match="needs its camera"):
        read_scan(frame)
    (tmp_path / "a/intrinsics.json").write_bytes(camera_file(depth_scale=4000))
    (tmp_path / "a/b/intrinsic.json").write_bytes(camera_file(depth_scale=2000))
    assert_depths(read_scan(frame), 0.5)
    assert_depths(read_scan(frame, camera=tmp_path / "intrinsics.json"), 0.125)
    with pytest.raises(ScanError, match="cannot open the camera file"):
        read_scan(frame, camera=tmp_path / "missing.json")


def test_a_digest_covers_the_camera_and_not_the_name():
    digest = Upload("a.png", PNG, CAMERA_FILE).digest()
    assert (
        digest
        == Upload("b.png", PNG, CAMERA_FILE).digest()
        != Upload("a.png", PNG, camera_file(width=9)).digest()
    )


def test_realsense_viewer_snapshot(tmp_path):
    raw = DEPTH.astype("<u2").tobytes()
    (tmp_path / "me_Depth.raw").write_bytes(raw)
    (tmp_path / "me_Depth_metadata.csv").write_text(VIEWER_CSV)
    assert_depths(read_scan(tmp_path / "me_Depth.raw"))
    assert refusal_of("me.raw", raw).code == "camera"
    assert refusal_of("me.raw", raw * 2, VIEWER_CSV.encode()).code == "camera"
    assert refusal_of("me.raw", raw[:-2], VIEWER_CSV.encode()).code == "unreadable"
    assert refusal_of("me.raw", raw, VIEWER_CSV.replace("Z16", "YUYV").encode()).code == "not_depth"


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "BMP", "npy"])
@pytest.mark.parametrize("shape", [(24, 32), (24, 32, 3)])
def test_pictures_are_not_depth_with_or_without_a_camera(kind, shape):
    pixels = np.full(shape, 100, np.uint8)
    content = npy(pixels) if kind == "npy" else image(pixels, kind)
    assert refusal_of(f"face.{kind}", content).code == "not_depth"
    assert refusal_of(f"face.{kind}", content, CAMERA_FILE).code == "not_depth"


def test_texas_range_images_need_no_camera():
    levels = np.array([[0, 100], [200, 0]], np.uint8)
    scan = as_scan(Upload("Clean_0001_001_20050913115022_Range.png", image(levels, "PNG")))
    np.testing.assert_allclose(scan.points, [[0.32, 0, 32], [0, -0.32, 64]], rtol=1e-6)


def test_a_png_with_any_flipped_bit_is_refused():
    for at in range(8, len(PNG) - 12, 5):
        damaged = PNG[:at] + bytes([PNG[at] ^ 4]) + PNG[at + 1 :]
        assert refusal_of("face.png", damaged, CAMERA_FILE).code == "unreadable"
