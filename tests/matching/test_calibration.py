import json

import numpy as np
import pytest
from scipy import stats

from facet3d.errors import TooFewScansError, UsageError
from facet3d.matching import Calibration, Method, Roster, Sample, calibrate


def fitted(*distributions, pairs=200_000, seed=0, **options):
    samples = [Sample(one.rvs(size=pairs, random_state=seed), pairs) for one in distributions]
    return Calibration.fit(samples, source="user", **options)


def test_a_score_is_the_rarity_of_a_stranger_reaching_it():
    levels = np.array([0.3, 1, 2, 3, 4])
    np.testing.assert_allclose(fitted(stats.norm).scores(stats.norm.isf(10**-levels)), levels, rtol=0.07)


@pytest.mark.parametrize(
    "distribution", [stats.norm, stats.expon, stats.gumbel_r, stats.uniform, stats.chi(20)]
)
@pytest.mark.parametrize("pairs", [300, 5000])
def test_the_extrapolated_tail_errs_safe(distribution, pairs):
    at_one_in_a_million = [
        fitted(distribution, pairs=pairs, seed=seed).scores(distribution.isf(1e-6)) for seed in range(30)
    ]
    assert np.quantile(at_one_in_a_million, 0.75) < 6


@pytest.mark.parametrize("dimensions", [8, 30])
def test_thresholds_on_cosines_are_safe_and_can_be_reached(dimensions):
    # The cosine between two random directions.
    cosine = stats.beta((dimensions - 1) / 2, (dimensions - 1) / 2, -1, 2)
    curves = [fitted(cosine, pairs=300, seed=seed, cosines=True) for seed in range(30)]
    assert np.quantile([curve.scores(cosine.isf(1e-4)) for curve in curves], 0.75) < 4
    assert min(curve.scores(1.0) for curve in curves) > 4


def test_scores_rise_without_end_and_are_never_negative():
    scores = fitted(stats.norm, margin=3).scores(np.linspace(-2.9, 500, 10_000))
    assert scores[0] >= 0
    assert (np.diff(scores) > 0).all()


def test_the_worst_condition_decides():
    narrow, wide = stats.norm(1, 1), stats.norm(0, 2)
    raw = np.array([0.5, 4, 6])
    expected = -np.log10(np.maximum(narrow.sf(raw), wide.sf(raw)))
    np.testing.assert_allclose(fitted(narrow, wide).scores(raw), expected, rtol=0.07)


def test_a_margin_multiplies_the_rate():
    assert fitted(stats.norm).scores(4) - fitted(stats.norm, margin=10).scores(4) == pytest.approx(
        1, abs=0.01
    )
    with pytest.raises(UsageError, match="1 or more"):
        fitted(stats.norm, margin=0.5)


def test_a_tied_score_gets_the_rate_of_reaching_it_not_of_passing_it():
    calibration = fitted(stats.binom(20, 0.5))
    raw = np.arange(8, 18)
    reaching = stats.binom(20, 0.5).sf(raw - 1)
    np.testing.assert_allclose(calibration.scores(raw), -np.log10(reaching), atol=0.15)
    with pytest.raises(TooFewScansError, match="equal scores"):
        Calibration.fit([Sample(np.ones(100), 100)], source="user")


def test_it_says_how_many_people_a_rate_needs():
    assert "246 people" in fitted(stats.norm, pairs=245 * 244 // 2).shortfall(1e-4)
    assert fitted(stats.norm, pairs=246 * 245 // 2).shortfall(1e-4) is None


def test_one_persons_scores_give_the_floor_and_the_accepted_share():
    genuine = stats.norm(5, 1)
    calibration = fitted(stats.norm, genuine=Sample(genuine.rvs(5000, random_state=0), 5000))
    assert 0.0005 < genuine.cdf(calibration.floor) < 0.002
    assert calibration.accepted == pytest.approx(genuine.sf(stats.norm.isf(1e-4)), abs=0.03)
    assert Calibration.from_json(json.loads(json.dumps(calibration.to_json()))) == calibration


def test_the_rate_holds_for_pooled_templates_of_fresh_people():
    rng = np.random.default_rng(0)

    def scans(count):
        people = np.repeat(np.arange(count), 4)
        return rng.normal(size=(count, 30))[people] + rng.normal(size=(len(people), 30)), people

    matcher = Method("raw", np.asarray).fit(*scans(100))
    rows, people = scans(200)
    calibration = calibrate(matcher, matcher.encode(rows), people)
    rows, people = scans(1000)
    roster = Roster(matcher, matcher.encode(rows), people)
    scores = calibration.scores(roster.compare(roster.templates))[np.triu_indices(1000, 1)]
    assert calibration.pairs == 200 * 199 // 2
    assert 1e-4 < np.mean(scores >= 3) <= 1e-3


def updated(people, shift):
    """A calibration for standard normal strangers, updated on some who score higher by `shift`."""
    pairs = people * (people - 1) // 2
    scores = stats.norm(shift).ppf((np.arange(pairs) + 0.5) / pairs)
    deviates = np.linspace(-3, 9, 100)
    prior = Calibration(tuple(deviates), tuple(-np.log10(stats.norm.sf(deviates))), "simulation", 10**6)
    calibration = prior.updated([Sample(scores, pairs)])
    return np.interp(4, calibration.levels, calibration.raw) - stats.norm.isf(1e-4)


@pytest.mark.parametrize("people", [10, 200, 2000])
def test_strangers_who_score_as_expected_leave_a_calibration_where_it_was(people):
    assert updated(people, 0) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("shift", [-0.8, 0.8])
def test_more_people_move_a_calibration_further_towards_the_truth(shift):
    shares = [updated(people, shift) / shift for people in (10, 200, 2000)]
    assert 0 < shares[0] < shares[1] < shares[2] < 1
    assert shares[2] > 0.85
