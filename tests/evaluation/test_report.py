import csv
import json
import re
from statistics import NormalDist

import pytest
from PIL import Image

import facet3d
from facet3d.evaluation import evaluate_scores
from facet3d.evaluation.report import page as report_page
from facet3d.evaluation.report.curves import curves
from facet3d.matching import Method

MARKUP = '=<img src=x onerror="document.title=1"></td>{{ 7*7 }}'
OWN = "_a&b $x^$ <i>"
CURVES = {"rank-1", "cmc", "det", "scores"}
PAPERS = {"cloud", "depth", "voxels", "features", "cloud-bases", "depth-bases"}


def figures(folder, suffix="png"):
    return {path.stem for path in (folder / "figures").glob(f"*.{suffix}")}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def evaluation(crowd):
    methods = ["block-dft", Method(OWN, lambda face: face.depth[::20, ::20])]
    labels = [MARKUP + label for label in crowd.labels]
    columns = {MARKUP: [MARKUP, "-1.5"] * 100}
    return facet3d.evaluate(
        crowd.without(3).faces, methods, labels=labels, columns=columns, by=MARKUP, seed=7
    )


@pytest.fixture(scope="module")
def report(evaluation, tmp_path_factory):
    return evaluation.write_report(tmp_path_factory.mktemp("report") / "new", faces=True).parent


@pytest.fixture
def drawn_faces(monkeypatch):
    """Stands in for the paper's figures, and lists the face that they were asked to show."""
    shown = []
    monkeypatch.setattr(report_page, "anatomy", lambda face, *_: shown.append(face) or [])
    return shown


def test_the_page_opens_alone_and_names_stay_text(page, report, tmp_path):
    alone = tmp_path / "moved.html"
    alone.write_bytes((report / "index.html").read_bytes())
    page.goto(alone.as_uri())
    assert page.problems == []
    assert [url for url in page.requests if not url.startswith("data:")] == [alone.as_uri()]
    assert page.title() == "facet3d evaluation"

    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(figures(report)) and min(widths) > 1000
    text = page.inner_text("body")
    assert all(part in text for part in (f"{MARKUP}p000/4", OWN, "3D-RMA", "98.76%", "empty"))

    assert "not measured on these scans" in text and "FPIR" in text and "simulated" not in text
    assert page.locator("td strong").first.inner_text() == "block-dft"
    links = page.evaluate("[...document.querySelectorAll('a.file')].map(link => link.getAttribute('href'))")
    assert {"table.tex", "figures/det.pdf"} <= set(links) and all((report / link).is_file() for link in links)

    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 within its margins
    assert page.evaluate("[...document.querySelectorAll('table, img')].every(one => one.offsetWidth <= 718)")


def test_every_figure_is_also_a_file(report):
    assert figures(report) == figures(report, "pdf") >= CURVES | PAPERS | {"miss-1"}
    for name in figures(report):
        assert (report / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Image.open(report / "figures" / f"{name}.png").convert("L").getextrema()[0] < 100


def test_tables_and_settings(evaluation, report):
    table = rows(report / "table.csv")
    assert [(row["method"], float(row["rank1"])) for row in table] == [
        (r.method, r.rank1) for r in evaluation
    ]
    assert "fnmr_at_fmr_0.001" in table[0] and "fnmr_at_fmr_0.0001" not in table[0]

    latex = (report / "table.tex").read_text(encoding="utf-8")
    (best,) = evaluation.best()
    assert (
        best.method == "block-dft"
        and rf"\textbf{{{100 * best.rank1:.2f}\%}} & 98.76\%".replace("100.00", "100") in latex
    )
    assert r"\_a\&b \$x\textasciicircum{}\$ \textless{}i\textgreater{} & 20" in latex

    record = json.loads((report / "settings.json").read_text())
    assert (record["settings"]["seed"], record["versions"]["facet3d"]) == (7, facet3d.__version__)


def test_each_probe_has_a_row_that_no_spreadsheet_would_run(evaluation, report):
    probes = [row for row in rows(report / "probes.csv") if row["method"] == "block-dft"]
    assert len(probes) == 200
    assert sum(row["outcome"] == "hit" for row in probes) / 200 == evaluation[0].rank1
    (refused,) = (row for row in probes if row["outcome"] == "refused")
    assert (refused["person"], refused["error"], refused["rank"]) == (f"'{MARKUP}p000", "empty", "")
    assert refused[f"'{MARKUP}"] == "-1.5"
    for row in probes:
        if row["outcome"] == "miss":
            assert float(row["best_other_score"]) >= float(row["score"]) and int(row["rank"]) > 1


def test_without_faces_nobody_is_shown_or_left_from_before(crowd, tmp_path, drawn_faces):
    (tmp_path / "figures").mkdir()
    for name in ("miss-1.png", "depth.pdf", "mine.png"):
        (tmp_path / "figures" / name).touch()
    evaluation = facet3d.evaluate(crowd.faces, "depth-dct", labels=crowd.labels, sweep="3..4", splits=1)
    evaluation.write_report(tmp_path)
    assert figures(tmp_path) - figures(tmp_path, "pdf") == {"mine"}
    assert figures(tmp_path, "pdf") == {"sweep", "cmc", "det", "scores"}
    (shown,) = drawn_faces
    assert min(abs(shown.depth - face.depth).mean() for face in crowd.faces) > 1


def test_a_few_people_are_not_even_averaged(crowd_of, model, tmp_path, drawn_faces):
    few = crowd_of(4, 3, noise=0.01)
    page = facet3d.evaluate(few.faces, labels=few.labels, model=model, protocol="open-set").write_report(
        tmp_path
    )
    assert drawn_faces == [] and figures(tmp_path) == {"cmc", "det", "open-set", "scores"}
    assert "Too few data for an FMR of 0.1%" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("scores", ["a,a,1\na,b,1", "a,a,inf\na,b,-inf"], ids=repr)
def test_the_least_of_score_files_still_give_a_report(tmp_path, scores):
    lines = ["probe,probe_subject_id,bio_ref_subject_id,score", *(f"1,{line}" for line in scores.split())]
    (tmp_path / "scores.csv").write_text("\n".join(lines))
    page = evaluate_scores(tmp_path / "scores.csv").write_report(tmp_path, faces=True)
    assert "Score file: " in page.read_text(encoding="utf-8")
    assert rows(tmp_path / "table.csv")[0]["probes"] == "1"


def test_several_protocols_at_the_width_of_a_column(crowd_of, tmp_path, drawn_faces):
    few, protocols = crowd_of(8, 5), ["sessions", "one-scan"]
    evaluation = facet3d.evaluate(
        few.faces, ["depth-dct:k=3", "eigenfaces"], labels=few.labels, protocol=protocols, simulated=True
    )
    text = evaluation.write_report(tmp_path, figure_width=88.9).read_text(encoding="utf-8")
    assert "The scans are simulated" in text and "Methods by protocols" in text
    assert "simulated" in (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert {"det-sessions", "det-one-scan"} <= figures(tmp_path)
    for file in (tmp_path / "figures").glob("*.pdf"):
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", file.read_bytes())[1]) == pytest.approx(
            3.5 * 72
        )
    assert [row["protocol"] for row in rows(tmp_path / "table.csv")] == ["sessions", "sessions", "one-scan"]


def test_an_eer_below_the_first_step_of_the_fnmr_is_in_view(tmp_path):
    lines = ["probe_subject_id,bio_ref_subject_id,score", "a,a,0.5", *["b,b,2"] * 131]
    (tmp_path / "s.csv").write_text("\n".join([*lines, *["a,b,0"] * 3993, *["a,b,1"] * 7]))
    (axes,) = next(curves(evaluate_scores(tmp_path / "s.csv"), "scores")).figure.axes
    ((x, y),) = axes.collections[0].get_offsets()
    assert x == y == pytest.approx(NormalDist().inv_cdf(0.00175))
    assert axes.get_xlim()[0] < x and axes.get_yticks()[0] < y
