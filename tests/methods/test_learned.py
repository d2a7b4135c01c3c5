import numpy as np
import pytest
from scipy import optimize, spatial
from sklearn import decomposition
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from facet3d.errors import TooFewScansError, UsageError
from facet3d.projections import DCT, DFT, ICA, NMF, Blocks, RadialDFT
from facet3d.projections.nmf import lee_seung_step, nonnegative_least_squares

BUMPS = np.exp(-((np.arange(200) - np.linspace(15, 185, 8)[:, None]) ** 2) / 80)


def bumpy(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 8)) @ BUMPS + rng.normal(-5, 0.02, (count, 200))


def test_ica_unmixes_known_sources():
    rng = np.random.default_rng(0)
    sources = np.column_stack([rng.laplace(size=4000), rng.uniform(size=4000), np.sin(np.arange(4000))])
    mixing = rng.normal(size=(3, 30))
    ica = ICA(3).fit(sources @ mixing)
    for found, truth in [(ica.transform(sources @ mixing).T, sources.T), (ica.components_, mixing)]:
        assert np.abs(np.corrcoef(found, truth)[:3, 3:]).max(axis=0).min() > 0.99


@pytest.mark.parametrize("count", [40, 400])
def test_ica_is_a_rotation_of_whitened_pca(count):
    train, probes = bumpy(count), bumpy(10, seed=1)
    ours = spatial.distance.pdist(ICA(6).fit(train).transform(probes))
    theirs = spatial.distance.pdist(
        decomposition.PCA(6, whiten=True, svd_solver="full").fit(train).transform(probes)
    )
    np.testing.assert_allclose(ours, theirs * np.sqrt(count / (count - 1)), rtol=1e-6)


def test_the_nmf_loss_never_rises():
    rng = np.random.default_rng(0)
    rows, codes, basis = rng.random((30, 40)), rng.random((30, 5)), rng.random((5, 40))
    losses = []
    for _ in range(100):
        losses.append(np.sum((rows - codes @ basis) ** 2))
        codes, basis = lee_seung_step(rows, codes, basis)
    assert (np.diff(losses) <= 0).all()
    assert losses[-1] < losses[0] / 2


def test_nmf_steps_are_scikit_learns():
    rng = np.random.default_rng(0)
    rows, codes, basis = rng.random((30, 40)), rng.random((30, 5)), rng.random((5, 40))
    theirs = decomposition.NMF(5, solver="mu", init="custom", max_iter=1, tol=0)
    their_codes = theirs.fit_transform(rows, W=codes.copy(), H=basis.copy())
    codes, basis = lee_seung_step(rows, codes, basis)
    np.testing.assert_allclose(codes, their_codes)
    np.testing.assert_allclose(basis, theirs.components_)


def test_nmf_finds_known_parts_and_fits_new_samples():
    nmf, probes = NMF(8).fit(bumpy(100)), bumpy(20, seed=1)
    codes = nmf.transform(probes)
    assert codes.min() >= 0
    assert nmf.components_.min() >= 0
    assert np.corrcoef(nmf.components_, BUMPS)[:8, 8:].max(axis=0).min() > 0.97
    assert np.std(codes @ nmf.components_ + nmf.offset_ - probes) < 0.1 * probes.std()


@pytest.mark.parametrize("seed", range(5))
def test_nonnegative_least_squares_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    basis, targets = rng.random((20, 24)), rng.normal(0.3, 1, (50, 24))
    expected = [optimize.nnls(basis.T, target)[0] for target in targets]
    np.testing.assert_allclose(nonnegative_least_squares(basis, targets), expected, atol=1e-6)


@pytest.mark.parametrize("kind", [ICA, NMF])
def test_learned_projections_explain_misuse(kind):
    with pytest.raises(TooFewScansError, match="Add 11 more"):
        kind(50).fit(bumpy(40))
    with pytest.raises(TooFewScansError, match="copies"):
        kind(5).fit(np.tile(bumpy(3), (10, 1)))
    with pytest.raises(TooFewScansError, match="copies"):
        kind(5).fit(np.tile(bumpy(1), (30, 1)))
    with pytest.raises(UsageError, match="not fitted"):
        kind(5).transform(bumpy(3))
    with pytest.raises(UsageError, match="shape"):
        kind(5).fit(bumpy(40)).transform(bumpy(3)[:, :10])
    with pytest.raises(UsageError, match="NaN"):
        kind(5).fit(bumpy(40) * np.nan)


@pytest.mark.parametrize(
    ("projection", "parameter"),
    [
        (DCT(), "k"),
        (DFT(), "k"),
        (RadialDFT(), "n_features"),
        (Blocks(DCT(), 10), "projection__k"),
        (ICA(), "n_components"),
        (NMF(), "n_components"),
    ],
)
def test_grid_search_finds_the_size_that_separates(projection, parameter):
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(20), 4)
    images = (bumpy(20)[people] + rng.normal(0, 0.3, (80, 8)) @ BUMPS).reshape(80, 20, 10)
    pipeline = make_pipeline(projection, LinearDiscriminantAnalysis())
    key = f"{pipeline.steps[0][0]}__{parameter}"
    search = GridSearchCV(pipeline, {key: [1, 6]}, cv=2, error_score="raise").fit(images, people)
    assert search.best_params_ == {key: 6}
    assert search.best_estimator_[:1].transform(images).shape[0] == 80
    assert clone(projection) == projection
