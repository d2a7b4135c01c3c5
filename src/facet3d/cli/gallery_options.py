"""What the commands that use a gallery share."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.destinations import begins_with, check_destination
from facet3d.cli.output import Output, to_stderr
from facet3d.text import write_csv

if TYPE_CHECKING:
    from facet3d.gallery import Gallery
    from facet3d.parallel import Progress

GalleryPath = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery file, such as people.db.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="An enrolled person's name.")]
Anyone = Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this person.")]
CsvFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a spreadsheet instead; - for standard output.")
]
Notes = Annotated[str | None, typer.Option(metavar="TEXT", help="Notes to keep, such as the consent given.")]
Expires = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Erase the person then: 2031-05-01, 2031-05-01T18:00, 30d or 12h."),
]


def open_gallery(path: Path, model: Path | None = None) -> "Gallery":
    from facet3d.gallery import Gallery

    return Gallery(path, model, interface="cli", on_warning=warn)


def warn(message: str) -> None:
    to_stderr(f"WARNING: {message}")


def private(file: Path, kind: str, start: bytes) -> Path:
    """Make `file` ready to hold personal data."""
    check_destination(file, kind, begins_with(start))
    file.touch(mode=0o600)
    if file.is_file():
        file.chmod(0o600)
    return file


def write_private_csv(
    file: Path, kind: str, columns: Sequence[str], records: Iterable[Mapping[str, object]]
) -> None:
    target = sys.stdout if str(file) == "-" else private(file, kind, ",".join(columns[:3]).encode() + b",")
    write_csv(target, columns, ([record[column] for column in columns] for record in records))


def migrate(gallery: "Gallery", out: Output, jobs: int | None = None) -> None:
    """Before a search or an enrolment, so that the user sees it. Says nothing unless it is due."""
    with ExitStack() as stack:
        bar: Progress | None = None

        def report(done: int, total: int | None) -> None:
            nonlocal bar
            if bar is None:
                out.note(f"Moving {gallery.path.name} to this release's model. If stopped, it resumes.")
                bar = stack.enter_context(out.progress("Migrating"))
            bar(done, total)

        notes = gallery.migrate(jobs=jobs, progress=report)
    for note in notes:
        out.note(note)


def parse_span(text: str) -> timedelta | None:
    """Days or hours, or None if it is neither."""
    span = re.fullmatch(r"(\d{1,5}) ?(D|DAYS?|H|HOURS?)", text.strip().upper())
    return timedelta(hours=int(span[1]) * (24 if span[2].startswith("D") else 1)) if span else None


def parse_expiry(text: str | None) -> datetime | None:
    """A span from now, or a time with the year first. Day first and month first cannot be told apart."""
    if text is None:
        return None
    if (span := parse_span(text)) is not None:
        return datetime.now() + span
    typed = text.strip().upper()
    if day := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", typed):
        typed = f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}{typed[day.end() :]}"
    try:
        return datetime.fromisoformat(typed)
    except ValueError:
        advice = "Write year-month-day, such as 2031-05-01, or a span, such as 30d."
        raise typer.BadParameter(f"{text!r} is not clear. {advice}", param_hint="--expires") from None
