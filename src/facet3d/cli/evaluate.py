"""`facet3d evaluate`."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facet3d.cli.destinations import begins_with, check_destination
from facet3d.cli.options import BatchFlags, DatasetFlags, Fmr, Fpir
from facet3d.cli.output import Output
from facet3d.errors import UsageError

if TYPE_CHECKING:
    from facet3d.evaluation import Evaluation

_REPORT_FILES = "index.html", "table.csv", "table.tex", "probes.csv", "robustness.csv", "settings.json"


@dataclass
class ProtocolFlags:
    """Which scans are enrolled and which are probes."""

    protocol: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="sessions (the paper's), random-sessions, one-scan, open-set, all-pairs, or lists (by the "
            "column role). Repeat it for a table of methods by protocols. "
            "[default: lists if there is that column, sessions if there are enough, else one-scan]",
        ),
    ] = None
    train_sessions: Annotated[int, typer.Option(min=1, help="sessions: how many to enrol and train on.")] = 4
    splits: Annotated[int, typer.Option(min=1, help="sessions: how many such choices to average.")] = 5
    strangers: Annotated[
        float, typer.Option(help="open-set: the share of people who are never enrolled.")
    ] = 0.5
    pairs: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="all-pairs: compare only these. A CSV with columns probe and reference."
        ),
    ] = None
    seed: Annotated[
        int, typer.Option(min=0, help="For all that is drawn at random, by your own methods too.")
    ] = 0


@dataclass
class FileFlags:
    """What to write besides the tables."""

    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write an HTML report, with its figures and tables.")
    ] = None
    faces: Annotated[bool, typer.Option("--faces", help="Show individual people's faces in the report.")] = (
        False
    )
    figure_width: Annotated[
        float | None,
        typer.Option(
            metavar="MM", min=70, max=300, help="Size the report's figures for print: 89 is a column."
        ),
    ] = None
    probes: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each probe's result as CSV.")] = (
        None
    )
    save_scores: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write every score, for bob.bio.base and pyeer.")
    ] = None

    def check(self, score_files: list[Path]) -> None:
        """Find out before the long work, and not after it, that something cannot be written."""
        if (self.faces or self.figure_width) and not self.report:
            raise UsageError("--faces and --figure-width are for a report's pictures. Add --report DIR.")
        for folder in filter(None, (self.report, self.save_scores, self.probes and self.probes.parent)):
            if not next(part for part in (folder, *folder.absolute().parents) if part.exists()).is_dir():
                raise UsageError(
                    f"{folder} cannot be a folder, because a file is in the way. Choose another."
                )
        if self.probes:
            check_destination(self.probes, "a table of probes' results", begins_with(b"method,split,"))
        if self.report:
            for name in _REPORT_FILES:
                check_destination(self.report / name, "part of an earlier report", _is_in_a_report)
        if self.save_scores and self.save_scores.resolve() in {file.resolve().parent for file in score_files}:
            raise UsageError(f"{self.save_scores} holds the scores to be read. Save to another folder.")

    def write(self, evaluation: "Evaluation", out: Output) -> None:
        if self.probes:
            evaluation.write_probes(self.probes)
        if self.save_scores:
            evaluation.write_scores(self.save_scores)
        if self.report:
            page = evaluation.write_report(self.report, faces=self.faces, figure_width=self.figure_width)
            out.note(f"Report: {page}")


def evaluate(
    design: ProtocolFlags,
    files: FileFlags,
    layout: DatasetFlags,
    flags: BatchFlags,
    out: Output,
    dataset: Annotated[
        Path | None,
        typer.Argument(
            metavar="DATASET", help="A folder with one subfolder per person, a database, or a CSV manifest."
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A method such as depth-dct or cloud-ica+default, paper for the paper's twelve, baselines, "
            "or your own as file.py:object or encoder.onnx. Repeat it for more. [default: default]",
        ),
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A trained model to measure.")
    ] = None,
    train: Annotated[
        Path | None,
        typer.Option(metavar="DATASET", help="Train each method on these other people, as train does."),
    ] = None,
    sweep: Annotated[
        str | None,
        typer.Option(metavar="SIZES", help="Try each method at these sizes, such as 4..16 or best=20,40,80."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Break the results down by a manifest's column. Repeat it for more."
        ),
    ] = None,
    scores: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Measure a file of scores or distances (bob.bio.base's CSV), alone or beside the methods.",
        ),
    ] = None,
    robustness: Annotated[
        bool,
        typer.Option(
            "--robustness",
            help="Measure again as the probes get noise, sparseness, pose error and occlusion.",
        ),
    ] = False,
    degrade: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="The same for one kind, such as pose or noise=0.5,1,2. Repeat it for more."
        ),
    ] = None,
    simulated: Annotated[
        bool,
        typer.Option("--simulated", help="Label the results as simulated, where that is not recognised."),
    ] = False,
    fmr: Fmr = None,
    fpir: Fpir = None,
) -> None:
    """Measure how well methods recognise the people of a dataset."""
    from facet3d import evaluation as library
    from facet3d.matching import DEFAULT_FMR, DEFAULT_FPIR

    files.check(scores or [])
    asked_of_scans: dict[str, object] = {
        "method": method,
        "model": model,
        "train": train,
        "sweep": sweep,
        "by": by,
    }
    asked_of_scans |= {"robustness": robustness, "degrade": degrade, "fmr": fmr, "fpir": fpir}
    if dataset is not None:
        found, training = layout.load(dataset, out), train and DatasetFlags().load(train, out)
        with flags.open() as options, out.progress("Evaluating") as progress:
            evaluation = library.evaluate(
                found,
                method,
                model=model,
                train=training,
                scores=scores or (),
                sweep=sweep,
                by=by or (),
                robustness=_degradations(robustness, degrade or []),
                simulated=simulated,
                fmr=fmr or DEFAULT_FMR,
                fpir=fpir or DEFAULT_FPIR,
                progress=progress,
                **vars(design),
                **options,
            )
        evaluation.settings.update(vars(layout), dataset=str(dataset), train=train and str(train))
    elif not scores:
        raise UsageError("Give a DATASET, or a score file with --scores.")
    elif any((*asked_of_scans.values(), design.protocol, design.pairs)):
        raise UsageError("Methods and protocols need scans. Give a DATASET too, or --scores alone.")
    else:
        evaluation = library.evaluate_scores(scores, seed=design.seed, simulated=simulated)
    given = {**asked_of_scans, "scores": scores, "simulated": simulated}
    words = _words(given | _changed(design) | _changed(layout) | _changed(flags) | _changed(files))
    evaluation.settings["command"] = shlex.join(
        ["facet3d", "evaluate", *([str(dataset)] if dataset else []), *words]
    )
    for refusal in evaluation.refusals:
        out.refusal(refusal)
    show(evaluation, out)
    files.write(evaluation, out)


def _degradations(everything: bool, chosen: list[str]) -> list[str]:
    """--robustness adds the kinds that --degrade does not name."""
    from facet3d.evaluation.scoring.degradations import DEGRADATIONS, levels_to_try

    return [*chosen, *(kind for kind in DEGRADATIONS if everything and kind not in levels_to_try(chosen))]


def _changed(flags: Any) -> dict[str, object]:
    return {
        one.name: getattr(flags, one.name) for one in fields(flags) if getattr(flags, one.name) != one.default
    }


def _words(options: dict[str, object]) -> Iterator[str]:
    """The options as they would be typed, also where the demo gave them."""
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                yield f"--{name.replace('_', '-')}"
                yield from [] if value is True else [str(value)]


def _is_in_a_report(file: Path) -> bool:
    settings = file.with_name("settings.json")
    return settings.is_file() and begins_with(rb'{\s*"settings": {')(settings)


def show(evaluation: "Evaluation", out: Output) -> None:
    """Print a JSON line for each method, or the tables."""
    from facet3d.evaluation.report import summary

    for record in evaluation.to_json():
        out.result(record)
    for line in summary.lines(evaluation):
        out.say(line)
    for note in summary.notes(evaluation):
        out.note(note)
