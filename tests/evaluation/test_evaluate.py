"""`evaluate` against the same experiments done by hand."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import facet3d
from facet3d.errors import TooFewScansError, UsageError
from facet3d.evaluation.scoring import comparisons, encoding
from facet3d.matching import Method, Rates, Roster, as_method, ranking_scores
from facet3d.metrics import Errors
from facet3d.representations import depth_image

PERSON = np.repeat(np.arange(40), 5)
SESSION = np.tile(np.arange(5), 40)


def evaluate(crowd, methods=None, **options):
    return facet3d.evaluate(crowd.faces, methods, labels=crowd.labels, **options)


def check_errors(result, scores, mated):
    expected = Errors.from_scores(scores[mated], scores[~mated])
    assert 0 < expected.eer < 0.4
    assert result.eer == pytest.approx(expected.eer, abs=1e-3)
    for fmr in (0.01, 0.001):
        assert result.fnmr_at_fmr[fmr] == pytest.approx(expected.fnmr_at(fmr))


def test_sessions_is_lda_averaged_over_five_splits(crowd):
    def coarse(face):
        return face.depth[10:80:18, 10:70:18].ravel()

    features = np.array([coarse(face) for face in crowd.faces])
    accuracies = [
        LinearDiscriminantAnalysis().fit(features[~test], PERSON[~test]).score(features[test], PERSON[test])
        for test in (session == SESSION for session in range(5))
    ]
    (result,) = evaluate(crowd, Method("coarse", coarse, shrinkage=0))
    assert 0.2 < result.rank1 < 1
    assert result.rank1 == pytest.approx(np.mean(accuracies))
    assert (result.protocol, result.features, result.probes, result.refused) == ("sessions", 16, 200, 0)


@pytest.mark.parametrize("name", ["block-dft-ranks:k=2", "depth-dct:k=4+default"])
def test_people_are_ranked_as_the_method_ranks_them(crowd, name):
    train, test = np.flatnonzero(SESSION < 2), np.flatnonzero(SESSION >= 2)
    matcher = as_method(name).fit([crowd.faces[i] for i in train], PERSON[train])
    templates = matcher.encode(crowd.faces)
    people = Roster(matcher, templates[train], PERSON[train]).templates
    ranking, mated = ranking_scores(matcher, templates[test], people), PERSON[test, None] == np.arange(40)

    (result,) = evaluate(crowd, name, train_sessions=2, splits=1)
    assert result.searches.rank.tolist() == (ranking >= ranking[mated][:, None]).sum(axis=1).tolist()
    check_errors(result, matcher.compare(templates[test], people), mated)


def test_nothing_is_fitted_on_a_probe(crowd):
    class Spy(PCA):
        def fit(self, X, y):
            fitted.append(set(X[:, 0].tolist()))
            return super().fit(X)

    fitted, number = [], {id(face): float(i) for i, face in enumerate(crowd.faces)}
    (result,) = evaluate(
        crowd, Method("spy", lambda face: np.r_[number[id(face)], face.depth[40, ::9]], Spy(3))
    )
    searches = result.searches
    not_probed = [
        set(range(200)) - set(searches.scan[searches.split == split].tolist()) for split in range(5)
    ]
    assert sorted(map(sorted, fitted)) == sorted(map(sorted, not_probed))


def test_ties_count_against_the_probe(crowd_of, model):
    face = crowd_of(1, 1).faces[0]
    (result,) = facet3d.evaluate([face] * 6, labels="aabbcc", model=model)
    assert (result.cmc(3).tolist(), result.eer) == ([0, 0, 1], 0.5)


def test_scores_below_a_models_calibration_keep_their_order(crowd, model):
    strict = replace(model.calibration, raw=tuple(raw + 100 for raw in model.calibration.raw))
    usual, shifted = evaluate(crowd, model=[model, replace(model, calibration=strict)], protocol="one-scan")
    assert (shifted.method, shifted.decisions.rates["named"].value) == ("small (2)", 0)
    assert shifted.rank1 == usual.rank1
    usual, shifted = evaluate(crowd, model=[model, replace(model, calibration=strict)], protocol="all-pairs")
    assert shifted.eer == pytest.approx(usual.eer, abs=1e-3)


def test_refusals_are_misses_but_not_false_non_matches(crowd_of, model):
    # The first person's enrolment, and one probe of the second.
    evaluation = evaluate(crowd_of(10, 3, noise=0.01).without(0, 4), model=model)
    (record,) = evaluation.to_json()
    assert (record["probes"], record["refused"], record["genuine"], record["impostor"]) == (
        20,
        2,
        17,
        17 * 8 + 2 * 9,
    )
    assert (record["rank1"], record["fta"], record["fte"], record["eer"]) == (17 / 20, 1 / 20, 1 / 10, 0)
    assert (record["fnmr_at_fmr"]["0.01"], record["frr_at_fmr"]["0.01"]) == (0, 1 / 20)
    assert [(error.path, error.code) for error in evaluation.refusals] == [
        ("p000/1", "empty"),
        ("p001/2", "empty"),
    ]


def test_a_person_is_enrolled_by_the_scans_that_were_accepted(crowd_of):
    (result,) = evaluate(crowd_of(8, 5, noise=0.01).without(0), "depth-dct:k=3")
    assert (result.rank1, result.estimates["fte"].value, result.refused) == (39 / 40, 0, 1)


def test_open_set_decides_as_identify_does(crowd, model):
    rates = Rates(fmr=0.1, fpir=0.8)
    (result,) = evaluate(crowd, model=model, protocol="open-set", fmr=rates.fmr, fpir=rates.fpir)
    templates, enrolled = model.encode(crowd.faces), result.splits[0].references.scans
    names = [crowd.labels[scan] for scan in enrolled]
    probes = np.setdiff1d(np.arange(200), enrolled)
    answers = [model.identify(templates[scan], names, templates[enrolled], rates=rates) for scan in probes]
    known = [(crowd.labels[s], a) for s, a in zip(probes, answers, strict=True) if crowd.labels[s] in names]
    strangers = [a for s, a in zip(probes, answers, strict=True) if crowd.labels[s] not in names]
    assert {answer.status for answer in answers} == {"match", "unknown", "ambiguous"}

    scores, mated = (
        model.search_scores(templates[probes], templates[enrolled]),
        PERSON[probes, None] == PERSON[enrolled],
    )
    assert {name: estimate.value for name, estimate in result.decisions.rates.items()} == pytest.approx(
        {
            "named": np.mean([answer.name == name for name, answer in known]),
            "misnamed": np.mean([answer.name not in (name, None) for name, answer in known]),
            "fpir": np.mean([answer.status != "unknown" for answer in strangers]),
            "fmr": np.mean(scores[~mated] >= rates.threshold()),
            "fnmr": np.mean(scores[mated] < rates.threshold()),
        }
    )
    bar = sorted(answer.candidates[0].score for answer in strangers)[-len(strangers) // 10 - 1]
    found = [a.candidates[0].name == name and a.candidates[0].score > bar for name, a in known]
    assert result.fnir[0.1].value == pytest.approx(1 - np.mean(found))
    assert not result.supports("fpir", 0.01)


@pytest.mark.parametrize("block_scores", [2_000_000, 700])
def test_all_pairs_whatever_the_size_of_the_blocks(crowd, model, monkeypatch, block_scores):
    monkeypatch.setattr(comparisons, "_BLOCK_SCORES", block_scores)
    templates = model.encode(crowd.faces)
    scores, upper = model.matcher.compare(templates, templates), np.triu_indices(200, 1)
    (result,) = evaluate(crowd, model=model, protocol="all-pairs")
    check_errors(result, scores[upper], (PERSON[:, None] == PERSON)[upper])
    assert (result.genuine, result.impostor) == (400, 200 * 195 // 2)

    np.fill_diagonal(scores, -np.inf)
    by_person = scores.reshape(200, 40, 5).max(axis=2)
    ranks = (by_person >= by_person[np.arange(200), PERSON, None]).sum(axis=1)
    assert result.searches.rank.tolist() == ranks.tolist()


def test_only_listed_pairs_are_compared(crowd, model):
    mask = SESSION[:, None] > SESSION
    mask[7] = False
    templates = model.encode(crowd.faces)
    (result,) = evaluate(crowd.without(7), model=model, pairs=np.argwhere(mask))
    mask[:, 7] = False
    check_errors(result, model.scores(templates, templates)[mask], (PERSON[:, None] == PERSON)[mask])
    assert (result.protocol, result.genuine + result.impostor, result.refused) == ("all-pairs", mask.sum(), 1)


@pytest.mark.parametrize("protocol", ["sessions", "one-scan", "open-set", "all-pairs", "lists"])
def test_shuffled_labels_give_chance(crowd_of, model, protocol):
    easy = crowd_of(60, 5, noise=0.2)
    shuffled = replace(easy, faces=[easy.faces[i] for i in np.random.default_rng(0).permutation(300)])
    methods = [model, *(["depth-ica:k=20"] if protocol in ("sessions", "lists") else [])]
    options = {"protocol": protocol, "columns": {"role": (["gallery"] * 2 + ["probe"] * 3) * 60}}
    assert all(result.rank1 > 0.97 for result in evaluate(easy, methods, **options))
    for result in evaluate(shuffled, methods, **options):
        assert result.rank1 < 3 / result.people
        assert result.eer == pytest.approx(0.5, abs=0.07)


def test_a_breakdown_splits_the_probes(crowd, model):
    late = np.where(SESSION > 2, "late", "early")
    (result,) = evaluate(
        crowd.without(4), model=model, protocol="one-scan", columns={"When": late}, by="when"
    )
    groups, searches = result.by["when"], result.searches
    assert [(group.probes, group.refused) for group in groups.values()] == [(80, 0), (80, 1)]
    own = late[searches.scan] == "late"
    assert groups["late"].rates["rank1"].value == np.mean(searches.rank[own] == 1)
    scores = searches.mate_score[own & ~searches.refused]
    assert groups["late"].rates["fnmr"].value == np.mean(scores < result.errors.threshold_at(0.001))


def test_training_on_other_people_says_who_is_shared(crowd, crowd_of, save_crowd):
    others = crowd_of(12, 3, seed=5, prefix="q")
    others.labels[:3] = ["p001"] * 3
    evaluation = evaluate(crowd, "depth-dct:k=4", protocol="one-scan", train=save_crowd(others))
    assert "share 1 person" in evaluation.notes[0]


def test_training_on_other_people_measures_the_model_that_train_saves(crowd, crowd_of, save_crowd):
    others = save_crowd(crowd_of(12, 3, seed=5, prefix="q"))
    evaluation = evaluate(crowd, "depth-dct:k=4", protocol="one-scan", train=others, seed=3)
    model = facet3d.train(others, "depth-dct:k=4", seed=3)
    assert evaluation.settings["models"] == {"depth-dct:k=4": model.fingerprint}
    templates = model.encode(crowd.faces)
    probes, people = templates[SESSION > 0], templates[SESSION == 0]
    best = model.matcher.compare(probes, people).argmax(axis=1)
    assert evaluation[0].rank1 == np.mean(best == PERSON[SESSION > 0])
    mated = model.search_scores(probes, people)[np.arange(160), PERSON[SESSION > 0]]
    assert evaluation[0].searches.mate_score == pytest.approx(mated, abs=1e-4)


def test_the_scores_are_those_of_a_gallery_of_the_enrolled_people(crowd, model, tmp_path):
    (result,) = evaluate(crowd, model=model, protocol="one-scan")
    with facet3d.Gallery(tmp_path / "gallery.db", model) as gallery:
        gallery.enroll_many((str(PERSON[i]), crowd.faces[i]) for i in np.flatnonzero(SESSION == 0))
        probes = [(str(PERSON[i]), crowd.faces[i]) for i in np.flatnonzero(SESSION > 0)]
        verified = [gallery.verify(name, face) for name, face in probes]
        named = [gallery.identify(face).name == name for name, face in probes]
    assert result.searches.mate_score == pytest.approx([each.score for each in verified], abs=1e-3)
    assert result.decisions.rates["fnmr"].value == pytest.approx(np.mean([not each for each in verified]))
    assert result.decisions.rates["named"].value == pytest.approx(np.mean(named))


def test_a_sweep_is_the_method_at_each_size(crowd):
    swept = evaluate(crowd, "depth-dct", sweep=range(2, 5), splits=1)
    assert [(result.size.value, result.features) for result in swept] == [(2, 4), (3, 9), (4, 16)]
    assert swept["depth-dct:k=3"].eer == evaluate(crowd, "depth-dct:k=3", splits=1)[0].eer
    assert [r.features for r in evaluate(crowd, "depth-dct:k=5", sweep="best=4..12:4", splits=1)] == [
        4,
        8,
        12,
    ]


@pytest.mark.parametrize(
    "methods", ["default", ["depth-dct:k=3", Method("own", lambda f: f.points[::999, 2])]]
)
def test_points_are_let_go_while_faces_stream_past(crowd, monkeypatch, methods):
    alive, most = [], []

    def register_all(sources, **_):
        for face in sources:
            fresh = replace(face, points=face.points.copy())
            alive.append(weakref.ref(fresh.points))
            yield fresh
        gc.collect()
        most.append(sum(points() is not None for points in alive))

    monkeypatch.setattr(encoding, "register_all", register_all)
    monkeypatch.setattr(encoding, "_FACES_AT_ONCE", 1)
    monkeypatch.setattr("facet3d.parallel.core_count", lambda: 2)
    evaluate(crowd, methods, splits=1)
    assert len(alive) == 200 and most[0] < 20


@pytest.mark.parametrize(
    ("options", "error", "remedy"),
    [
        ({"methods": "cloud-ica", "protocol": "one-scan"}, TooFewScansError, "--train"),
        ({"by": "mood"}, UsageError, "Choose from: session"),
        ({"methods": "depth-dtc"}, UsageError, "depth-dct"),
        ({"methods": "no_such_module:method"}, UsageError, "No module named"),
        ({"methods": "math:pi"}, UsageError, "must be a facet3d.Method"),
        ({"methods": "depth-dct", "sweep": "16..4"}, UsageError, "4..16"),
        ({"methods": Method("own", depth_image), "sweep": "4..6"}, UsageError, "no size 'k'"),
        ({"methods": "depth-dct+default", "sweep": "4..6"}, UsageError, "its parts"),
        ({"methods": "eigenfaces", "protocol": "all-pairs"}, TooFewScansError, "not probes"),
        ({"robustness": "blur"}, UsageError, "noise, sparseness"),
        ({"robustness": {"sparseness": [100]}}, UsageError, "0 to 99%"),
        ({"protocol": "one-scan", "pairs": [(0, 1)]}, UsageError, "all-pairs"),
        ({"strangers": 1}, UsageError, "between 0 and 1"),
        ({"sessions": [1]}, UsageError, "10 faces, but 1"),
    ],
)
def test_mistakes_are_found_before_any_scan_is_read(monkeypatch, options, error, remedy):
    monkeypatch.setattr(encoding, "register_all", None)
    with pytest.raises(error, match=remedy):
        facet3d.evaluate(["unread.ply"] * 10, labels="aaaaabbbbb", **options)


def test_when_every_scan_is_refused_the_reason_is_given(tmp_path):
    with pytest.raises(TooFewScansError, match=r"Every scan.*missing\.ply"):
        facet3d.evaluate([tmp_path / "missing.ply"] * 4, labels="aabb")
