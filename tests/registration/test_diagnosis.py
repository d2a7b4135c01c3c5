"""A refusal names its real cause, and many faces together show a wrong scale."""

import functools
import re
from dataclasses import replace

import numpy as np
import pytest

from facet3d.errors import DepthUnitWarning, ScanError
from facet3d.facemodel import simulate_scan
from facet3d.registration import Face, odd_proportions, register
from facet3d.scans import Scan


@functools.cache
def frame():
    return simulate_scan(1, 0, sensor="depthcam", seed=1)


def counts(per_mm):
    return np.rint(frame().depth * per_mm).astype(np.uint16)


def refusal(source, **options):
    with pytest.raises(ScanError) as caught:
        register(source, **options)
    assert "--" not in caught.value.reason
    return caught.value


def test_the_only_unit_that_gives_a_face_is_used_and_told():
    with pytest.warns(DepthUnitWarning, match="0.1 mm"):
        face = register(counts(10), camera=frame().camera)
    stated = register(counts(10), camera=frame().camera, depth_scale=10_000)
    np.testing.assert_allclose(face.depth, stated.depth, atol=0.05)
    assert (Face.from_bytes(face.to_bytes()).inferred_depth_scale, stated.note) == (10_000, None)


@pytest.mark.parametrize(
    ("per_mm", "choices"), [(5, ["5000", "4000"]), (4, ["5000", "4000"]), (8, ["10000", "8000"])]
)
def test_units_that_could_both_be_right_are_named(per_mm, choices):
    error = refusal(counts(per_mm), camera=frame().camera)
    assert (error.code, re.findall(r"\d+000", error.reason)) == ("camera", choices)


@pytest.mark.parametrize(("per_mm", "stated"), [(10, 1000), (1, 10_000)])
def test_a_stated_unit_is_never_overruled(per_mm, stated):
    error = refusal(counts(per_mm), camera=replace(frame().camera, depth_scale=stated))
    assert f"`depth_scale` to the camera's value: {per_mm * 1000}" in error.reason


@pytest.mark.parametrize("error", [0.5, 385 / 615, 2])
def test_another_streams_camera_is_named(error):
    true = frame().camera
    refused = refusal(counts(1), camera=replace(true, fx=true.fx * error, fy=true.fy * error))
    assert refused.code == "camera"
    assert float(re.search(r"focal length near (\d+)", refused.reason)[1]) == pytest.approx(true.fx, rel=0.12)


@pytest.mark.parametrize("numerator", [1000, 420, 30_000])  # With 420, it is a hollow mask of life size.
def test_disparity_is_named(numerator):
    with np.errstate(divide="ignore"):
        error = refusal(numerator / frame().depth, camera=frame().camera)
    assert (error.code, "disparity" in error.reason) == ("not_depth", True)


@pytest.mark.parametrize("size", [0.0037, 1 / 25.4, 1.6, 300])
def test_the_scale_that_is_given_makes_it_life_size(size):
    points = simulate_scan(1, 0, sensor="laser", seed=1).scan.points * size
    scale = float(re.search(r"`scale` to ([\d.]+)", refusal(points).reason)[1])
    assert scale * size == pytest.approx(1, abs=0.1)
    assert register(points, scale=scale).quality > 0.8


def test_a_frame_without_a_face_blames_nothing_else():
    chest = counts(1) * (np.arange(480) > 340)[:, None]
    assert refusal(Scan.from_depth(chest, frame().camera)).reason.startswith("no face was found")


@pytest.mark.parametrize(
    ("stretch", "cause"),
    [
        ([1.15, 1.15, 1], "focal length is too short"),
        ([0.85, 0.85, 1], "too long"),
        (0.8, "unit"),
        (1.2, "unit"),
    ],
)
def test_a_groups_proportions_give_the_likely_cause(stretch, cause, face_of):
    faces = [
        register(face_of(person, sensor="stripes").points * stretch, min_quality=0) for person in range(14)
    ]
    assert cause in odd_proportions(faces)
    assert odd_proportions(faces[:9]) is None


def test_ordinary_people_pass(face_of):
    assert odd_proportions(face_of(person, sensor="stripes") for person in range(14)) is None
