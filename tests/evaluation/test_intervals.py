"""Intervals and held-out thresholds, on scores whose true rates are known."""

from statistics import NormalDist

import numpy as np
import pytest

from facet3d.evaluation.scoring.comparisons import ScoreMatrix, Side
from facet3d.evaluation.statistics import bootstrap
from facet3d.evaluation.statistics.bootstrap import Bootstrap
from facet3d.evaluation.statistics.rates import Meter
from facet3d.matching import Rates

NORMAL = NormalDist()


def experiment(seed, people=120, probes=4, gap=2.5):
    """Scores of unit variance, much of it the people's own: some match everyone, some not themselves."""
    random = np.random.default_rng(seed)
    owner = np.repeat(np.arange(people), probes)
    wolf, goat = random.normal(size=(2, people))
    noise = random.normal(size=(len(owner), people))
    scores = 0.5 * (wolf[owner, None] + wolf) + 0.5**0.5 * noise
    own = np.arange(len(owner)), owner
    scores[own] = gap + 0.8 * goat[owner] + 0.6 * noise[own]
    sides = (Side(np.arange(len(who)), who, np.ones(len(who), bool)) for who in (owner, np.arange(people)))
    numbers = np.arange(len(owner))[:, None], np.arange(people)[:, None]
    return scores, owner, ScoreMatrix(*sides, *numbers, lambda rows, columns: scores[rows, columns.T])


def measure(matrix, seed=0, fmr=0.01):
    meter = Meter(Bootstrap(len(matrix.references.scans), seed), Rates(fmr), {})
    return meter.measure("known", "one-scan", [matrix], 0, calibrated=True)


@pytest.mark.parametrize("most_groups", [4096, 40])
def test_intervals_cover_the_true_rates(monkeypatch, most_groups):
    monkeypatch.setattr(bootstrap, "_MOST_GROUPS", most_groups)
    monkeypatch.setattr(bootstrap, "REPLICATES", 300)
    truth = [NORMAL.cdf(-1.25), NORMAL.cdf(NORMAL.inv_cdf(0.99) - 2.5), NORMAL.cdf(-2), NORMAL.cdf(-0.5)]
    rows = []
    for seed in range(80):
        result = measure(experiment(seed)[2], seed)
        estimates = (
            result.estimates["eer"],
            result.fnmr[0.01],
            *map(result.decisions.rates.get, ("fmr", "fnmr")),
        )
        rows.append([(one.value, one.low, one.high) for one in estimates])
    value, low, high = np.transpose(rows, (2, 0, 1))
    assert (((low <= truth) & (truth <= high)).mean(axis=0) >= 0.85).all()
    assert (high - low).mean(axis=0) == pytest.approx(2 * 1.96 * value.std(axis=0), rel=0.25)


def test_the_difference_between_two_methods_is_paired():
    worse, better = (measure(experiment(0, gap=gap)[2]).estimates["rank1"] for gap in (2.5, 2.7))
    assert better.low < worse.high
    assert 0 < (better - worse).low < better.value - worse.value < (better - worse).high


def test_no_errors_bound_a_rate_by_the_rule_of_three():
    result = measure(experiment(0, gap=50)[2])
    assert (result.rank1, result.estimates["rank1"].low) == (1, 1 - 3 / 480)
    assert (result.eer, result.estimates["eer"].high) == (0, 3 / 480)


def test_held_out_thresholds_come_from_the_other_half_of_the_people():
    scores, owner, matrix = experiment(3)
    half, mated = Bootstrap(120, 0).group_of % 2, owner[:, None] == np.arange(120)
    within = [(half[owner, None] == side) & (half == side) for side in (0, 1)]
    false_matches, misses = [], []
    for chosen_on, tried_on in (within, within[::-1]):
        threshold = np.quantile(scores[chosen_on & ~mated], 0.99)
        false_matches += list(scores[tried_on & ~mated] > threshold)
        misses += list(scores[tried_on & mated] <= threshold)
    result = measure(matrix)
    assert result.held_out[0.01] == pytest.approx((np.mean(false_matches), np.mean(misses)), rel=0.02)
    assert 0.0001 not in result.held_out


def test_too_few_comparisons_are_named():
    assert measure(experiment(0, people=20)[2]).too_few == ["fmr 0.001", "fmr 0.0001"]
