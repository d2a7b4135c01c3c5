"""`facet3d dataset`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.destinations import check_destination
from facet3d.cli.options import DatasetFlags, DatasetPath
from facet3d.cli.output import Output

if TYPE_CHECKING:
    from facet3d.scans import Dataset

_PEOPLE_SHOWN = 10


def dataset(
    source: DatasetPath,
    flags: DatasetFlags,
    out: Output,
    manifest: Annotated[
        Path | None, typer.Option("--out", metavar="MANIFEST", help="Write the dataset as a CSV manifest.")
    ] = None,
) -> None:
    """Show the people and scans of a dataset, and the files that were skipped. No scan is read."""
    from facet3d.scans import is_manifest, load_dataset

    if manifest is not None:
        check_destination(manifest, "a manifest", is_manifest)
    found = load_dataset(source, layout=flags.layout, pattern=flags.pattern)
    missing = [entry.path for entry in found if not entry.path.exists()]
    if manifest is not None:
        found.write_manifest(manifest)
    record = {
        "ok": True,
        "layout": found.layout,
        "people": len(found.people),
        "scans": len(found),
        "columns": found.column_names,
        "skipped": [{"path": str(path), "reason": reason} for path, reason in found.skipped],
        "missing": [str(path) for path in missing],
    }
    out.result(record, f"Found {found.summary()}")
    _show_people(found, out)
    _show_left_out(found, missing, out)
    if manifest is not None:
        out.say(f"Wrote {manifest}")


def _show_people(found: "Dataset", out: Output) -> None:
    people = list(found.by_person().items())
    rows = [
        [person, len(entries), len({entry.session for entry in entries}), _short(entries[0].path, found)]
        for person, entries in people[:_PEOPLE_SHOWN]
    ]
    out.table(["Person", "Scans", "Sessions", "First scan"], rows)
    if len(people) > _PEOPLE_SHOWN:
        out.say(f"and {len(people) - _PEOPLE_SHOWN:,} more")
    if found.column_names:
        out.say(f"Other columns: {', '.join(found.column_names)}")


def _show_left_out(found: "Dataset", missing: list[Path], out: Output) -> None:
    groups = {"listed, but missing": missing} if missing else {}
    for path, reason in found.skipped:
        groups.setdefault(reason, []).append(path)
    if groups:
        rows = [[reason, len(paths), _short(paths[0], found)] for reason, paths in groups.items()]
        out.table(["Left out", "Files", "Such as"], rows)


def _short(path: Path, found: "Dataset") -> str:
    return str(path.relative_to(found.root) if path.is_relative_to(found.root) else path)
