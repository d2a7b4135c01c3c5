import math

import numpy as np
import pytest
from sklearn.decomposition import PCA

from facet3d.errors import ModelError, ScanError, TooFewScansError
from facet3d.facemodel import simulate_scan
from facet3d.matching import Method, Rates, Roster, compare, train_model
from facet3d.matching.people import some_scans
from facet3d.registration import realign
from facet3d.representations import depth_image


@pytest.mark.parametrize("name", ["cloud-ica", "depth-dct+block-dct-ranks", "default"])
def test_a_trained_model_names_new_people_and_turns_strangers_away(crowd, trained, name):
    model, new = trained(name), ~crowd.known
    templates, names, probe = model.encode(crowd.faces.take(new)), crowd.names[new], crowd.sessions[new] == 3
    enrolled = ~probe & (names < "p110")
    roster = Roster(model.matcher, templates[enrolled], names[enrolled])
    loose = Rates(fmr=0.01, fpir=0.1)
    answers = [
        model.identify(one, roster.names, roster.templates, rates=loose).name for one in templates[probe]
    ]
    named = [(answer, name) for answer, name in zip(answers, names[probe], strict=True) if answer]
    wrong = sum(answer != name for answer, name in named)
    assert len(named) - wrong > len(roster) / 2
    assert wrong <= loose.fpir * len(answers)
    folds = [len(fold) for fold in np.array_split(np.unique(crowd.names[crowd.known]), 3)]
    pairs = sum(math.comb(size, 2) for size in folds) if name == "default" else math.comb(folds[1], 2)
    assert (model.calibration.source, model.calibration.pairs) == ("user", pairs)


@pytest.mark.parametrize("name", ["cloud-ica", "depth-dct+block-dct-ranks"])
def test_holes_unlike_those_trained_on_do_not_raise_the_false_match_rate(crowd, trained, name):
    model, names = trained(name), crowd.names[~crowd.known]
    for seen in (lambda x, y: y < 25, lambda x, y: np.abs(x) < 30, lambda x, y: x > -10):
        faces = [realign(face.points[seen(*face.points.T[:2])]) for face in crowd.faces.take(~crowd.known)]
        templates = model.encode(faces)
        assert np.mean(model.scores(templates, templates)[names[:, None] != names] >= 2) <= 0.01


def test_the_calibration_people_are_never_fitted_on(crowd):
    fitted_on = []

    class Watched(PCA):
        def fit(self, X, y):
            fitted_on.append(len(set(y)))
            return super().fit(X)

    model = train_model(crowd.faces[:60], crowd.names[:60], Method("mine", depth_image, Watched(10)))
    people = len(set(crowd.names[:60]))
    assert (fitted_on, model.calibration.pairs) == ([people - 5], 10)
    with pytest.raises(ModelError, match="holds no code"):
        model.to_bytes()


@pytest.mark.parametrize(("people", "sessions", "expected"), [(5, 1000, 5), (3000, 4, 400), (30, 2, 30)])
def test_weak_scans_are_made_of_many_people_whatever_the_datasets_shape(people, sessions, expected):
    numbers = np.repeat(np.arange(people) * 3, sessions)
    _, counts = np.unique(numbers[some_scans(numbers)], return_counts=True)
    assert len(counts) == expected
    assert counts.min() >= 2
    assert counts.sum() <= 1200


def test_too_few_people_or_scans_say_what_to_add(crowd):
    few = np.isin(crowd.names, np.unique(crowd.names)[:4])
    with pytest.raises(TooFewScansError, match="Add 3 more"):
        train_model(crowd.faces.take(few), crowd.names[few], "depth-dct")
    with pytest.raises(TooFewScansError, match="held out"):
        train_model(crowd.faces[:60], crowd.names[:60], "cloud-ica")


def test_calibrating_on_other_people_keeps_the_templates_valid(crowd, trained):
    model, first = trained("cloud-ica"), crowd.sessions == 0
    again = model.calibrated(model.encode(crowd.faces.take(first)), crowd.names[first])
    assert (again.fingerprint, again.calibration.floor) == (model.fingerprint, model.calibration.floor)
    assert again.calibration.pairs == first.sum() * (first.sum() - 1) // 2
    with pytest.raises(TooFewScansError, match="at least 5"):
        model.calibrated(model.encode(crowd.faces[:8]), crowd.names[:8])


def test_compare_tells_one_person_from_two():
    ada, again, other = (
        simulate_scan(person, session, sensor="laser", seed=1, expression="neutral").scan
        for person, session in [(0, 0), (0, 1), (1, 0)]
    )
    result = compare(ada, again)
    assert (result.match, result.threshold, result.calibration) == (True, 4, "simulation")
    assert compare(again, ada).score == pytest.approx(result.score, rel=1e-4)
    assert not compare(ada, other).match
    with pytest.raises(ScanError):
        compare(ada, np.random.default_rng(0).uniform(0, 200, (3000, 3)))
