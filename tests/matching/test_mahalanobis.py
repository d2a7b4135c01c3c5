"""The matcher against SciPy and scikit-learn. Rows of numbers stand in for faces."""

import numpy as np
import pytest
from scipy import spatial, stats
from sklearn.covariance import shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest

from facet3d.matching import Method, Roster, ranking_scores
from facet3d.matching.paper.covariance import most_separating
from facet3d.projections import DCT, Blocks

PEOPLE = np.repeat(np.arange(30), 5)


def samples(width, seed=0):
    rng = np.random.default_rng(seed)
    centres, mixing = rng.normal(size=(30, width)), rng.normal(size=(width, width))
    return [centres[PEOPLE] + rng.normal(size=(len(PEOPLE), width)) @ mixing for _ in range(2)]


def distances(train, probes, shrinkage):
    means = np.array([train[person == PEOPLE].mean(axis=0) for person in range(30)])
    pooled = np.mean([np.cov(train[person == PEOPLE].T) for person in range(30)], axis=0)
    inverse = np.linalg.inv(shrunk_covariance(pooled, shrinkage))
    return spatial.distance.cdist(probes, means, "mahalanobis", VI=inverse)


def enrolled(method, train, probes):
    matcher = method.fit(train, PEOPLE)
    return matcher, matcher.encode(probes), Roster(matcher, matcher.encode(train), PEOPLE).templates


@pytest.mark.parametrize(("width", "shrinkage"), [(10, 0), (10, 0.3), (150, 0.1)])
def test_it_is_mahalanobis_distance_and_decides_as_lda(width, shrinkage):
    train, probes = samples(width)
    matcher, templates, people = enrolled(Method("raw", np.asarray, shrinkage=shrinkage), train, probes)
    raw = matcher.compare(templates, people)
    np.testing.assert_allclose(np.exp(-raw), distances(train, probes, shrinkage), rtol=1e-5)
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(train, PEOPLE)
    np.testing.assert_array_equal(raw.argmax(axis=1), lda.predict(probes))


@pytest.mark.parametrize("fusion", ["ranks", "scores"])
def test_block_fusion_sums_ranks_or_distances(fusion):
    train, probes = (rows.reshape(-1, 2, 6) for rows in samples(12))
    method = Method("blocks", np.asarray, Blocks(DCT(2), 2), fusion=fusion, shrinkage=0)
    matcher, templates, people = enrolled(method, train, probes)
    blocks = np.array(
        [distances(*(side[..., i : i + 2].reshape(-1, 4) for side in (train, probes)), 0) for i in (0, 2, 4)]
    )
    summed = -np.log(blocks.sum(axis=0))
    np.testing.assert_allclose(matcher.compare(templates, people), summed, atol=1e-5)
    expected = -stats.rankdata(blocks, axis=2).sum(axis=0) if fusion == "ranks" else summed
    np.testing.assert_allclose(ranking_scores(matcher, templates, people), expected, atol=1e-5)


def test_the_most_separating_features_have_the_highest_f_statistic():
    train, _ = samples(40)
    expected = SelectKBest(k=12).fit(train, PEOPLE).get_support(indices=True)
    np.testing.assert_array_equal(most_separating(train, PEOPLE, 12), expected)


def test_fusing_methods_that_see_different_things_beats_each():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(30, 16))[PEOPLE]
    train, probes = (centres + rng.normal(0, 0.8, centres.shape) for _ in range(2))
    halves = [Method("left", lambda row: row[:8]), Method("right", lambda row: 1000 * row[8:])]

    def errors(method):
        matcher, templates, people = enrolled(method, train, probes)
        return np.sum(matcher.compare(templates, people).argmax(axis=1) != PEOPLE)

    assert errors(Method("both", parts=halves)) < min(map(errors, halves)) / 2
