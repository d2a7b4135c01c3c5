"""facet3d compare"""

from pathlib import Path
from typing import Annotated

import typer

from facet3d.cli.destinations import begins_with, check_destination
from facet3d.cli.options import Fmr, ScanFlags
from facet3d.cli.output import NO_MATCH, Output
from facet3d.errors import ScanError, UsageError

# 8 bits and four channels, which no depth image has.
_RGBA_PNG = rb"\x89PNG.{20}\x08\x06"


def compare(
    first: Annotated[Path, typer.Argument(metavar="SCAN", help="A scan file.")],
    second: Annotated[Path, typer.Argument(metavar="OTHER", help="The scan to compare it with.")],
    flags: ScanFlags,
    out: Output,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model from `train`. [default: the built-in one]")
    ] = None,
    fmr: Fmr = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw both faces and their difference in mm.")
    ] = None,
) -> None:
    """Say whether two scans show the same person."""
    from facet3d import matching
    from facet3d.batch import register_all

    if plot:
        _check_plot(plot, [first, second])
    loaded = matching.as_model(model)
    with flags.open() as options:
        results = list(register_all([first, second], **options))
    faces = [result for result in results if not isinstance(result, ScanError)]
    for result in results:
        if isinstance(result, ScanError):
            out.refusal(result)
    if out.refused:
        return

    comparison = matching.compare(faces[0], faces[1], model=loaded, fmr=fmr)
    if plot:
        from facet3d import export, pictures

        export.write_files(plot, {"": pictures.png(pictures.comparison(*faces))})
    verdict = "Same person" if comparison.match else "No match"
    text = f"{verdict}: score {comparison.score:.1f}, threshold {comparison.threshold:.1f}"
    out.result({"ok": True, **comparison.to_json()}, text)
    for note in comparison.notes:
        out.note(note)
    if not comparison.match:
        raise typer.Exit(NO_MATCH)


def _check_plot(plot: Path, scans: list[Path]) -> None:
    if plot.suffix.lower() != ".png":
        raise UsageError(f"The plot is a PNG picture, so end its name in .png, unlike {plot}.")
    if plot.resolve() in map(Path.resolve, scans):
        raise UsageError(f"The plot would overwrite the scan {plot}. Give it another name.")
    check_destination(plot, "a plot", begins_with(_RGBA_PNG))
