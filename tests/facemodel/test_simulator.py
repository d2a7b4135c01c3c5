import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import facet3d
from facet3d.errors import UsageError
from facet3d.facemodel import EXPRESSIONS, SENSORS, depth_camera, simulate, simulate_scan
from facet3d.facemodel.expressions import draw_expression
from facet3d.facemodel.fields import facial_field, field, image_field
from facet3d.facemodel.model import _catmull_clark, head_model
from facet3d.facemodel.props import Surface
from facet3d.facemodel.sensors import capture
from facet3d.tensorfile import DATA


def test_shipped_data_stays_under_ten_megabytes():
    assert sum(path.stat().st_size for path in DATA.iterdir()) < 10_000_000


def test_the_mean_head_is_life_size_symmetric_and_in_face_axes():
    model = head_model()
    left, right = model.mean[model.eyeballs].mean(axis=1)
    assert np.linalg.norm(left - right) == pytest.approx(62, abs=0.5)
    assert left[1] > 30
    assert np.linalg.norm(model.mean[model.mean[:, 2].argmax()]) < 5
    assert KDTree(model.mean).query(model.mean * [-1, 1, 1])[0].mean() < 0.5


def test_subdividing_a_cube_gives_the_textbook_points():
    corners = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    subdivision, finer = _catmull_clark(quads)
    expected = [[5 / 9] * 3] * 8 + [[0, 0.75, 0.75]] * 12 + [[0, 0, 1]] * 6
    assert np.sort(np.abs(subdivision @ corners)) == pytest.approx(np.array(expected), abs=1e-6)
    assert finer.shape == (24, 4)


def test_random_fields_have_unit_variance_and_facial_ones_are_symmetric():
    rng = np.random.default_rng(0)
    points = rng.uniform(-500, 500, (500, 3))
    assert field(rng, points, 30, 100).std() == pytest.approx(1, abs=0.05)
    assert image_field(rng, (300, 300), (10, 10)).std() == pytest.approx(1, abs=0.1)
    here, opposite = np.split(facial_field(rng, np.vstack([points, points * [-1, 1, 1]]), 30, 0), 2)
    assert here == pytest.approx(opposite * [-1, 1, 1], abs=1e-3)


@pytest.mark.parametrize("name", list(EXPRESSIONS)[1:])
def test_an_expression_moves_the_face_more_than_rest_does(name):
    def movement(name):
        return np.mean(
            [
                np.abs(draw_expression(np.random.default_rng(seed), head_model(), name)).mean()
                for seed in range(5)
            ]
        )

    assert movement(name) > 2 * movement("neutral")


@pytest.mark.parametrize("distance", [500, 1000])
def test_a_depth_cameras_noise_grows_with_the_square_of_the_distance(distance):
    board = np.array([[x, y, distance] for x in (-900, 900) for y in (-900, 900)], np.float32)
    sensor = replace(depth_camera(distance), spikes=0, step=0, wall=False)
    depth = capture(
        np.random.default_rng(0), sensor, [Surface(board, np.int32([[0, 1, 2], [1, 3, 2]]), np.zeros(4))]
    )
    assert depth[depth > 0].mean() == pytest.approx(distance, abs=0.2)
    assert depth[depth > 0].std() == pytest.approx(np.hypot(0.8, 0.7) * (distance / 650) ** 2, rel=0.1)


def test_the_seed_decides_the_scan():
    assert np.array_equal(simulate_scan(3, 2, seed=5).depth, simulate_scan(3, 2, seed=5).depth)
    assert not np.array_equal(simulate_scan(3, 2, seed=5).depth, simulate_scan(3, 2, seed=6).depth)


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_dataset_reads_back_with_its_truth_on_its_surfaces(sensor, tmp_path):
    manifest = simulate(tmp_path, people=2, sessions=2, sensor=sensor, seed=1)
    assert (
        facet3d.load_dataset(tmp_path).people == facet3d.load_dataset(manifest).people == ["p0000", "p0001"]
    )
    for row in csv.DictReader(manifest.read_text().splitlines()):
        nose_tip = [float(row[f"nose_{axis}"]) for axis in "xyz"]
        assert np.linalg.norm(facet3d.read_scan(tmp_path / row["path"]).points - nose_tip, axis=1).min() < 6


def test_nothing_is_overwritten_and_wrong_names_list_the_right_ones(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(UsageError, match="not an empty folder"):
        simulate(tmp_path)
    with pytest.raises(UsageError, match="stripes, laser, depthcam"):
        simulate_scan(0, 0, sensor="lidar")
    with pytest.raises(UsageError, match="neutral, smile"):
        simulate_scan(0, 0, expression="wink")
