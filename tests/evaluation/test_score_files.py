import csv

import numpy as np
import pytest
from pyeer.cmc_stats import get_cmc_curve
from pyeer.eer_stats import calculate_roc

import facet3d
from facet3d.errors import DatasetError
from facet3d.evaluation import evaluate_scores
from facet3d.evaluation.report.exports import file_stems

HEADER = "probe_template_id,probe_subject_id,probe_key,bio_ref_template_id,bio_ref_subject_id,score"
WORKED = [
    *("1,ada,a1,ada,ada,0.9", "1,ada,a1,bob,bob,0.1", "2,ada,a2,ada,ada,0.8", "2,ada,a2,bob,bob,0.2"),
    *("3,bob,b1,ada,ada,0.3", "3,bob,b1,bob,bob,0.7", "4,bob,b2,ada,ada,0.6", "4,bob,b2,bob,bob,0.4"),
]


def measured(tmp_path, *lines):
    (tmp_path / "theirs.csv").write_text("\n".join(lines), encoding="utf-8")
    return evaluate_scores(tmp_path / "theirs.csv")


def test_a_worked_file(tmp_path):
    (result,) = measured(tmp_path, HEADER, *WORKED, "5,bob,b3,ada,ada,NaN", "5,bob,b3,bob,bob,")
    assert (result.method, result.eer, result.rank1, result.probes, result.refused) == (
        "theirs",
        0.25,
        0.6,
        5,
        1,
    )


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    rows = [row.replace(",", ";").replace(".", ",") for row in [HEADER.upper(), "", *reversed(WORKED)]]
    (result,) = measured(tmp_path, "\ufeffScores of May", *rows)
    assert (result.eer, result.rank1) == (0.25, 0.75)


def test_without_probe_identifiers_there_are_no_ranks(tmp_path):
    rows = [",".join(row.split(",")[i] for i in (1, 4, 5)) for row in [HEADER, *WORKED]]
    (result,) = measured(tmp_path, *rows)
    assert result.eer == 0.25 and np.isnan(result.rank1)


def test_a_name_is_one_person_however_its_accents_are_encoded(tmp_path):
    (result,) = measured(tmp_path, HEADER, "1,Zoe\u0308,z1,z,Zo\u00eb,0.9", "1,Zoe\u0308,z1,b,bob,0.1")
    assert (result.genuine, result.impostor) == (1, 1)


@pytest.mark.parametrize(
    ("column", "rank1", "guessed"),
    [("score", 0.75, True), ("Distance", 0.75, False), ("similarity", 0.25, False)],
)
def test_distances_are_read_as_such(tmp_path, column, rank1, guessed):
    distances = [f"{row.rpartition(',')[0]},{1 - float(row.rpartition(',')[2])}" for row in WORKED]
    evaluation = measured(tmp_path, HEADER.replace("score", column), *distances)
    assert evaluation[0].rank1 == rank1
    assert any("read as distances" in note for note in evaluation.notes) == guessed


def test_one_persons_probes_give_no_interval(tmp_path):
    rows = [f"{n},ada,a{n},ada,ada,{own}\n{n},ada,a{n},bob,bob,{n}" for n, own in enumerate([9, 0, 1, 2])]
    evaluation = measured(tmp_path, HEADER, *rows)
    assert evaluation[0].rank1 == 0.25
    assert all(
        np.isnan([one.low, one.high]).all() for one in map(evaluation[0].estimates.get, ("rank1", "eer"))
    )
    assert "25.00% " in repr(evaluation) and "25.00 to" not in repr(evaluation)


def test_a_file_stands_beside_the_methods_and_is_paired_with_them(crowd, model, tmp_path):
    options = {"labels": crowd.labels, "protocol": "one-scan", "columns": {"late": [0, 0, 0, 1, 1] * 40}}
    alone = facet3d.evaluate(crowd.faces, model=model, **options)
    alone.write_scores(tmp_path)
    header, *rows = (tmp_path / "small.csv").read_text().splitlines()
    flipped = [f"{row.rpartition(',')[0]},{-float(row.rpartition(',')[2])!r}" for row in reversed(rows)]
    (tmp_path / "theirs.csv").write_text("\n".join([header.replace("score", "distance"), *flipped]))
    (tmp_path / "part.csv").write_text("\n".join([header, *rows[:800]]).replace("p000", "other"))

    both = facet3d.evaluate(crowd.faces, model=model, scores=tmp_path / "theirs.csv", by="late", **options)
    assert (
        both["theirs"].estimates["rank1"] == both["small"].estimates["rank1"] == alone[0].estimates["rank1"]
    )
    assert both["theirs"].by["late"]["1"].rates["rank1"] == both["small"].by["late"]["1"].rates["rank1"]
    difference = both.difference("theirs", "small")["rank1"]
    assert (difference.low, difference.high, both.notes) == (0, 0, alone.notes)
    both.write_probes(tmp_path / "probes.csv")
    assert len((tmp_path / "probes.csv").read_text().splitlines()) == 1 + 2 * 160

    notes = " ".join(
        facet3d.evaluate(crowd.faces, model=model, scores=tmp_path / "part.csv", **options).notes
    )
    assert "1 person whom the dataset does not" in notes and "not quite the same experiment" in notes


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([HEADER], "no scores"),
        ([HEADER, "1,ada,a1,ada,ada,nan", "1,ada,a1,bob,bob,nan"], "no scores"),
        ([HEADER, WORKED[1]], "no genuine score"),
        ([HEADER, WORKED[0]], "no impostor score"),
        ([HEADER.replace("score", "value"), *WORKED], "no column score"),
        (["0.5", "0.7"], "probe_subject_id"),
        ([HEADER, WORKED[0], "1,ada,a1,bob,bob,high"], "line 3.*'high'"),
        ([HEADER, "1,Ada,a1,ada,ada,1"], "'Ada' and 'ada'"),
        ([HEADER, "1,,a1,bob,bob,1"], "line 2.*both people"),
    ],
)
def test_bad_files(tmp_path, lines, cause):
    with pytest.raises(DatasetError, match=cause):
        measured(tmp_path, *lines)


def test_pyeer_and_a_plain_reader_find_our_figures_in_our_files(crowd, model, tmp_path):
    evaluation = facet3d.evaluate(crowd.faces, labels=crowd.labels, model=model, protocol="one-scan")
    evaluation.write_scores(tmp_path)
    _, fmr, fnmr = calculate_roc(*(np.loadtxt(tmp_path / f"small-{k}.txt") for k in ("genuine", "impostor")))
    assert evaluation[0].eer == pytest.approx(np.maximum(fmr, fnmr).min())

    lines = (tmp_path / "small.csv").read_text(encoding="utf-8").splitlines()
    assert lines[0] == HEADER
    searches = {}
    for row in sorted(csv.DictReader(lines), key=lambda row: -float(row["score"])):
        _, candidates = searches.setdefault(row["probe_key"], ([row["probe_subject_id"]], []))
        candidates.append((row["bio_ref_subject_id"], float(row["score"])))
    assert evaluation[0].cmc(10) == pytest.approx(get_cmc_curve(searches, 10))


@pytest.mark.parametrize("protocol", ["sessions", "open-set", "all-pairs"])
def test_our_files_read_back_with_refusals_and_odd_names(crowd, model, tmp_path, protocol):
    labels = [f'={label}, "名"\n!' for label in crowd.labels]
    ours = facet3d.evaluate(crowd.without(0, 5, 12).faces, labels=labels, model=model, protocol=protocol)
    ours.write_scores(tmp_path)
    again = evaluate_scores(tmp_path / "small.csv")
    assert again.corpus.names == ours.corpus.names
    assert "\n=" not in (tmp_path / "small.csv").read_text(encoding="utf-8").replace('"', "")
    for key in ("rank1", "eer", "fnmr_at_fmr", "fnir_at_fpir", "fta", "fte", "probes"):
        assert again.to_json()[0][key] == pytest.approx(ours.to_json()[0][key], abs=1e-4), key


def test_file_names_suit_any_system_and_never_collide():
    names = ["depth-dct:k=4", "Depth DCT k 4", "../x", "NUL", "名"]
    assert file_stems(names) == ["depth-dct-k-4", "depth-dct-k-4-2", "x", "nul-4", "method-5"]
