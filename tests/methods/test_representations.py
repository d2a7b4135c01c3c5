from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, spatial

from facet3d.errors import UsageError
from facet3d.registration import grid, reference_face
from facet3d.representations import DistanceVolume, depth_image, distance_volume, ordered_cloud
from facet3d.representations.volume import MAX_VOXELS, distance_transform


def scipy_distances(occupied, size):
    empty = np.ones((size,) * 3, bool)
    empty[tuple(occupied)] = False
    return ndimage.distance_transform_edt(empty)


def fine_surface(depth):
    rows, columns = np.mgrid[0 : grid.ROWS - 1 : 0.2, 0 : grid.COLUMNS - 1 : 0.2].reshape(2, -1)
    z = ndimage.map_coordinates(depth, [rows, columns], order=1)
    return np.column_stack([grid.LEFT + grid.PITCH * columns, grid.TOP - grid.PITCH * rows, z])


def test_depth_image_is_centred_on_the_nose(face_of):
    face = face_of(0)
    np.testing.assert_array_equal(depth_image(face), face.depth[8:, 6:66])
    # The whole face is aligned, so one person's nose lies as high or low as it does on them.
    nose = np.unravel_index(depth_image(replace(face, depth=reference_face().depth)).argmax(), (80, 60))
    np.testing.assert_allclose(nose, (39.5, 29.5), atol=4)


def test_the_cloud_runs_row_by_row(face_of):
    x, y, _ = ordered_cloud(replace(face_of(0), depth=reference_face().depth)).T
    np.testing.assert_array_equal(np.lexsort((x, -y)), np.arange(len(x)))


@pytest.mark.parametrize("person", [0, 1, 2])
def test_cloud_points_are_the_closest_points_to_the_reference(face_of, person):
    face = face_of(person)
    reference = ordered_cloud(replace(face, depth=reference_face().depth))
    surface = spatial.KDTree(fine_surface(face.depth))
    closest = surface.data[surface.query(reference)[1]]
    cloud = ordered_cloud(face)
    assert np.median(surface.query(cloud)[0]) < 0.25
    assert np.median(np.linalg.norm(cloud - closest, axis=1)) < 0.7


def test_one_persons_clouds_correspond_across_sensors(face_of):
    def gap(other):
        return np.median(np.linalg.norm(ordered_cloud(face_of(0)) - ordered_cloud(other), axis=1))

    assert gap(face_of(0, 1, "stripes")) < min(1, gap(face_of(1)))


@pytest.mark.parametrize(("size", "points"), [(2, 1), (7, 3), (20, 400), (33, 10), (64, 2000)])
def test_distance_transform_agrees_with_scipy(size, points):
    occupied = np.random.default_rng(size).integers(size, size=(3, points))
    np.testing.assert_allclose(distance_transform(occupied, size), scipy_distances(occupied, size), rtol=1e-6)


def test_the_largest_volume_does_not_overflow():
    corners = np.array([[0, 0, 0], [0, MAX_VOXELS - 1, 0]]).T
    np.testing.assert_allclose(
        distance_transform(corners, MAX_VOXELS), scipy_distances(corners, MAX_VOXELS), rtol=1e-6
    )
    with pytest.raises(UsageError, match="voxels"):
        DistanceVolume(MAX_VOXELS + 1)


def test_the_volume_is_centred_on_the_face_and_zero_on_it(face_of):
    occupied = distance_volume.occupied(face_of(0))
    np.testing.assert_allclose(occupied.mean(axis=1), 31.5, atol=0.3)
    np.testing.assert_allclose(distance_volume(face_of(0)), scipy_distances(occupied, 64), rtol=1e-6)
