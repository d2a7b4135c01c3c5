"""Scores that follow the people. Strangers' scores are normal deviates, so the right rates are known."""

import numpy as np
import pytest
from scipy.stats import norm

import facet3d
from facet3d.matching import Rates, Roster
from facet3d.matching.calibration.cohort import cohort_shifts, normalised

SEARCHES = 20_000


def searched(deviates):
    pairwise = -norm.logsf(deviates) / np.log(10)
    return normalised(pairwise, cohort_shifts(pairwise, deviates.shape[1]))


def fpir(scores):
    return np.mean(scores.max(axis=1) >= Rates().search_threshold(scores.shape[1]))


@pytest.mark.parametrize("size", [5, 30, 100, 400])
@pytest.mark.parametrize("likeness", [-0.5, 0, 0.5])
def test_the_promised_rate_holds_among_people_more_or_less_alike(size, likeness):
    deviates = np.random.default_rng(size).normal(likeness, 1, (SEARCHES, size))
    assert fpir(searched(deviates)) <= 0.0125  # 1%, and three standard errors


@pytest.mark.parametrize("size", [100, 400])
def test_most_false_names_among_alike_people_are_prevented(size):
    deviates = np.random.default_rng(size).normal(1, 1, (SEARCHES, size))
    assert fpir(searched(deviates)) < fpir(-norm.logsf(deviates) / np.log(10)) / 10


def test_a_minority_of_alike_people_is_allowed_for():
    deviates = np.random.default_rng(0).normal(0, 1, (SEARCHES, 150))
    deviates[:, :10] = 1.7 + 0.8 * deviates[:, :10]
    assert fpir(-norm.logsf(deviates) / np.log(10)) > 0.04
    assert fpir(searched(deviates)) <= 0.0125


def test_a_probes_scores_keep_their_order_and_ignore_that_of_the_people():
    deviates = np.random.default_rng(1).normal(0.5, 2, (50, 40))
    scores = searched(deviates)
    assert np.array_equal(scores.argsort(), deviates.argsort())
    assert searched(deviates[:, ::-1])[:, ::-1] == pytest.approx(scores)


def test_one_person_enrolled_twice_hardly_lowers_their_own_scores():
    deviates = np.random.default_rng(2).normal(0, 1, (500, 30))
    deviates[:, 0] = 6.2
    once = searched(deviates)[:, 0]
    deviates[:, 1] = 6.2
    assert (searched(deviates)[:, 0] > 0.9 * once).all()


def test_a_gallery_and_a_roster_agree_as_people_come_and_go(tmp_path, face_of):
    model, probe = facet3d.Model.default(), face_of(0, 1)
    template = model.encode([probe])[0]

    def in_memory(people):
        roster = Roster(
            model.matcher, model.encode([face_of(person) for person in people]), list(map(str, people))
        )
        return model.identify(template, roster.names, roster.templates).candidates[0].score

    with facet3d.Gallery(tmp_path / "gallery.db") as gallery:
        gallery.enroll("0", face_of(0))
        assert gallery.verify("0", probe).score == pytest.approx(facet3d.compare(probe, face_of(0)).score)
        gallery.enroll_many((str(person), face_of(person)) for person in range(13, 0, -1))
        assert gallery.identify(probe).candidates[0].score == pytest.approx(in_memory(range(14)), abs=1e-3)
        for person in range(3, 14):
            gallery.remove(str(person))
        assert gallery.verify("0", probe).score == pytest.approx(in_memory(range(3)), abs=1e-3)
        assert in_memory(range(3)) != pytest.approx(in_memory(range(14)), abs=1e-2)
