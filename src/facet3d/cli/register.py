"""facet3d register"""

import functools
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.options import BatchFlags, DatasetFlags
from facet3d.cli.output import Output
from facet3d.cli.sources import scan_files
from facet3d.errors import ScanError
from facet3d.text import counted

if TYPE_CHECKING:
    from facet3d.registration import Face

_SHOWN = ("nose_tip", "rotation", "units_per_mm", "quality")


def register(
    sources: Annotated[list[Path], typer.Argument(metavar="SCAN", help="Scan files, folders or manifests.")],
    flags: BatchFlags,
    datasets: DatasetFlags,
    out: Output,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", help="Write each face here as a mesh, a depth image and a picture."
        ),
    ] = None,
) -> None:
    """Find and align the face in each scan."""
    from facet3d import export
    from facet3d.batch import register_all
    from facet3d.registration.proportions import MOST_PEOPLE, odd_proportions

    scans = scan_files(sources, out, datasets)
    stems = export.mirrored_stems(scans, filter(Path.is_dir, sources), folder) if folder else []
    describe = functools.partial(_describe, with_files=folder is not None)
    sample: dict[Path, Face] = {}  # A face from each folder, since a person's scans usually share one.
    with flags.open() as options, out.progress("Registering") as progress:
        for number, result in enumerate(register_all(scans, describe, progress=progress, **options)):
            if isinstance(result, ScanError):
                out.refusal(result)
                continue
            face, files = result
            record = {name: getattr(face, name) for name in _SHOWN}
            if face.note:
                record["inferred_depth_scale"] = face.inferred_depth_scale
                out.note(face.note)
            if len(sample) < MOST_PEOPLE:
                sample.setdefault(scans[number].parent, face)
            if folder:
                record["files"] = [str(path) for path in export.write_files(stems[number], files)]
            decimals = max(round(-math.log10(record["units_per_mm"] / 10)), 0)  # to about 0.1 mm
            tip = ", ".join(f"{value:.{decimals}f}" for value in record["nose_tip"])
            text = f"{scans[number]}: quality {record['quality']:.2f}, nose tip at ({tip})"
            out.result({"path": str(scans[number]), "ok": True, **record}, text)
    if note := odd_proportions(sample.values()):
        out.note(note)
    if len(scans) > 1 or folder:
        done = f"Registered {len(scans) - out.refused:,} of {counted(len(scans), 'scan')}"
        out.note(f"{done}; the faces are in {folder}" if folder and out.refused < len(scans) else done)


def _describe(face: "Face", with_files: bool) -> tuple["Face", dict[str, bytes]]:
    from facet3d.export import face_files

    # Its points need not travel back from a cluster.
    return replace(face, points=face.points[:0].copy()), face_files(face) if with_files else {}
