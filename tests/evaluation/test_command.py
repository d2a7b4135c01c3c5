import shutil
from pathlib import Path

import pytest

import facet3d

FEATURES = [799, 50, 50, 127, 121, 84, 108, 180, 432, 50, 50, 127]

OWN_METHOD = """
import facet3d
from sklearn.decomposition import PCA

profile = facet3d.Method("profile", lambda face: face.depth[:, 36], PCA(7))
"""


@pytest.fixture(scope="module")
def folder(crowd, save_crowd):
    return save_crowd(crowd)


def test_the_papers_table_from_raw_scans(cli, stripes_dataset):
    run = cli("evaluate", stripes_dataset, "--method", "paper", "--min-quality", 0, "--json")
    records = [record for record in run.records if "method" in record]
    assert [record["features"] for record in records] == FEATURES
    for record in records:
        assert (record["protocol"], record["probes"], record["splits"]) == ("sessions", 200, 5)
        assert record["rank1"] > 0.7 and record["eer"] < 0.25 and 0 <= record["fnmr_at_fmr"]["0.001"] < 1
    assert records[1]["paper_rank1"] == 0.9979
    assert records[1]["difference"]["rank1"] == pytest.approx(records[1]["rank1"] - records[0]["rank1"])
    assert "20 people" in run.stderr and "simulated" in run.stderr and records[0]["simulated"]


def test_truth_csv_gives_the_columns_and_the_cache_the_same_figures(cli, stripes_dataset, tmp_path):
    arguments = "evaluate", stripes_dataset / "truth.csv", "--protocol", "open-set", "--by", "Expression"
    first, second = (cli(*arguments, "--cache", tmp_path, "--json").records[-1] for _ in range(2))
    assert first == second and any(tmp_path.iterdir())
    assert sum(group["probes"] for group in first["by"]["expression"].values()) == 50
    assert first["method"] == "default" and {"fmr", "fpir", "named"} <= first["decisions"]["intervals"].keys()


def test_the_table_stands_beside_the_papers_only_under_its_protocol(cli, folder, model, tmp_path):
    run = cli("evaluate", folder, "--method", "block-dft")
    assert run.status == 0 and "Paper, 3D-RMA" in run.stdout and "98.76%" in run.stdout

    model.save(tmp_path / "model")
    options = "--protocol", "one-scan", "--train", folder, "--model", tmp_path / "model"
    run = cli("evaluate", folder, "--method", "block-dft", *options)
    assert "3D-RMA" not in run.stdout and "Difference from block-dft" in run.stdout
    assert "share 40 people" in run.stderr


def test_a_refused_scan_is_reported_and_the_rest_are_done(cli, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "p003" / "2.face").write_bytes(b"")
    run = cli("evaluate", copy, "--method", "depth-dct:k=4", "--json")
    refusal, record = run.records
    assert (run.status, refusal["ok"], refusal["path"]) == (3, False, str(copy / "p003" / "2.face"))
    assert (record["refused"], record["probes"]) == (1, 200)


@pytest.mark.parametrize("name", ["my_methods:profile", "my_methods.py:profile"])
def test_a_users_own_method(cli, folder, tmp_path, monkeypatch, name):
    (tmp_path / "my_methods.py").write_text(OWN_METHOD)
    monkeypatch.chdir(tmp_path)
    (record,) = cli("evaluate", folder, "--method", name, "--json").records
    assert (record["method"], record["features"]) == ("profile", 7)


def test_saved_scores_are_measured_alike(cli, folder, tmp_path):
    files = "--save-scores", tmp_path, "--probes", tmp_path / "new" / "probes.csv"
    ours = cli("evaluate", folder, "--method", "depth-dct", "--sweep", "3,5", "--splits", 1, *files, "--json")
    again = cli(
        "evaluate",
        *(part for k in (3, 5) for part in ("--scores", tmp_path / f"depth-dct-k-{k}.csv")),
        "--json",
    )
    for key in ("rank1", "eer", "intervals"):
        assert [record[key] for record in again.records] == [record[key] for record in ours.records]
    assert len((tmp_path / "new" / "probes.csv").read_text().splitlines()) == 1 + 2 * 40


def test_nothing_is_written_unless_asked(cli, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = set(folder.rglob("*"))
    assert cli("evaluate", folder, "--method", "depth-dct:k=3").status == 0
    assert set(folder.rglob("*")) == before and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([], "Give a DATASET"),
        (["--method", "icp", "--scores", "scores.csv"], "Give a DATASET too"),
        (["data", "--faces"], "--report"),
        (["data", "--figure-width", "89"], "--report"),
        (["data", "--report", f"{__file__}/report"], "a file is in the way"),
        (["--scores", "missing.csv"], "missing.csv"),
    ],
)
def test_wrong_usage(cli, arguments, remedy):
    run = cli("evaluate", *arguments)
    assert run.status == 2 and remedy in run.stderr


def test_a_model_says_how_many_of_the_people_it_has_seen(cli, stripes_dataset, tmp_path):
    seen = shutil.copytree(
        stripes_dataset, tmp_path / "seen", ignore=shutil.ignore_patterns("p001?", "*.csv")
    )
    cli("train", seen, "--method", "depth-dct:k=5", "--min-quality", 0, "--out", tmp_path / "model")
    run = cli("evaluate", stripes_dataset, "--model", tmp_path / "model", "--protocol", "one-scan")
    assert "share 10 people" in run.stderr and "own thresholds" in run.stdout


@pytest.mark.parametrize(
    ("option", "target"), [("--probes", "probes.csv"), ("--report", ""), ("--save-scores", "")]
)
def test_no_output_replaces_an_input(cli, tmp_path, option, target):
    scores = "probe_subject_id,bio_ref_subject_id,score\na,a,2\na,b,1\nb,b,3\nb,a,0\n"
    (tmp_path / "probes.csv").write_text(scores)
    command = "evaluate", "--scores", tmp_path / "probes.csv", option
    assert cli(*command, tmp_path / target).status == 2
    assert (tmp_path / "probes.csv").read_text() == scores
    assert [cli(*command, tmp_path / "new" / target).status for _ in range(2)] == [0, 0]


def test_several_protocols_give_one_table_and_the_figures_of_each_alone(cli, folder):
    methods = "--method", "depth-dct:k=4", "--method", "eigenfaces:k=8"
    protocols = "--protocol", "sessions", "--protocol", "One-Scan"
    together = cli("evaluate", folder, *methods, *protocols, "--json").records
    alone = cli("evaluate", folder, *methods, "--json").records
    alone += cli("evaluate", folder, *methods[2:], *protocols[2:], "--json").records
    keys = "method", "protocol", "rank1", "eer", "intervals", "difference"
    assert [[one[key] for key in keys] for one in together] == [[one[key] for key in keys] for one in alone]

    run = cli("evaluate", folder, *methods, *protocols)
    table = [line.split() for line in run.stdout.partition("Methods by protocols\n")[2].splitlines()]
    rank1 = [f"{one['rank1']:.2%}" for one in together]
    assert table[0] == ["Method", "Rate", "sessions", "one-scan"]
    assert (table[2][2:], table[4][2:]) == ([rank1[0], "-"], rank1[1:])
    assert run.status == 0 and "Not run under one-scan: depth-dct:k=4. It has to learn" in run.stderr


def test_the_papers_methods_run_as_far_as_a_small_dataset_allows(cli, crowd_of, save_crowd):
    small = save_crowd(crowd_of(6, 5))
    run = cli("evaluate", small, "--method", "paper", "--splits", 1, "--json")
    learned = ["cloud-ica", "cloud-nmf", "depth-ica", "depth-nmf"]
    assert (run.status, len(run.records)) == (0, 8)
    assert [one["method"] for one in run.records[0]["skipped"]] == learned
    assert f"{', '.join(learned)}. 50 components need 51 training scans, and there are 24" in run.stderr
    assert cli("evaluate", small, "--method", "depth-dct", "--method", "cloud-ica").status == 2
    assert cli("evaluate", small, "--method", "paper", "--protocol", "one-scan").status == 2


def test_a_model_is_labelled_by_its_files_name(cli, folder, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = ["site.safetensors", "a/m.safetensors", "b/m.safetensors"]
    for file in map(Path, files):
        file.parent.mkdir(exist_ok=True)
        model.save(file)
    run = cli("evaluate", folder, "--protocol", "one-scan", *(f"--model={file}" for file in files), "--json")
    assert [Path(record["method"]).as_posix() for record in run.records] == ["site", *files[1:]]


def test_real_scans_among_simulated_ones_are_not_called_simulated(stripes_dataset, folder):
    simulated, other = (
        sorted(stripes_dataset.glob("p000[01]/[12].xyz")),
        sorted(folder.glob("p000/[12].face")),
    )
    mixed = facet3d.evaluate([*simulated, *other], "normals", labels="aabbcc", min_quality=0)
    assert "Some of the scans are simulated" in repr(mixed) and not mixed.to_json()[0]["simulated"]
