"""Each program's camera file, however it is saved, gives the same camera or the cause."""

import json
import os
import random
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from scans.encoders import image
from scans.test_damage import mutate

from facet3d.errors import ScanError
from facet3d.scans import Camera, Lens, Upload, find_scans, read_camera

K, D = [615.5, 0, 321.25, 0, 616, 238.5, 0, 0, 1], [0.1, -0.2, 1e-05, 0.002, 0.05]
PINHOLE = Camera(640, 480, 615.5, 616, 321.25, 238.5)
CAMERA = replace(PINHOLE, lens=Lens("brown_conrady", D))
FLAT = {"width": 640, "height": 480, "fx": 615.5, "fy": 616, "cx": 321.25, "cy": 238.5}
TERMS = dict(zip(["k1", "k2", "p1", "p2", "k3"], D, strict=True))
P = [600, 0, 300, 0, 0, 600, 200, 0, 0, 0, 1, 0]
ROI = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
INFO = {"height": 480, "width": 640, "distortion_model": "plumb_bob", "D": D, "K": K, "P": P, "binning_x": 0}
ROWS = "615.5 0 321.25\n0 616 238.5\n0 0 1\n"


def by_opencv(suffix):
    file = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    values = {
        "board_width": 9,
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": np.reshape(K, (3, 3)),
    }
    for name, value in (values | {"distortion_coefficients": np.array([D]).T}).items():
        file.write(name, value)
    return file.releaseAndGetString()


def echo(messages, **style):
    return "".join(yaml.dump(message, sort_keys=False, **style) + "---\n" for message in messages)


WITH_LENS = {
    "ros calibration": yaml.dump(
        {"image_width": 640, "image_height": 480, "camera_name": "depth", "distortion_model": "plumb_bob"}
        | {"camera_matrix": {"rows": 3, "cols": 3, "data": K}, "projection_matrix": {"rows": 3, "data": P}}
        | {"distortion_coefficients": {"rows": 1, "cols": 5, "data": D}},
        default_flow_style=None,
    ),
    "ros 1": echo(({"header": {"seq": n}, **INFO, "roi": ROI} for n in (1, 2)), default_flow_style=None),
    "ros 2": echo([{name.lower(): value for name, value in INFO.items()} | {"roi": ROI}]),
    "ros ini": f"[image]\n\nwidth\n640\n\nheight\n480\n\n[depth]\n\n"
    f"camera matrix\n{ROWS}\ndistortion\n{str(D)[1:-1]}\n",
    "opencv yaml": by_opencv(".yml"),
    "opencv 4 yaml": "%YAML:1.0\n" + by_opencv(".yml").partition("\n")[2],
    "opencv json": by_opencv(".json"),
    "python": str({"mtx": np.reshape(K, (3, 3)).tolist(), "dist": [D], "image_size": [480, 640]}),
    "kalibr": yaml.dump(
        {
            "cam0": {
                "camera_model": "pinhole",
                "intrinsics": [615.5, 616, 321.25, 238.5],
                "resolution": [640, 480],
            }
            | {"distortion_model": "radtan", "distortion_coeffs": D}
        }
    ),
    "grouped": json.dumps(
        {"depth_intrinsics": FLAT, "distortion": {"type": "opencv", **TERMS}, "model": "D435"}
    ),
    "radial and tangential": json.dumps(
        FLAT | {"radial_distortion": [*D[:2], D[4]], "tangential_distortion": D[2:4]}
    ),
    "prefixed": "".join(f"Camera.{name}: {value}\n" for name, value in (FLAT | TERMS).items()),
    "realsense print": f"[ 640x480  p[321.25 238.5]  f[615.5 616]  Brown Conrady {D} ]".replace(",", ""),
    "with its command": "$ ros2 topic echo /depth/camera_info\n" + echo([INFO]),
    "lens": json.dumps(FLAT | {"lens": D, "depth_unit": "metres"}),
    "equals": "".join(f"{name} = {value}\n" for name, value in (FLAT | TERMS).items()),
    "one line": ", ".join(f"{name}={value}" for name, value in (FLAT | TERMS).items()),
    "header": "\n".join(
        ";".join(map(str, row)).replace(".", ",") for row in zip(*(FLAT | TERMS).items(), strict=True)
    ),
}
WITHOUT = {
    "matrix": ROWS,
    "matrix with commas": "Depth camera\n" + ROWS.replace(" ", ", "),
    "matrix from a spreadsheet": ROWS.replace(" ", ";").replace(".", ","),
    "matrix from numpy": str(np.reshape(K, (3, 3))),
    "matrix from matlab": "K = [615.5 0 0; 0 616 0; 321.25 238.5 1]",
    "matrix as json": json.dumps(K),
    "matrix 4 x 4": "615.5 0 321.25 0\n0 616 238.5 0\n0 0 1 0\n0 0 0 1",
    "record3d": json.dumps(
        {
            "w": 1280,
            "h": 960,
            "dw": 640,
            "dh": 480,
            "K": [1231, 0, 0, 0, 1232, 0, 643, 477.5, 1],
            "poses": [[0] * 7],
        }
    ),
    "binned": json.dumps(
        {
            "width": 1400,
            "height": 1000,
            "k": [1231, 0, 743, 0, 1232, 497.5, 0, 0, 1],
            "binning_x": 2,
            "binning_y": 2,
        }
        | {"roi": {"x_offset": 100, "y_offset": 20, "width": 1280, "height": 960}}
    ),
    "among other matters": json.dumps(
        FLAT | {"pose": {"matrix": [1] * 16}, "exif": {"focal_length": 4.2}, "f1": 3, "distortion": "none"}
    ),
    "two sizes": json.dumps({"depth": FLAT, "color": FLAT | {"width": 1280, "height": 720, "coeffs": D}}),
}
SAVINGS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
    "remark": lambda text: f"// my camera\n{text}".encode(),
    "capitals": lambda text: text.upper().encode(),
    "comment and blank lines": lambda text: f"# my camera\n\n{text}\n\n".encode(),
}


@pytest.mark.parametrize("saved", SAVINGS)
@pytest.mark.parametrize("kind", WITH_LENS | WITHOUT)
def test_every_kind_gives_the_same_camera(kind, saved):
    content = SAVINGS[saved]((WITH_LENS | WITHOUT)[kind])
    assert read_camera(content, (640, 480)) == (CAMERA if kind in WITH_LENS else PINHOLE)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((640, 576), (512, 512, 327.5, 339.5)),
        ((320, 288), (256, 256, 163.5, 169.5)),
        ((512, 512), (256, 256, 259.5, 259.5)),
        ((1280, 720), (640, 640, 649.5, 367)),
        ((2048, 1536), (1024, 1024, 1039.5, 779.5)),
    ],
)
def test_azure_kinect_in_each_mode(size, expected):
    def sensor(width, height, k1):
        values = [520 / 1024, 520 / 1024, 0.5, width / height / 2, k1, 2, 3, 4, 5, 6, 0, 0, 0.002, 0.001]
        lens = {"ModelParameters": values, "ModelType": "CALIBRATION_LensDistortionModelBrownConrady"}
        return {
            "Intrinsics": lens,
            "Rt": {"Translation": [0] * 3},
            "SensorWidth": width,
            "SensorHeight": height,
        }

    inertial = {"ModelType": "CALIBRATION_InertialSensorType_Gyro", "Noise": [0.1] * 6}
    parts = {"Cameras": [sensor(1024, 1024, 7), sensor(4096, 3072, 8)], "InertialSensors": [inertial]}
    lens = Lens("brown_conrady", (7 if size[0] < 1280 else 8, 2, 0.001, 0.002, 3, 4, 5, 6))
    content = json.dumps({"CalibrationInformation": parts}).encode()
    assert read_camera(content, size) == Camera(*size, *expected, 1000, lens)


OTHER = FLAT | {"fx": 385, "fy": 385}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            yaml.dump({"depth": OTHER, "color": FLAT}),
            r"several cameras \(color with fx 615.5, depth with fx 385",
        ),
        (json.dumps([FLAT, OTHER]), "several cameras"),
        (json.dumps(FLAT)[:-1] + ", " + json.dumps(OTHER)[1:], "several cameras"),
        (echo([FLAT, OTHER]), "several cameras"),
        ("".join(f"{name},{value}\n" for name, value in [*FLAT.items(), *OTHER.items()]), "several cameras"),
        (json.dumps({"K_rgb": K, "depth_K": [385, *K[1:4], 385, *K[5:]]}), "several cameras"),
        (json.dumps({"K1": K, "K2": [385, *K[1:4], 385, *K[5:]]}), "several cameras"),
        (json.dumps(FLAT | {"fx": 516}), "fx is 516 and its fy is 616"),
        ("900 0 640\n0 900 360\n0 0 1", "states no size"),
        (json.dumps(INFO | {"K": [0] * 9}), "all zeros"),
        (json.dumps(FLAT | {"fx": "1,386.5"}), "for its fx"),
        (WITH_LENS["ros calibration"].replace("]", "", 1), "not valid YAML"),
        (json.dumps(FLAT | {"k1": "(0.2)"}), "for its k1"),
        (by_opencv(".xml"), "XML"),
        (
            "a0: &a0 {fx: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, {{b: *a{n}}}]\n" for n in range(40)),
            "too large",
        ),
    ],
    ids=range(15),
)
def test_doubtful_files_are_refused_with_the_cause(text, cause):
    with pytest.raises(ScanError, match=cause) as refusal:
        read_camera(text.encode(), (640, 480))
    assert refusal.value.code == "camera"


def test_a_squeezed_frame_has_no_square_pixels():
    squeezed = PINHOLE.resized(256, 256)
    fields = {name: getattr(squeezed, name) for name in FLAT}
    assert read_camera(json.dumps(fields).encode()) == squeezed


@pytest.mark.parametrize("kind", WITH_LENS | WITHOUT)
def test_damage_gives_a_refusal_and_nothing_else(kind):
    content, rng = (WITH_LENS | WITHOUT)[kind].encode(), random.Random(kind)
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 15))):
        try:
            assert read_camera(mutate(content, rng), (640, 480)).width == 640
        except ScanError as error:
            assert error.code == "camera"


@pytest.mark.parametrize(
    "name", ["a/0.yaml", "a/camera_info.yaml", "calibration.json", "a/camera_matrix.txt"]
)
def test_other_programs_files_are_found_and_are_no_scans(name, tmp_path):
    (tmp_path / "a").mkdir()
    (frame := tmp_path / "a/0.png").write_bytes(image(np.ones((4, 4), np.uint16), "PNG"))
    (tmp_path / "a/metadata.json").write_text('{"note": "no camera"}')
    (tmp_path / name).write_text(ROWS)
    assert Upload.from_path(frame).camera == ROWS.encode()
    assert find_scans(tmp_path)[0] == [frame]


def test_a_faulty_file_is_not_passed_over_for_another(tmp_path):
    (tmp_path / "0.png").touch()
    (tmp_path / "0.json").write_bytes(faulty := json.dumps(FLAT).encode()[:-1])
    (tmp_path / "intrinsics.json").write_text(json.dumps(OTHER))
    assert Upload.from_path(tmp_path / "0.png").camera == faulty
