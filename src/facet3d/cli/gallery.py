"""facet3d gallery: looking after a gallery and the people in it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli import safekeeping
from facet3d.cli.gallery_options import (
    Anyone,
    CsvFile,
    Expires,
    GalleryPath,
    Name,
    Notes,
    migrate,
    open_gallery,
    parse_expiry,
    private,
    write_private_csv,
)
from facet3d.cli.options import Fmr, Fpir
from facet3d.cli.output import Output, local_time
from facet3d.errors import UsageError
from facet3d.text import counted

if TYPE_CHECKING:
    from facet3d.gallery import Person

_COLUMNS = ["id", "name", "scans", "notes", "enrolled", "expires"]


def list_people(
    gallery: GalleryPath,
    out: Output,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only names that contain this.")] = "",
    csv: CsvFile = None,
) -> None:
    """List the people, in order of enrolment, and erase those who have expired."""
    with open_gallery(gallery) as people:
        people.keep_up()
        found = people.people(search) if csv is None else people.export_people(search)
    if csv is not None:
        write_private_csv(csv, "a list of people", _COLUMNS, (person.to_json() for person in found))
    elif out.json:
        for person in found:
            out.result(person.to_json())
    else:
        out.table(_COLUMNS, map(_cells, found), counted(len(found), "person", "people"))


def scans(gallery: GalleryPath, name: Name, out: Output) -> None:
    """List one person's scans."""
    with open_gallery(gallery) as people:
        theirs = people.scans(name)
    for scan in theirs:
        out.result(scan.to_json())
    rows = [(scan.id, scan.file or "", f"{scan.quality:.2f}", local_time(scan.enrolled)) for scan in theirs]
    out.table(["id", "file", "quality", "enrolled"], rows)


def remove(
    gallery: GalleryPath,
    name: Name,
    out: Output,
    scan: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this scan; `gallery scans` shows the ids.")
    ] = None,
) -> None:
    """Erase a person, or one scan of theirs, from the file. Backups are not touched."""
    with open_gallery(gallery) as people:
        if scan is None:
            person = people.remove(name)
            text = f"Erased {person.name} and {counted(person.scans, 'scan')}."
        else:
            person = people.person(name)
            people.remove_scan(person, scan)
            rest = f"{person.name} has {counted(person.scans - 1, 'scan')} left"
            text = f"Erased scan {scan}. {rest}{'' if person.scans > 1 else ', and is erased too'}."
    out.result({"ok": True, "id": person.id, "name": person.name, "scan": scan}, text)


def rename(
    gallery: GalleryPath,
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    out: Output,
) -> None:
    """Change a person's name. Their id stays."""
    with open_gallery(gallery) as people:
        person = people.rename(name, new_name)
    out.result({"ok": True, **person.to_json()}, f"{name} is now {person.name}.")


def annotate(
    gallery: GalleryPath, name: Name, out: Output, notes: Notes = None, expires: Expires = None
) -> None:
    """Change a person's notes or expiry. --notes "" and --expires never clear them."""
    if notes is None and expires is None:
        raise UsageError("Give --notes or --expires.")
    until = ... if expires is None else None if expires.lower() == "never" else parse_expiry(expires)
    with open_gallery(gallery) as people:
        person = people.annotate(name, notes=... if notes is None else notes, expires=until)
    out.result({"ok": True, **person.to_json()})
    out.table(_COLUMNS, [_cells(person)])


def export(
    gallery: GalleryPath,
    name: Name,
    out: Output,
    file: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Where to write. [default: standard output]")
    ] = None,
) -> None:
    """Give what is stored about one person, as JSON."""
    with open_gallery(gallery) as people:
        document = json.dumps(people.export(name))
    if file is None:
        print(document)
    else:
        private(file, "an export", b'{"id": ').write_text(document, encoding="ascii")
        out.result({"ok": True, "path": str(file)}, f"Wrote {file}. It holds a recognisable face.")


def log(gallery: GalleryPath, out: Output, name: Anyone = None) -> None:
    """Show every change, export, backup and look at a face, by id."""
    with open_gallery(gallery) as people:
        changes = people.changes(name)
    for change in changes:
        out.result(change.to_json())
    rows = (
        (local_time(c.time), c.action, c.person or c.about or "", c.scan or "", c.interface, c.key or "")
        for c in changes
    )
    out.table(["time", "action", "person or key", "scan", "interface", "asked by"], rows)


def calibrate(
    gallery: GalleryPath,
    out: Output,
    fmr: Fmr = None,
    fpir: Fpir = None,
    force: Annotated[
        bool, typer.Option("--force", help="Rest on the enrolled people alone, however few.")
    ] = False,
) -> None:
    """Set the thresholds from the enrolled people, and keep the rates that are given."""
    from facet3d.registration.proportions import MOST_PEOPLE

    with open_gallery(gallery) as people:
        migrate(people, out)
        calibration = people.calibrate(fmr=fmr, fpir=fpir, force=force)
        rates, size = people.rates, len(people)
        if note := people.proportions_note(people.people(limit=MOST_PEOPLE)):
            out.note(note)
    shortfall = calibration.shortfall(rates.search_fmr(size))
    record = {"ok": True, "pairs": calibration.pairs, "fmr": rates.fmr, "fpir": rates.fpir}
    text = (
        f"Calibrated on {counted(calibration.pairs, 'pair')} of people, "
        f"for FMR {rates.fmr * 100:g}% and FPIR {rates.fpir * 100:g}%."
    )
    out.result(record | {"notes": [shortfall] if shortfall else []}, text)
    if shortfall:
        out.note(shortfall)


def rebuild(
    gallery: GalleryPath,
    out: Output,
    model: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Change to this model, or to this release's with `default`."),
    ] = None,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Scans to work on at once.")] = None,
) -> None:
    """Encode every stored scan again. If stopped, it resumes. The gallery's own calibration lapses."""
    from facet3d.cli.compiling import announce_compilation
    from facet3d.matching import Model

    announce_compilation()
    with open_gallery(gallery) as people, out.progress("Rebuilding") as progress:
        count = people.rebuild(Model.default() if model == "default" else model, jobs=jobs, progress=progress)
        name = people.model.name
    text = f"Rebuilt {counted(count, 'person', 'people')} with the model {name}, calibrated as it came."
    out.result({"ok": True, "people": count, "model": name}, text)


def _cells(person: "Person") -> list[object]:
    return [
        person.id,
        person.name,
        person.scans,
        person.notes or "",
        local_time(person.enrolled),
        local_time(person.expires),
    ]


COMMANDS = {
    "list": list_people,
    "scans": scans,
    "remove": remove,
    "rename": rename,
    "annotate": annotate,
    "export": export,
    "log": log,
    "calibrate": calibrate,
    "rebuild": rebuild,
    **safekeeping.COMMANDS,
}
