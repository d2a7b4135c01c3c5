"""`facet3d evaluate`."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.destinations import begins_with, check_destination
from facet3d.cli.options import BatchFlags, DatasetFlags, Fmr, Fpir
from facet3d.cli.output import Output
from facet3d.errors import UsageError

if TYPE_CHECKING:
    from facet3d.evaluation import Evaluation

_REPORT_FILES = "index.html", "table.csv", "table.tex", "probes.csv", "settings.json"


@dataclass
class ProtocolFlags:
    """Which scans are enrolled and which are probes."""

    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="sessions (the paper's), one-scan, open-set, all-pairs, or lists (by the column role). "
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
    seed: Annotated[int, typer.Option(min=0, help="Draws the strangers and the bootstrap.")] = 0


@dataclass
class FileFlags:
    """What to write besides the tables."""

    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write an HTML report, with its figures and tables.")
    ] = None
    faces: Annotated[bool, typer.Option("--faces", help="Show individual people's faces in the report.")] = (
        False
    )
    probes: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each probe's result as CSV.")] = (
        None
    )
    save_scores: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write every score, for bob.bio.base and pyeer.")
    ] = None

    def check(self, score_files: list[Path]) -> None:
        """Find out before the long work, and not after it, that something cannot be written."""
        if self.faces and not self.report:
            raise UsageError("--faces adds pictures to a report. Add --report DIR.")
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
            out.note(f"Report: {evaluation.write_report(self.report, faces=self.faces)}")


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
            help="A method such as depth-dct or cloud-ica+default, paper for the paper's twelve, "
            "or module:object for your own. Repeat it for more. [default: default]",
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
        typer.Option(metavar="FILE", help="Measure a score file (bob.bio.base's CSV) in place of a dataset."),
    ] = None,
    fmr: Fmr = None,
    fpir: Fpir = None,
) -> None:
    """Measure how well methods recognise the people of a dataset."""
    from facet3d import evaluation as library
    from facet3d.matching import DEFAULT_FMR, DEFAULT_FPIR

    files.check(scores or [])
    if scores:
        if any((dataset, method, model, train, sweep, by, fmr, fpir, design.protocol, design.pairs)):
            raise UsageError(
                "--scores measures the file as it is. Leave out the dataset, methods and protocol."
            )
        evaluation = library.evaluate_scores(scores, seed=design.seed)
    elif dataset is None:
        raise UsageError("Give a DATASET, or a score file with --scores.")
    else:
        found, training = layout.load(dataset, out), train and DatasetFlags().load(train, out)
        with flags.open() as options, out.progress("Evaluating") as progress:
            evaluation = library.evaluate(
                found,
                method,
                model=model,
                train=training,
                sweep=sweep,
                by=by or (),
                fmr=fmr or DEFAULT_FMR,
                fpir=fpir or DEFAULT_FPIR,
                progress=progress,
                **vars(design),
                **options,
            )
        evaluation.settings.update(vars(layout), dataset=str(dataset), train=train and str(train))
    if "evaluate" in sys.argv:
        evaluation.settings["command"] = shlex.join(["facet3d", *sys.argv[1:]])
    for refusal in evaluation.refusals:
        out.refusal(refusal)
    show(evaluation, out)
    files.write(evaluation, out)


def _is_in_a_report(file: Path) -> bool:
    settings = file.with_name("settings.json")
    return settings.is_file() and begins_with(rb'{\s*"settings": {')(settings)


def show(evaluation: "Evaluation", out: Output) -> None:
    """Print a JSON line for each method, or the tables."""
    from facet3d.evaluation.report import summary, tables

    for record in evaluation.to_json():
        out.result(record)
    out.say(summary.headline(evaluation))
    for table in tables.tables(evaluation):
        out.say()
        out.table(table.header, table.rows, table.title)
        out.say(table.reading)
    out.say()
    for note in summary.notes(evaluation):
        out.note(note)
