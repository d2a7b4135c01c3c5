import csv

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import facet3d
from facet3d.evaluation.scoring.degradations import degraded, levels_to_try
from facet3d.matching import Roster, as_method
from facet3d.registration import grid


def test_each_degradation_is_of_the_size_that_it_says(face_of):
    face = face_of(0)
    noisy, sparse, turned, covered = (
        degraded(face, kind, level, seed=0)
        for kind, level in {"noise": 2, "sparseness": 75, "pose": 8, "occlusion": 35}.items()
    )
    assert np.std((noisy.points - face.points)[:, 2]) == pytest.approx(2, rel=0.05)
    assert len(sparse.points) == pytest.approx(len(face.points) / 4, abs=1)
    ours, theirs = (one.points - one.points.mean(axis=0) for one in (turned, face))
    assert np.degrees(Rotation.align_vectors(ours, theirs)[0].magnitude()) == pytest.approx(8, abs=0.05)
    assert (face.observed & ~covered.observed).sum() / grid.CROP.sum() == pytest.approx(0.35, abs=0.06)
    assert not np.array_equal(degraded(face, "noise", 2, seed=1).depth, noisy.depth)


@pytest.mark.parametrize(
    ("kind", "level"), [("noise", 20), ("sparseness", 99), ("pose", 45), ("occlusion", 90)]
)
def test_the_worst_levels_still_give_a_face(face_of, kind, level):
    assert np.isfinite(degraded(face_of(0, sensor="stripes"), kind, level, seed=0).depth).all()


def test_degraded_probes_meet_clean_enrolments(face_of):
    people, session = np.divmod(np.arange(30), 3)
    faces = [face_of(int(person), int(own), "stripes") for person, own in zip(people, session, strict=True)]
    options = {"labels": people, "train_sessions": 2, "splits": 1, "seed": 3}
    evaluation = facet3d.evaluate(faces, ["depth-dct:k=5", "default"], robustness="pose=20", **options)

    matcher = as_method("depth-dct:k=5").fit(
        [faces[i] for i in np.flatnonzero(session < 2)], people[session < 2]
    )
    roster = Roster(matcher, matcher.encode(faces)[session < 2], people[session < 2])
    probes = [degraded(face, "pose", 20, seed=3) for face in faces[2::3]]
    clean, turned = evaluation[0].robustness["pose"].values()
    expected = np.mean(roster.compare(matcher.encode(probes)).argmax(axis=1) == np.arange(10))
    assert turned.rates["rank1"].value == expected < clean.rates["rank1"].value == evaluation[0].rank1
    assert turned.low_quality == np.mean([face.quality < 0.3 for face in probes])
    assert evaluation["default"].robustness["pose"][20].rates["eer"].value > evaluation["default"].eer


def test_one_command_tabulates_and_draws_the_study(cli, face_of, tmp_path):
    for person, session in np.ndindex(4, 2):
        (tmp_path / "data" / f"p{person}").mkdir(parents=True, exist_ok=True)
        face_of(person, session, "stripes").save(tmp_path / "data" / f"p{person}" / f"{session}.face")
    options = "--method", "normals", "--robustness", "--degrade", "Noise=3mm", "--report", tmp_path / "report"
    run = cli("evaluate", tmp_path / "data", "--protocol", "all-pairs", *options)
    assert run.status == 0 and "Rank-1 by pose error" in run.stdout
    assert (tmp_path / "report/figures/robustness.pdf").is_file()
    with (tmp_path / "report/robustness.csv").open(encoding="utf-8-sig") as file:
        tried = [(row["degradation"], float(row["level"])) for row in csv.DictReader(file)]
    levels = levels_to_try(True) | {"noise": [3]}
    assert tried == [(kind, level) for kind in levels for level in [0, *levels[kind]]]
