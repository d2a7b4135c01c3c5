import numpy as np
import pytest
from pyeer.eer_stats import calculate_roc, get_eer_values
from sklearn.metrics import roc_curve

from facet3d.metrics import Errors, cmc, frr


def draw(seed, decimals=None):
    random = np.random.default_rng(seed)
    genuine = random.normal(random.uniform(0, 4), 1, random.integers(5, 300))
    impostor = random.normal(0, 1, random.integers(5, 3000))
    return (genuine, impostor) if decimals is None else (genuine.round(decimals), impostor.round(decimals))


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"),
    [
        ([0.9, 0.8, 0.7, 0.4], [0.6, 0.3, 0.2, 0.1], 0.25),
        ([0.9, 0.8], [0.2, 0.1], 0),
        ([0.5, 0.5], [0.5, 0.5], 0.5),
        ([0.1, 0.2], [0.8, 0.9], 1),
        ([np.inf, 3, np.nan], [-np.inf, 1, np.nan], 0),
    ],
)
def test_worked_eers(genuine, impostor, eer):
    assert Errors.from_scores(genuine, impostor).eer == eer


@pytest.mark.parametrize("seed", range(40))
def test_the_eer_is_the_least_rate_that_both_errors_can_be_held_to(seed):
    genuine, impostor = draw(seed)
    _, fmr, fnmr = calculate_roc(genuine, impostor)
    eer, (_, low, high, _) = Errors.from_scores(genuine, impostor).eer, get_eer_values(fmr, fnmr)
    assert eer == pytest.approx(np.maximum(fmr, fnmr).min(), abs=1e-12)
    assert low - 1e-12 <= eer <= high + 1e-12


def test_the_eer_is_not_below_an_fmr_at_which_the_fnmr_is_still_higher():
    # One genuine score in 132 lies below 7 of 4,000 impostors.
    errors = Errors.from_scores([0.5, *[2] * 131], [*[0] * 3993, *[1] * 7])
    assert (errors.fnmr_at(0.001), errors.eer) == pytest.approx((1 / 132, 0.00175))


@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("seed", range(5))
def test_roc_points_are_scikit_learns(seed, decimals):
    genuine, impostor = draw(seed, decimals)
    labels = np.r_[np.ones(len(genuine)), np.zeros(len(impostor))]
    fpr, tpr, thresholds = roc_curve(labels, np.r_[genuine, impostor], drop_intermediate=False)
    errors = Errors.from_scores(genuine, impostor)

    same = len(thresholds) - 1 - np.searchsorted(thresholds[::-1], errors.thresholds)
    assert errors.fmr == pytest.approx(fpr[same])
    assert errors.fnmr == pytest.approx(1 - tpr[same])
    for target in (0.3, 0.01, 0.001, 0):
        assert errors.fnmr_at(target) == pytest.approx(1 - tpr[fpr <= target].max())
        assert np.mean(impostor >= errors.threshold_at(target)) <= target


def test_a_rate_without_comparisons_is_nan():
    assert np.isnan(Errors.from_scores([1], []).fnmr_at(0.1))
    assert np.isnan(Errors.from_scores([], [1]).eer)
    assert np.isnan(cmc([], 1)).all()


def test_the_callers_scores_are_left_alone():
    scores = np.array([np.inf, 2.0, 1.0])
    Errors.from_scores(scores, scores)
    assert scores.tolist() == [np.inf, 2, 1]


def test_cmc_counts_searches_that_never_find_their_person():
    assert cmc([1, 1, 3, np.inf], 3).tolist() == [0.5, 0.5, 0.75]


def test_frr_includes_refusals():
    # Of 100 attempts, 20 are refused and 8 of the other 80 score too low.
    assert frr(fnmr=0.1, fta=0.2) == pytest.approx(0.28)
