"""The baselines against scikit-learn, SciPy and known geometry."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from facet3d.errors import UsageError
from facet3d.matching import as_method
from facet3d.projections import Eigenfaces, Fisherfaces
from facet3d.registration import grid, realign
from facet3d.representations import DepthImage, SurfaceNormals, depth_image


@pytest.fixture
def samples():
    random, people = np.random.default_rng(0), np.repeat(np.arange(8), 6)
    return random.normal(size=(8, 6, 5))[people] + random.normal(size=(48, 6, 5)), people


def test_eigenfaces_are_pca(samples):
    images, _ = samples
    theirs = PCA(7).fit_transform(images.reshape(48, -1))
    assert pdist(Eigenfaces(7).fit_transform(images)) == pytest.approx(pdist(theirs))
    assert Eigenfaces(50).fit_transform(images[:10]).shape == (10, 9)


def test_fisherfaces_are_pca_and_then_lda(samples):
    images, people = samples
    theirs = make_pipeline(PCA(20), LinearDiscriminantAnalysis()).fit_transform(
        images.reshape(48, -1), people
    )
    ours = Fisherfaces().fit_transform(images, people)
    assert ours.shape == (48, 7) and pdist(ours) == pytest.approx(pdist(theirs))


@pytest.mark.parametrize("resolution", [60, 45, 30, 3])
def test_a_coarser_pixel_is_the_mean_of_its_area(face_of, resolution):
    rows = resolution * 4 // 3
    fine = depth_image(face_of(0)).astype(float).repeat(rows, axis=0).reshape(rows, 80, 60).mean(axis=1)
    expected = fine.repeat(resolution, axis=1).reshape(rows, resolution, 60).mean(axis=2)
    assert DepthImage(resolution)(face_of(0)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "name", ["depth-dct:resolution=61", "normals:resolution=10", "cloud-ica:resolution=30"]
)
def test_a_resolution_that_cannot_be_is_refused(name):
    with pytest.raises(UsageError, match="resolution"):
        as_method(name)


def test_the_normals_of_a_sphere_point_away_from_its_centre(face_of):
    z = np.sqrt(200**2 - grid.X**2 - grid.Y**2)
    expected = np.array([DepthImage(30).reduced(axis) for axis in (grid.X, grid.Y, z)]) / 200
    normals = SurfaceNormals(30)(replace(face_of(0), depth=z))
    assert normals[:, 1:-1, 1:-1] == pytest.approx(expected[:, 1:-1, 1:-1], abs=1e-3)


def icp_distances(probes, people):
    matcher = as_method("icp").fit(people[:1], [0])
    return -matcher.compare(matcher.encode(probes), matcher.encode(people))


def test_icp_undoes_a_rigid_motion(face_of):
    face = face_of(0)
    points = Rotation.from_rotvec([3, -4, 2], degrees=True).apply(face.points) + np.array([2, -1, 2])
    moved = realign(points, stay=True)
    assert np.abs(moved.depth - face.depth)[face.observed & moved.observed].mean() > 2
    assert icp_distances([face, moved], [face])[:, 0] == pytest.approx([0, 0], abs=0.2)


def test_icp_distance_is_that_of_an_icp_with_a_tree(face_of):
    size = SurfaceNormals(30)

    def seen(face):
        points = np.stack([size.reduced(axis) for axis in (grid.X, grid.Y, face.depth)], axis=-1)
        return points, np.moveaxis(size(face), 0, -1), size.reduced(face.observed.astype(float)) >= 0.7

    def by_tree(probe, person):
        (points, _, ours), (targets, normals, theirs) = seen(probe), seen(person)
        points, tree = points[ours].astype(float), KDTree(targets.reshape(-1, 3))
        for _ in range(15):
            nearest = np.unravel_index(tree.query(points)[1], theirs.shape)
            errors = np.vecdot(targets[nearest] - points, normals[nearest])
            near = theirs[nearest] & (np.abs(errors) < 4)
            system = np.hstack([np.cross(points, normals[nearest]), normals[nearest]])
            step = np.linalg.lstsq(system[near], errors[near])[0]
            points = Rotation.from_rotvec(step[:3]).apply(points) + step[3:]
        return np.abs(errors[theirs[nearest]]).clip(max=4).mean()

    probe, people = face_of(0), [face_of(0, 1), face_of(1), face_of(2)]
    expected = [by_tree(probe, person) for person in people]
    assert icp_distances([probe], people)[0] == pytest.approx(expected, rel=0.1)
    assert np.argmin(expected) == 0
