"""Putting the report together."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib.style
import numpy as np

from facet3d.arrays import Ints
from facet3d.batch import register_all
from facet3d.evaluation.corpus import ordinals
from facet3d.evaluation.protocols import PROTOCOLS
from facet3d.evaluation.report import exports, files, misses, summary, tables
from facet3d.evaluation.report.anatomy import anatomy, average
from facet3d.evaluation.report.curves import curves
from facet3d.evaluation.report.drawing import Drawn, style
from facet3d.evaluation.report.latex import latex
from facet3d.evaluation.result import Results
from facet3d.evaluation.statistics.bootstrap import REPLICATES
from facet3d.registration import Face
from facet3d.text import counted, printable

_SAMPLE_SCANS = 100
_MOST_COMPONENTS = 20
# An average of fewer people, or a basis with fewer behind it, would begin to show somebody.
_LEAST_PEOPLE, _PEOPLE_PER_COMPONENT = 5, 4

_FIGURE_NAMES = (
    *("rank-1", "sweep", "cmc", "det", "open-set", "scores", "robustness", "robustness-eer"),
    *("cloud", "depth", "voxels", "features", "cloud-bases", "depth-bases", "miss-[0-9]"),
)


class Saved(NamedTuple):
    name: str
    title: str
    caption: str
    png_base64: str


def write_report(evaluation: Results, folder: Path, *, faces: bool, figure_width: float | None) -> Path:
    figures, settings_of_figures = folder / "figures", style(figure_width)
    figures.mkdir(parents=True, exist_ok=True)
    # An earlier report here may have shown faces that this one must not.
    for name, ending in itertools.product(_FIGURE_NAMES, ["", *(f"-{protocol}" for protocol in PROTOCOLS)]):
        for stale in figures.glob(f"{name}{ending}.p[nd][gf]"):
            stale.unlink()

    parts = evaluation.by_protocol()
    with_faces = [result for result in parts[0] if result.protocol == parts[0].protocols[0]]
    best = replace(evaluation, results=with_faces).best()[0]
    worst = misses.worst(best)
    with matplotlib.style.context(["default", settings_of_figures]):
        curve_figures = _save(_curves(evaluation), figures)
        subject, drawn = _anatomy(evaluation, faces)
        anatomy_figures = _save(drawn, figures)
        miss_figures = _save(_overlays(evaluation, worst) if faces else [], figures)

    settings = evaluation.settings | {
        "simulated": evaluation.simulated == 1,
        "bootstrap_replicates": REPLICATES,
    }
    record = json.dumps({"settings": settings, "versions": files.versions()}, indent=2, default=str)
    (folder / "settings.json").write_text(record + "\n", encoding="ascii")
    main, origin = tables.main_table(evaluation), summary.origin(evaluation)
    (folder / "table.tex").write_text(latex(main, origin), encoding="utf-8")
    files.write_table(folder / "table.csv", evaluation.results)
    if best.robustness:
        files.write_robustness(folder / "robustness.csv", evaluation.results)
    exports.write_probes(folder / "probes.csv", evaluation)

    corpus = evaluation.corpus
    keys = {id(error): corpus.keys[scan] for scan, error in evaluation.refused_scans.items()}
    page = _template().render(
        origin=origin,
        simulated=evaluation.simulated == 1,
        notes=[note for note in summary.notes(evaluation) if note != origin],
        overview=main if len(parts) > 1 else None,
        parts=[
            (summary.headline(part), summary.verdict(part), tables.tables(part), tables.further_tables(part))
            for part in parts
        ],
        figure_width=figure_width,
        curves=curve_figures,
        subject=subject,
        anatomy=anatomy_figures,
        best=best,
        misses=worst,
        miss_figures=miss_figures,
        corpus=corpus,
        refusals=[(keys.get(id(error), error.path), error) for error in evaluation.refusals],
        faces=faces,
        settings={
            name: value
            for name, value in settings.items()
            if value not in (None, [], {}) and value is not False
        },
        versions=files.versions(),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _curves(evaluation: Results) -> Iterator[Drawn]:
    for protocol in evaluation.protocols:
        for drawn in curves(evaluation, protocol):
            labelled = drawn._replace(name=f"{drawn.name}-{protocol}", title=f"{drawn.title}: {protocol}")
            yield labelled if len(evaluation.protocols) > 1 else drawn


def _anatomy(evaluation: Results, faces: bool) -> tuple[str, Iterable[Drawn]]:
    """A sentence on whose face the paper's figures show, and the figures."""
    corpus = evaluation.corpus
    if evaluation.quality is None:
        return "", []
    usable = np.flatnonzero(~np.isnan(evaluation.quality))
    # Everyone's first scan, then everyone's second, so that nobody outweighs the others.
    turn = ordinals(corpus.people[usable].tolist())
    rounds = int((np.bincount(turn) >= np.bincount(turn)[0] / 2).sum())
    sample = _faces(
        evaluation, usable[np.argsort(turn, kind="stable")][: min(_SAMPLE_SCANS, (turn < rounds).sum())]
    )
    people = len(set(corpus.people[list(sample)].tolist()))
    if not sample or (people < _LEAST_PEOPLE and not faces):
        return "With so few people, even their average would show someone. Add --faces for these figures.", []
    shown = list(sample.values())
    components = min(_MOST_COMPONENTS, (len(shown) if faces else people) // _PEOPLE_PER_COMPONENT)
    source = f"{counted(len(shown), 'scan')} of {counted(people, 'person', 'people')}"
    subject = f"the scan {corpus.keys[next(iter(sample))]}" if faces else f"the average of {source}"
    bases = f" The basis faces are from a set of {components}, fitted on {source if faces else 'those'}."
    return f"These figures show {subject}.{bases if components else ''}", anatomy(
        shown[0] if faces else average(shown), shown, components
    )


def _overlays(evaluation: Results, worst: list[misses.Miss]) -> Iterable[Drawn]:
    caption = (
        "Red is where the probe stands in front, and grey was not seen in both. Blue skin is a filled hole."
    )
    for number, miss in enumerate(worst, 1):
        found = _faces(evaluation, np.array(miss[:3]))
        if len(found) == 3:
            yield Drawn(
                f"miss-{number}", evaluation.corpus.keys[miss.probe], caption, misses.overlay(*found.values())
            )


def _faces(evaluation: Results, scans: Ints) -> dict[int, Face]:
    """Registering a few scans again is cheaper than keeping every face. A file that has gone is skipped."""
    sources = evaluation.corpus.sources
    results = register_all([sources[scan] for scan in scans] if sources else [], **evaluation.options)
    return {scan: face for scan, face in zip(scans.tolist(), results, strict=False) if isinstance(face, Face)}


def _save(figures: Iterable[Drawn], folder: Path) -> list[Saved]:
    saved = []
    for name, title, caption, figure in figures:
        picture = folder / f"{name}.png"
        figure.savefig(picture, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine("none")
        figure.savefig(picture.with_suffix(".pdf"), metadata={"CreationDate": None})
        saved.append(Saved(name, title, caption, base64.b64encode(picture.read_bytes()).decode()))
    return saved


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
