"""Undistorted rays, projected again by OpenCV and librealsense, land on their pixels."""

import base64
import json

import cv2
import numpy as np
import pytest

from facet3d.errors import ScanError
from facet3d.scans import Camera, Lens, Scan, read_camera
from facet3d.scans.camera.unproject import rays_of
from facet3d.scans.writing import camera_bytes

PINHOLE = {"width": 80, "height": 72, "fx": 63.0, "fy": 63.5, "cx": 40.7, "cy": 37.1}
MATRIX = np.array([[63.0, 0, 40.7], [0, 63.5, 37.1], [0, 0, 1]])
PIXELS = np.mgrid[:72, :80][::-1].reshape(2, -1).T
KINECT = [6.084, 4.375, -5.5e-5, 6.5e-5, 0.236, 6.409, 6.418, 1.220]


def points_through(camera):
    return Scan.from_depth(np.full((72, 80), 500, np.uint16), camera).points.astype(float)


def file_with(**fields):
    return json.dumps(PINHOLE | fields).encode()


@pytest.mark.parametrize(
    "coefficients",
    [
        [-0.12, 0.05, 0, 0],
        [0.1, -0.05, 0.004, -0.007, 0.02],
        KINECT,
        [*KINECT, 0.003, -0.001, 0.002, 0.001, 0, 0],
    ],
)
def test_brown_conrady_against_opencv(coefficients):
    points = points_through(file_with(distortion_coefficients=coefficients))
    seen, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), MATRIX, np.array(coefficients))
    np.testing.assert_allclose(seen[:, 0], PIXELS, atol=1e-3)
    assert (points[:, 2] == 500).all()


@pytest.mark.parametrize("coefficients", [[0.0, 0, 0, 0], [-0.01, 0.04, -0.03, 0.006]])
def test_a_fisheye_against_opencv(coefficients):
    points = points_through(file_with(distortion_model="equidistant", D=coefficients))
    seen, _ = cv2.fisheye.projectPoints(
        points[None], np.zeros(3), np.zeros(3), MATRIX, np.array(coefficients)
    )
    np.testing.assert_allclose(seen[0], PIXELS, atol=1e-3)


@pytest.mark.parametrize(
    "model", ["brown_conrady", "modified_brown_conrady", "inverse_brown_conrady", "kannala_brandt4"]
)
def test_realsense_models_against_librealsense(model):
    rs = pytest.importorskip("pyrealsense2")  # It has no wheel for macOS.
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = PINHOLE.values()
    lens.model = getattr(rs.distortion, model)
    lens.coeffs = [0.14, 0.06, 0.005, -0.008, 0 if model == "kannala_brandt4" else 0.01]
    camera = Camera.from_realsense(lens)
    points, pixels = points_through(camera)[::37], PIXELS[::37]
    seen = [rs.rs2_project_point_to_pixel(lens, point) for point in points.tolist()]
    np.testing.assert_allclose(seen, pixels, atol=1e-3)
    if model != "modified_brown_conrady":  # It refuses to deproject that one.
        theirs = [rs.rs2_deproject_pixel_to_point(lens, pixel, 500) for pixel in pixels.tolist()]
        np.testing.assert_allclose(points, theirs, atol=0.1)
    for spelling in str(lens.model), int(lens.model), f"RS2_DISTORTION_{model.upper()}":
        assert read_camera(file_with(model=spelling, coeffs=lens.coeffs)).lens == camera.lens


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("table", ["lensDistortionLookupTable", "inverseLensDistortionLookupTable"])
def test_apples_tables_for_a_larger_picture(table, packed):
    """The first table takes a straight picture's point to the frame, and the second takes it back."""
    centre, magnify = np.array([410.0, 350]), lambda radius: 0.03 * (radius / np.hypot(410, 370)) ** 2
    values = magnify(np.linspace(0, np.hypot(410, 370), 42)).astype("<f4")
    calibration = {
        "intrinsicMatrix": [[900, 0, 0], [0, 900, 0], [399.5, 359.5, 1]],
        "intrinsicMatrixReferenceDimensions": {"height": 720, "width": 800},
        "lensDistortionCenter": {"y": 350, "x": 410},
        table: base64.b64encode(values).decode() if packed else values.tolist(),
    }
    points = points_through(json.dumps({"cameraCalibrationData": calibration}).encode())
    straight, frame = points[:, :2] / 500 * 900 + [399.5, 359.5] - centre, PIXELS * 10 + 4.5 - centre
    source, target = (frame, straight) if table.startswith("inverse") else (straight, frame)
    np.testing.assert_allclose(source * (1 + magnify(np.hypot(*source.T)))[:, None], target, atol=0.05)


def test_pixels_beyond_a_lenss_fold_are_holes():
    points = points_through(file_with(k1=-0.3))
    # r (1 - 0.3 r^2) is at most 0.7027.
    assert len(points) == np.count_nonzero(np.hypot(*((PIXELS - MATRIX[:2, 2]) / [63, 63.5]).T) < 0.7027)
    assert np.hypot(*points[:, :2].T).max() < 500 / np.sqrt(0.9)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"distortion_model": "double_sphere", "D": [0, 0, 0, 0]}, "'double_sphere' is not known"),
        ({"model": "distortion.ftheta", "coeffs": [0.9, 0, 0, 0, 0]}, "is not known"),
        ({"model": "mine", "coeffs": [0] * 5}, "'mine' is not known"),
        ({"lens": "omni"}, "'omni' is not known"),
        ({"d0": 0.1, "d1": 0.2}, "form that is not known"),
        ({"model": "mine", "k1": 0.1}, "'mine' is not known"),
        ({"camera_model": "omni", "distortion_model": "radtan"}, "'omni' is not known"),
        ({"distortion": {"type": "division", "params": [0.1, 0]}}, "'division' is not known"),
        ({"distortion": {"lambda": 0.1}}, "form that is not known"),
        ({"spline_distortion": [0.1, 0.2]}, "form that is not known"),
        ({"D": [*KINECT, 0, 0, 0, 0, 0.01, 0]}, "takes 12 numbers"),
        ({"distortion_model": "none", "D": KINECT}, "takes 0 numbers"),
        ({"D": [0.1, 0.2, 0.3]}, "3 distortion coefficients"),
        ({"D": [0.1, "n/a", 0, 0]}, "not numbers"),
        ({"D": [-50, 0, 0, 0]}, "no ray for most pixels"),
    ],
)
def test_a_lens_is_never_ignored(fields, cause):
    with pytest.raises(ScanError, match=cause) as refusal:
        points_through(file_with(**fields))
    assert refusal.value.code == "camera"


@pytest.mark.parametrize(
    "lens", [None, Lens("plumb_bob", KINECT), Lens("fisheye"), Lens("lookup_table", (0, 0, 1, 0, 0.1, 0.2))]
)
def test_a_written_camera_comes_back(lens):
    camera = Camera(80, 72, 63, 91, 40, 30, 4000, lens)
    assert read_camera(camera_bytes(camera)) == camera


def test_rays_are_computed_once_for_a_camera():
    first, second = (read_camera(file_with(D=KINECT, note=note)) for note in "ab")
    assert rays_of(first)[0] is rays_of(second)[0]
