import itertools
import shutil

import pytest
from PIL import Image

import facet3d
from facet3d.cli.demo_data import posed_people


@pytest.fixture(scope="module")
def posed():
    (ada, again), (grace, _) = itertools.islice(posed_people(sessions=2), 2)
    return {"ada": ada.scan, "ada-again": again.scan, "grace": grace.scan}


@pytest.fixture
def faces(posed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, scan in posed.items():
        facet3d.register(scan).save(f"{name}.face")


@pytest.mark.parametrize(("other", "status"), [("ada-again.face", 0), ("grace.face", 1)])
def test_the_status_is_the_decision(cli, faces, other, status):
    done = cli("compare", "ada.face", other, "--json", "--fmr", "1%", "--plot", "both.png")
    [record] = done.records
    assert (done.status, record["ok"], record["match"]) == (status, True, status == 0)
    assert record["threshold"] == pytest.approx(2)
    assert record["score"] == pytest.approx(facet3d.compare("ada.face", other).score)
    width, height = Image.open("both.png").size
    assert width > 2 * height


def test_each_refused_scan_is_reported_and_nothing_is_scored(cli, faces):
    done = cli("compare", "absent.ply", "gone.ply", "--json")
    assert done.status == 3
    assert [(record["path"], record["ok"]) for record in done.records] == [
        ("absent.ply", False),
        ("gone.ply", False),
    ]


@pytest.mark.parametrize("plot", ["depth.png", "plot.pdf"])
def test_the_plot_must_be_a_png_that_is_not_a_scan(cli, faces, plot):
    assert cli("compare", "ada.face", "depth.png", "--plot", plot).status == 2


def test_a_trained_model_is_the_librarys_and_compare_takes_it(cli, stripes_dataset, tmp_path):
    dataset = shutil.copytree(stripes_dataset, tmp_path / "dataset")
    (dataset / "p0000/7.xyz").touch()
    model = tmp_path / "models/dct.safetensors"
    done = cli("train", dataset, "--method", "depth-dct", "--out", model, "--json")
    *refusals, summary = done.records
    assert done.status == 3
    assert "121 scans" in done.stderr
    assert str(dataset / "p0000/7.xyz") in [record["path"] for record in refusals]
    assert (summary["method"], summary["features"], summary["scans"]) == (
        "depth-dct",
        121,
        121 - len(refusals),
    )
    assert summary["accepted"] == facet3d.Model.load(model).calibration.accepted

    with pytest.warns(UserWarning, match="Left out"):
        assert facet3d.train(dataset, "depth-dct").to_bytes() == model.read_bytes()
    scan = dataset / "p0001/1.xyz"
    assert cli("compare", scan, scan, "--model", model, "--fmr", "5%", "--json").records[0]["match"]


@pytest.mark.parametrize(
    ("method", "message"), [("laplacianfaces", "cloud-ica"), ("depth-dct", "not a model")]
)
def test_train_checks_its_arguments_before_any_work(cli, stripes_dataset, tmp_path, method, message):
    (tmp_path / "people.db").write_text("precious")
    done = cli("train", stripes_dataset, "--method", method, "--out", tmp_path / "people.db")
    assert (done.status, (tmp_path / "people.db").read_text()) == (2, "precious")
    assert message in done.stderr
    assert "Found" not in done.stderr


def test_simulate_writes_a_dataset_but_not_over_one(cli, tmp_path):
    done = cli("simulate", tmp_path, "--people", 2, "--sessions", 3, "--json")
    assert (done.status, done.records[0]["scans"]) == (0, 6)
    assert [len(scans) for scans in facet3d.load_dataset(tmp_path).by_person().values()] == [3, 3]
    assert cli("simulate", tmp_path).status == 2


def test_a_plot_replaces_a_plot_and_never_a_depth_image(cli, faces):
    Image.new("I;16", (8, 8), 500).save("other.png")
    assert cli("compare", "ada.face", "ada.face", "--plot", "other.png").status == 2
    assert Image.open("other.png").size == (8, 8)
    assert [cli("compare", "ada.face", "ada.face", "--plot", "plot.png").status for _ in range(2)] == [0, 0]
