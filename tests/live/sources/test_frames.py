"""Folders, Record3D files and iterables."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scans.encoders import exr, npy, npz, r3d, random_depth, tiff, zipped

from facet3d.errors import ScanError, SourceError, UsageError
from facet3d.facemodel.hall import Figure, Hall, visit
from facet3d.live.sources import frames_of
from facet3d.scans import Camera, Scan
from facet3d.scans.frame import Frame
from facet3d.scans.writing import camera_bytes

CAMERA = Camera(32, 24, 40, 44, 15.5, 11.5)
DEPTHS = [random_depth(seed) for seed in range(12)]


def png(depth):
    Image.fromarray(depth).save(content := io.BytesIO(), "png")
    return content.getvalue()


def folder_of(folder, depths, camera=CAMERA, suffix=".png", encode=png):
    folder.mkdir(parents=True, exist_ok=True)
    for number, depth in enumerate(depths):
        (folder / f"{'Frame' if number % 2 else 'frame'}{number}{suffix}").write_bytes(encode(depth))
    if camera:
        (folder / "intrinsics.json").write_bytes(camera_bytes(camera))
    return folder


def millimetres(frame):
    return Scan.from_depth(frame.depth, frame.camera).points[:, 2]


def assert_same(frames, depths=DEPTHS):
    for frame, depth in zip(frames, depths, strict=True):
        np.testing.assert_allclose(millimetres(frame), depth[depth > 0], rtol=1e-5)


@pytest.mark.parametrize(
    ("suffix", "encode"),
    [
        (".PNG", png),
        (".tif", lambda depth: tiff(depth / 1000)),
        (".pgm", lambda depth: b"P5 32 24 65535\n" + depth.astype(">u2").tobytes()),
        (".raw", lambda depth: depth.tobytes()),
        (".exr", lambda depth: exr({"Z": (depth / 1000).astype("f4")})),
        (".npy", npy),
        (".npz", lambda depth: npz(depth=depth)),
    ],
)
def test_a_folder_in_natural_order(tmp_path, suffix, encode):
    folder_of(tmp_path, DEPTHS, suffix=suffix, encode=encode)
    (tmp_path / "frame1_color.png").write_bytes(png(np.zeros((24, 32, 3), np.uint8)))
    (tmp_path / "times.txt").write_text("0 0.1 7\n1 0.2 7\n")
    frames = list(frames_of(tmp_path, on_trouble=pytest.fail))
    assert_same(frames)
    assert [frame[1:] for frame in frames] == [(CAMERA, number / 15, number) for number in range(12)]


def test_the_camera_may_be_above_or_given_and_the_frames_below(tmp_path):
    frames = folder_of(tmp_path / "take" / "depth", DEPTHS, camera=None)
    with pytest.raises(SourceError, match="needs its camera"):
        frames_of(frames)
    (tmp_path / "lens.json").write_bytes(camera_bytes(CAMERA))
    assert_same(frames_of(str(frames), camera=tmp_path / "lens.json"))
    (tmp_path / "lens.json").rename(tmp_path / "take" / "intrinsics.json")
    assert_same(frames_of(frames))
    assert list(frames_of(tmp_path / "take", fps=4))[-1].time == 2.75


def test_frames_that_cannot_be_used_are_reported_and_leave_a_gap(tmp_path):
    depths = [*DEPTHS[:3], *[DEPTHS[0][:20]] * 3, 0 * DEPTHS[0], *DEPTHS[:3]]
    folder_of(tmp_path, depths)
    (tmp_path / "frame8.png").write_bytes(png(DEPTHS[0])[:200])
    troubles = []
    assert [frame.number for frame in frames_of(tmp_path, on_trouble=troubles.append)] == [0, 1, 2, 6, 7, 9]
    size, damage = troubles
    assert "Frame3.png: the image is 32 x 20" in size
    assert "frame8.png: the file is cut off" in damage


def test_sources_that_cannot_be_used(tmp_path):
    def refusal(source):
        with pytest.raises(SourceError) as refused:
            frames_of(source)
        return str(refused.value)

    assert "holds no depth frames" in refusal(tmp_path)
    assert "no file or folder" in refusal(tmp_path / "missing.db3")
    assert "no file or folder" in refusal("")
    assert "realsense:SERIAL" in refusal("realsense:")
    one, _ = (folder_of(tmp_path / name, DEPTHS) for name in ("one", "two"))
    assert f"in 2 folders. Give one, such as {one}" in refusal(tmp_path)
    assert "frame0.png is not a recording" in refusal(one / "frame0.png")
    assert "holds points" in refusal(folder_of(tmp_path / "clouds", [np.ones((900, 3))], None, ".npy", npy))
    (tmp_path / "a.r3d").write_bytes(b"PK")
    assert "a.r3d: the file is cut off" in refusal(tmp_path / "a.r3d")


def test_a_folder_in_another_unit_never_just_shows_nobody(tmp_path):
    frames = list(Hall(noise=1).film(visit(Figure(2), 400, walk=0, stand=2, gap=30)))
    unstated = replace(frames[0].camera, depth_scale=None)
    folder_of(tmp_path, [10 * frame.depth for frame in frames], unstated)
    troubles = []
    assert_same([next(frames_of(tmp_path, on_trouble=troubles.append))], [frames[0].depth])
    assert "taken as 0.1 mm a count" in troubles[0]
    assert_same([next(frames_of(tmp_path, depth_scale=0.0001, on_trouble=pytest.fail))], [frames[0].depth])
    with pytest.raises(SourceError, match=r"seems to be 0\.1 mm"):
        frames_of(tmp_path, depth_scale=1000)


def test_an_empty_hall_in_another_unit_is_doubted(tmp_path):
    troubles = []
    frames_of(folder_of(tmp_path, [np.full((24, 32), 32000, np.uint16)]), on_trouble=troubles.append)
    assert "nothing within 32 m" in troubles[0]


@pytest.mark.parametrize("hidden", ["mask", "photo"])
def test_a_folder_that_shows_no_face_keeps_its_unit(tmp_path, hidden):
    frames = list(Hall().film(visit(Figure(2, **{hidden: True}), walk=0, stand=2, gap=0)))
    folder_of(tmp_path, [frame.depth for frame in frames], replace(frames[0].camera, depth_scale=None))
    assert_same(frames_of(tmp_path, on_trouble=pytest.fail), [frame.depth for frame in frames])


def test_a_record3d_file_with_a_damaged_frame(tmp_path):
    with zipfile.ZipFile(io.BytesIO(r3d([depth / 1000 for depth in DEPTHS], dw=32, dh=24))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    (tmp_path / "me.R3D").write_bytes(zipped(files | {"rgbd/4.depth": b"bvx2"}))
    troubles = []
    frames = list(frames_of(tmp_path / "me.R3D", on_trouble=troubles.append))
    assert_same(frames, DEPTHS[:4] + DEPTHS[5:])
    assert frames[4][1:] == (CAMERA, 0.25, 5)
    assert troubles == [f"{tmp_path / 'me.R3D'}: frame 4 is damaged, and is left out."]


def test_iterables():
    assert_same(frames_of(np.array(DEPTHS), camera=CAMERA))
    assert_same(frames_of((depth[..., None], CAMERA) for depth in DEPTHS))
    assert_same(frames_of([4 * depth for depth in DEPTHS], camera=CAMERA, depth_scale=4000))
    assert_same(frames_of([depth / 100 for depth in DEPTHS], camera=CAMERA, depth_scale=10))
    stamped = [
        Frame(DEPTHS[0], CAMERA, 90.0),
        Frame(DEPTHS[1], CAMERA, 90.5, 7),
        Frame(DEPTHS[2], CAMERA, 92),
    ]
    assert [frame[2:] for frame in frames_of(stamped)] == [(0, 0), (0.5, 7), (2, 8)]


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (DEPTHS, {}, UsageError, "needs its camera"),
        (7, {}, UsageError, "gives no frames"),
        (DEPTHS, {"fps": 0}, UsageError, "frames a second"),
        (DEPTHS, {"fps": float("nan")}, UsageError, "frames a second"),
        (DEPTHS, {"camera": CAMERA.resized(64, 48)}, ScanError, "camera is for 64 x 48"),
        ([np.zeros((24, 32, 3), np.uint8)], {"camera": CAMERA}, ScanError, "not a depth image"),
        (["frame0.png"], {"camera": CAMERA}, ScanError, "not a depth image"),
    ],
)
def test_bad_iterables(source, options, error, words):
    with pytest.raises(error, match=words):
        list(frames_of(source, **options))
