"""Each kernel against NumPy, SciPy or a plain statement of what it computes."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.transform import Rotation

from facet3d.errors import ScanError
from facet3d.raster import rasterise
from facet3d.registration import grid, reference_face, sampling
from facet3d.registration.align import icp
from facet3d.registration.align.resample import blurred, resample
from facet3d.registration.find import peaks
from facet3d.registration.voxels import voxel_means
from facet3d.scans import Scan


def in_order(rows):
    return rows[np.lexsort(rows.round(2).T)]


def test_voxel_means_equal_a_sort_and_average():
    points = np.random.default_rng(0).normal(0, 20, (5000, 3)).astype(np.float32)
    _, cube, counts = np.unique(np.floor(points / 8), axis=0, return_inverse=True, return_counts=True)
    expected = np.stack([np.bincount(cube, axis) / counts for axis in points.T] + [counts], -1)
    assert in_order(np.column_stack(voxel_means(points, 8.0))) == pytest.approx(in_order(expected), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_flattest_direction_is_the_covariances_weakest(seed):
    rng = np.random.default_rng(seed)
    points = Rotation.random(rng=rng).apply(rng.normal(0, [20, 12, 3], (200, 3))).astype(np.float32)
    *normal, thickness = peaks.flattest_direction(peaks.moments_of(points + 1000, np.empty(peaks.MOMENTS)))
    variances, axes = np.linalg.eigh(np.cov(points.T, bias=True))
    assert abs(axes[:, 0] @ normal) == pytest.approx(1, abs=1e-4)
    assert thickness == pytest.approx(np.sqrt(variances[0]), rel=1e-3)


def test_a_bump_on_a_wall_is_the_highest_peak_and_the_wall_is_dropped():
    x, y = np.meshgrid(*[np.arange(-300, 300, 7.0)] * 2)
    wall = np.stack([x, y, 30 * np.exp(-((x - 50) ** 2 + y**2) / 25**2)], -1).reshape(-1, 3)
    found, curved = peaks.find_peaks(wall.astype(np.float32), 3.0, 10, np.full(3, np.nan))
    assert found[0] == pytest.approx([50, 0, 30, 0, 0, 1], abs=6)
    assert found[0, 5] > 0.9
    assert np.abs(curved[:, :2] - [50, 0]).max() < 100


def test_the_lattice_finds_about_the_plane_that_a_tree_does():
    reference, rng = reference_face(), np.random.default_rng(0)
    middle = reference.planes[np.hypot(*reference.planes[:, :2].T) < 50]
    points = middle[::7, :3] + rng.normal(0, 1, middle[::7, :3].shape)
    rigid = np.zeros(0, np.float32)
    planes, heights = icp.paired(points.astype(np.float32), reference, rigid)
    nearest = KDTree(reference.planes[:, :3]).query(points)[0]
    assert min(planes) >= 0
    assert np.percentile(np.linalg.norm(reference.planes[planes, :3] - points, axis=1) - nearest, 95) < 2
    on, normals = reference.planes[planes, :3], reference.planes[planes, 3:6]
    assert heights == pytest.approx(np.vecdot(points - on, normals), abs=1e-4)
    outside = np.array([[0, 0, 500], [0, -500, 0], [1e30, 0, 0], [np.nan, 0, 0]], np.float32)
    assert (icp.paired(outside, reference, rigid)[0] == -1).all()


@pytest.mark.parametrize("modes", [0, 10, 26])
def test_icp_recovers_a_known_pose_and_shape_despite_outliers(modes):
    reference, rng = reference_face(), np.random.default_rng(modes)
    shape = rng.normal(0, 0.5, modes)
    face = reference.planes[:, :3] + reference.planes[:, 3:6] * (reference.modes[:, :modes] @ shape)[:, None]
    face[::10] += rng.normal(0, 8, face[::10].shape)
    turn, shift = Rotation.from_euler("xyz", [7, -8, 6], degrees=True), np.array([4, -3, 5])
    scan = turn.inv().apply(face - shift).astype(np.float32)

    pose, fitted = np.eye(3, 4), np.zeros(modes, np.float32)
    icp.align(scan, 30.0, reference, pose, fitted, np.geomspace(5, 0.5, 25))
    assert pose[:, :3] @ pose[:, :3].T == pytest.approx(np.eye(3), abs=1e-9)
    assert np.degrees((Rotation.from_matrix(pose[:, :3]) * turn.inv()).magnitude()) < 0.7
    assert pose[:, 3] == pytest.approx(shift, abs=0.7)
    assert fitted == pytest.approx(shape, abs=0.25)


def test_the_blur_is_scipys():
    image = np.random.default_rng(0).random((9, 7), np.float32)
    expected = ndimage.convolve(image, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")
    assert blurred(image) == pytest.approx(expected, abs=1e-6)


def test_resampling_follows_a_surface_ignores_spikes_and_fills_a_hole():
    def surface(x, y):
        return 3 * np.sin(x / 25) + 0.03 * y

    x, y = np.random.default_rng(0).uniform(-90, 90, (2, 30_000))
    points = np.c_[x, y, surface(x, y)][np.hypot(x - 20, y) > 10].astype(np.float32)
    points[::200, 2] += 8
    found = resample(points, np.ones(len(points), np.float32), np.zeros(grid.X.shape, np.float32))

    error, from_hole = np.abs(found.depth - surface(grid.X, grid.Y)), np.hypot(grid.X - 20, grid.Y)
    assert not found.observed[from_hole < 7].any()
    assert found.observed[grid.CROP & (from_hole > 12)].mean() > 0.999
    assert error[found.observed].max() < 0.3
    assert error[from_hole < 10].max() < 0.8


def test_rasterising_keeps_the_nearer_surface():
    tilted = [[0, 0, 0], [8, 0, 8], [0, 8, 0], [8, 8, 8]]
    level = [[0, 0, 3.5], [8, 0, 3.5], [0, 8, 3.5], [8, 8, 3.5]]
    triangles = np.array([[0, 1, 2], [1, 3, 2], [4, 6, 5], [5, 6, 7]], np.int32)
    depth, seen = rasterise(np.array(tilted + level, np.float32), triangles, 9, 11)
    assert depth[:, :9] == pytest.approx(np.tile(np.maximum(np.arange(9), 3.5), (9, 1)), abs=1e-5)
    assert (seen[:, :4] >= 2).all()
    assert (seen[:, 9:] == -1).all()


def test_thin_and_slanted_triangles_cover_the_pixels_inside_them():
    random, nodes = np.random.default_rng(0), np.indices((40, 60))[::-1].reshape(2, -1).T
    for thinness in np.geomspace(1, 100, 60):
        corners = random.uniform(-30, 90, (3, 3)).astype(np.float32)
        corners[2] = corners[1] + (corners[2] - corners[1]) / thinness
        inside = Delaunay(corners[:, :2]).find_simplex(nodes) >= 0
        seen = rasterise(corners, np.array([[0, 1, 2]], np.int32), 40, 60)[1]
        assert np.array_equal(seen.ravel() >= 0, inside)


@pytest.mark.parametrize(("width", "few", "many"), [(0.01, 2000, 50_000), (150, 20, 1000)])
def test_the_work_of_drawing_a_mesh_is_bounded(width, few, many):
    def heap_of(count):
        corners = np.array([[-80, -90, 0], [80, 90, 0], [80 - width, 90, 0]], float)
        return sampling.around_face(Scan(corners, np.tile([0, 1, 2], (count, 1))), np.eye(3, 4))

    assert np.array_equal(heap_of(few), heap_of(1))
    with pytest.raises(ScanError, match="100 times over") as refused:
        heap_of(many)
    assert refused.value.code == "too_large"


def test_a_mesh_is_sampled_by_area_and_not_by_vertex():
    vertices = np.array([[0, 0, 0], [300, 0, 0], [0, 300, 0], [0, 0, 50], [100, 0, 50], [0, 100, 50]], float)
    points = sampling.spread_over(Scan(vertices, np.array([[0, 1, 2], [3, 4, 5]])), np.zeros(3), 1.0)
    large = points[points[:, 2] == 0]
    assert len(large) / len(points) == pytest.approx(0.9, abs=0.005)
    assert large.mean(axis=0) == pytest.approx([100, 100, 0], abs=1)
