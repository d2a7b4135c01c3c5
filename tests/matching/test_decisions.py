"""Decisions, with a matcher whose templates are places on a line, so that every score is known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from facet3d.errors import ScanError, UsageError
from facet3d.matching import Calibration, Model, Rates, Roster
from facet3d.registration import grid


class Line:
    kind, width = "line", 1

    def encode(self, places):
        return np.array(places, np.float32).reshape(-1, 1)

    def pool(self, templates):
        return templates.mean(axis=0)

    def compare(self, probes, people):
        return -np.abs(probes - people.T)


class Clear(float):
    """A place that is also a face."""

    quality, observed = 1, grid.CROP


class Noisy(Clear):
    quality = 0.8


class Halved(Clear):
    quality, observed = 0.5, grid.CROP & (grid.X > 0)


# A pair's own score is 10 less the distance.
MODEL = Model("line", Line(), Calibration((-10, 0), (0, 10), "user", 10**6))


def identify(place, enrolled, **options):
    roster = Roster(MODEL.matcher, MODEL.encode(list(enrolled.values())), list(enrolled))
    return MODEL.identify(np.array([place]), roster.names, roster.templates, **options)


def test_thresholds_follow_from_the_rates():
    assert Rates().threshold() == 4
    assert [Rates().search_threshold(size) for size in (0, 1, 100)] == [4, 4, 4]
    fmr = 10 ** -Rates(fpir=0.02).search_threshold(50_000)
    assert 1 - (1 - fmr) ** 50_000 == pytest.approx(0.02)


@pytest.mark.parametrize("rate", [0, 1, -0.1, 5, float("nan")])
def test_impossible_rates_are_refused(rate):
    for name in ("fmr", "fpir"):
        with pytest.raises(UsageError, match=name):
            Rates(**{name: rate})


@pytest.mark.parametrize(
    ("place", "enrolled", "name", "status"),
    [
        (0, {}, None, "unknown"),
        (6, {"ada": 0}, "ada", "match"),
        (6.5, {"ada": 0}, None, "unknown"),
        (0, {"ada": 3, "bo": 1}, "bo", "match"),
        (0, {"ada": 1.5, "bo": 1}, None, "ambiguous"),
        (0, {"ada": 5.3, "bo": 4.45}, "bo", "match"),
    ],
)
def test_the_answer_is_a_name_unknown_or_ambiguous(place, enrolled, name, status):
    answer = identify(place, enrolled, top=1)
    assert (answer.name, answer.status, bool(answer)) == (name, status, name is not None)
    assert len(answer.candidates) == min(len(enrolled), 1)


def test_a_stranger_still_gets_ranked_candidates():
    # Two strangers should reach normal deviates of 0.59 and -0.59. These, with scores of 2 and 1, reach more.
    shift = (0.9 * np.mean(norm.isf([1e-2, 1e-1])) + 0.4) * 2 / (2 + 4)
    bo, cy = (pytest.approx(-np.log10(norm.sf(norm.isf(rate) - shift)), abs=1e-3) for rate in (1e-3, 1e-2))
    assert json.loads(json.dumps(identify(0, {"ada": 9, "bo": 7, "cy": 8}, top=2).to_json())) == {
        "name": None,
        "status": "unknown",
        "threshold": 4,
        "candidates": [{"name": "bo", "score": bo}, {"name": "cy", "score": cy}],
        "calibration": "user",
        "notes": [],
    }


def test_a_shortlist_is_judged_by_the_whole_gallery():
    assert identify(5, {"ada": 0}).name == "ada"
    answer = identify(5, {"ada": 0}, gallery_size=10**6)
    assert answer.name is None
    assert "1,000,000 people is larger than the calibration supports" in answer.notes[0]


def test_a_comparison_says_where_its_rates_come_from():
    simulated = replace(MODEL, calibration=replace(MODEL.calibration, source="simulation"))
    result = simulated.verify(np.zeros(1), np.full(1, 7), Rates(fmr=1e-3))
    assert (result.match, result.score, result.threshold, result.calibration) == (True, 3, 3, "simulation")
    assert "simulated" in result.notes[0]
    assert not simulated.verify(np.zeros(1), np.full(1, 7))


@pytest.mark.parametrize("frames", [[3], [0, 4], [0, 4.5, 9]])
def test_a_burst_of_one_person_is_pooled(frames):
    assert MODEL.encode_burst(frames) == pytest.approx(np.mean(frames))


@pytest.mark.parametrize("frames", [[0, 9], [0, 0, 20, 20], [20, 0, 0, 0], [0, 0, 0, 0, 4, 11]])
def test_a_burst_with_two_people_is_refused(frames):
    with pytest.raises(ScanError, match="different people") as refusal:
        MODEL.encode_burst(list(map(Clear, frames)))
    assert refusal.value.code == "mixed_burst"


def test_noise_explains_a_near_miss_but_not_a_far_one():
    def refusal(*frames):
        with pytest.raises(ScanError) as refused:
            MODEL.encode_burst(frames)
        return refused.value.code, refused.value.hint

    assert refusal(Noisy(0), Noisy(9)) == ("low_quality", "too_far")
    assert refusal(Clear(0), Noisy(9), Clear(0)) == ("low_quality", "too_far")
    assert refusal(Noisy(0), Noisy(20), Noisy(0)) == ("mixed_burst", None)
    assert refusal(Clear(0), Halved(9)) == ("mixed_burst", None)


def test_a_threshold_above_any_possible_score_is_explained():
    def explained(answer):
        return any("Not even a copy" in note for note in answer.notes)

    assert explained(identify(0, {"ada": 0}, gallery_size=10**9))
    assert not explained(identify(0, {"ada": 9}, gallery_size=10**7))
    assert explained(MODEL.verify(np.zeros(1), np.zeros(1), Rates(fmr=1e-11)))
    assert not explained(MODEL.verify(np.zeros(1), np.full(1, 9)))
