from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from facet3d.errors import TooFewScansError, UsageError
from facet3d.matching import METHOD_NAMES, FaceSet, Method, Model, Roster, as_method, ranking_scores
from facet3d.projections import DCT
from facet3d.representations import depth_image

PAPER_FEATURES = {
    "cloud-dft": 799,
    "cloud-ica": 50,
    "cloud-nmf": 50,
    "depth-dft": 127,
    "depth-dct": 121,
    "block-dft": 84,
    "block-dct": 108,
    "block-dft-ranks": 180,
    "block-dct-ranks": 432,
    "depth-ica": 50,
    "depth-nmf": 50,
    "voxel-dft": 127,
}
OTHER_FEATURES = {
    "block-dft-scores": 180,
    "block-dct-scores:k=2,block=10": 192,
    "block-dct-ranks:best=10": 120,
    "depth-dct:k=16,best=60": 60,
    "voxel-dft:voxels=48,k=3,shrinkage=0.1": 53,
    "cloud-ica:k=30+depth-dct": 151,
    "block-dct:resolution=30": 108,
    "fisherfaces:resolution=15": 50,
}


def fit(crowd, method):
    train = crowd.sessions < 3
    return as_method(method).fit(crowd.faces.take(train), crowd.names[train])


def rank_one(crowd, matcher):
    train, templates = crowd.sessions < 3, matcher.encode(crowd.faces)
    roster = Roster(matcher, templates[train], crowd.names[train])
    best = ranking_scores(matcher, templates[~train], roster.templates).argmax(axis=1)
    return np.mean(np.array(roster.names)[best] == crowd.names[~train])


@pytest.mark.parametrize(("name", "features"), (PAPER_FEATURES | OTHER_FEATURES).items())
def test_each_method_has_its_size_and_recognises_people(crowd, name, features):
    matcher = fit(crowd, name)
    assert matcher.features == features
    assert matcher.encode([]).shape == (0, matcher.width)
    assert rank_one(crowd, matcher) > 0.9


@pytest.mark.parametrize("name", PAPER_FEATURES)
def test_a_template_and_its_scores_do_not_depend_on_the_batch(crowd, name):
    matcher = fit(crowd, name)
    together = matcher.encode(crowd.faces)[:6]
    alone = np.vstack([matcher.encode([face]) for face in crowd.faces[:6]])
    np.testing.assert_allclose(alone, together, rtol=2e-7, atol=1e-9)
    np.testing.assert_allclose(
        matcher.compare(alone[:1], together), matcher.compare(together, together)[:1], rtol=1e-6
    )


@pytest.mark.parametrize("name", ["cloud-nmf", "depth-dct:k=16,best=60"])
def test_faces_that_share_the_set_are_not_learned_from(crowd, name):
    train = crowd.sessions < 3
    apart = as_method(name).fit(list(crowd.faces.take(train)), crowd.names[train])
    np.testing.assert_array_equal(apart.encode(crowd.faces), fit(crowd, name).encode(crowd.faces))


def test_ica_decides_as_pca_does(crowd):
    ica = fit(crowd, "depth-ica:k=20,shrinkage=0")
    pca = fit(crowd, Method("pca", depth_image, PCA(20, svd_solver="full"), shrinkage=0))
    ours, theirs = (
        matcher.compare(*np.array_split(matcher.encode(crowd.faces), 2)) for matcher in (ica, pca)
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize(
    "method",
    [
        Method("coarse", lambda face: face.depth[10:70:6, 12:60:6]),
        Method("fisher", depth_image, make_pipeline(DCT(8), LinearDiscriminantAnalysis(n_components=30))),
        Method("slopes", lambda face: np.gradient(depth_image(face)), PCA(40, random_state=0)),
    ],
    ids=lambda method: method.name,
)
def test_a_users_own_method_works(crowd, method):
    assert rank_one(crowd, fit(crowd, method)) > 0.9
    assert not hasattr(method.projection, "n_features_in_")


@pytest.mark.parametrize(
    ("representation", "cause"),
    [
        (lambda face: face.points, "one shape"),
        (lambda face: np.where(face.observed, face.depth, np.nan), "NaN"),
        (lambda face: face.depth, "6,336 features"),
    ],
)
def test_an_unusable_representation_is_explained(crowd, representation, cause):
    with pytest.raises(UsageError, match=cause):
        fit(crowd, Method("mine", representation))


def test_a_representation_is_computed_once_across_subsets_and_threads(crowd):
    seen = []

    def counting(face):
        seen.append(face)
        return depth_image(face)

    faces = FaceSet(crowd.faces[:9])
    with ThreadPoolExecutor(3) as threads:
        parts = list(threads.map(lambda start: faces[start::3].represented(counting), range(3)))
    assert len(seen) == 9
    np.testing.assert_array_equal(parts[1][2], depth_image(faces[7]))


def test_default_is_left_as_shipped_unless_asked_to_adapt(crowd):
    assert fit(crowd, "default") is Model.default().matcher
    fused = fit(crowd, "default+depth-dct")
    assert fused.parts[0] is Model.default().matcher
    assert rank_one(crowd, fused) > 0.9


def test_too_few_scans_say_what_to_add(crowd):
    first = crowd.sessions == 0
    with pytest.raises(TooFewScansError, match="Add a second scan"):
        as_method("depth-dct").fit(crowd.faces.take(first), crowd.names[first])
    with pytest.raises(TooFewScansError, match="Add 31 more"):
        as_method("cloud-ica").fit(crowd.faces[:20], crowd.names[:20])
    with pytest.raises(TooFewScansError, match="other sessions"):
        as_method("depth-dct").fit([*crowd.faces.take(first)] * 2, [*crowd.names[first]] * 2)


@pytest.mark.parametrize("typed", ["Depth-DCT : K = 8", "depth_dct:k=8", " depth-dct:k=8 "])
def test_names_are_read_as_people_type_them(typed):
    method = as_method(typed)
    assert (method.name, method.projection) == ("depth-dct:k=8", DCT(8))


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("cloud-pca", "Did you mean cloud-ica"),
        ("depth-dct+", METHOD_NAMES[-1]),
        ("depth-dct:block=10", "It takes k, best, shrinkage"),
        ("depth-dct:k=2.5", "whole number"),
        ("depth-dct:k=0", "1 or more"),
        ("block-dft-ranks:k=-4", "1 or more"),
        ("depth-dct:k=4,k=5", "twice"),
        ("depth-dct:shrinkage=nan", "0 to 1"),
        ("default:k=4", "no sizes"),
        (DCT(), "facet3d.Method"),
    ],
)
def test_a_wrong_name_gets_advice(typed, advice):
    with pytest.raises(UsageError, match=advice):
        as_method(typed)
