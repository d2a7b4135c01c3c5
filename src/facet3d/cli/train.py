"""facet3d train"""

from pathlib import Path
from typing import Annotated

import typer

from facet3d.cli.destinations import check_destination
from facet3d.cli.options import BatchFlags, DatasetFlags, DatasetPath
from facet3d.cli.output import Output
from facet3d.errors import ModelError


def train(
    path: DatasetPath,
    flags: BatchFlags,
    datasets: DatasetFlags,
    out: Output,
    file: Annotated[Path, typer.Option("--out", metavar="FILE", help="The model file to write.")],
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Such as cloud-ica, depth-dct:k=8, cloud-ica+depth-dct or encoder.onnx."
        ),
    ] = "default",
    seed: Annotated[int, typer.Option(min=0, help="Chooses the people who are held out.")] = 0,
) -> None:
    """Fit and calibrate a method on labelled scans."""
    from facet3d import matching, training

    chosen = matching.as_method(method, seed)
    chosen.check_can_be_saved()
    check_destination(file, "a model", _is_model)
    file.parent.mkdir(parents=True, exist_ok=True)
    dataset = datasets.load(path, out)
    with flags.open() as options, out.progress("Training") as progress:
        model = training.train(
            dataset, chosen, seed=seed, progress=progress, on_refusal=out.refusal, **options
        )
    model.save(file)
    scans, accepted = len(dataset) - out.refused, model.calibration.accepted
    record = {
        "method": model.name,
        "features": model.matcher.features,
        "scans": scans,
        "refused": out.refused,
    }
    text = f"Trained {model.name} ({model.matcher.features} features) on {scans:,} scans: {file}"
    out.result({"ok": True, "model": str(file), **record, "accepted": accepted}, text)
    if accepted is not None:
        out.say(
            f"At the default threshold it accepts {accepted:.0%} of held-out pairs of one person's scans."
        )
        if accepted < 0.5:
            out.say("More people, several scans at enrolment or a looser --fmr would raise that.")
    if shortfall := model.calibration.shortfall(matching.DEFAULT_FMR):
        out.note(shortfall)


def _is_model(file: Path) -> bool:
    from facet3d.matching import Model

    try:
        Model.load(file)
    except ModelError:
        return False
    return True
