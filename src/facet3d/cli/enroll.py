"""facet3d enroll"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from facet3d.cli.gallery_options import (
    Expires,
    GalleryPath,
    Notes,
    migrate,
    open_gallery,
    parse_expiry,
)
from facet3d.cli.live import enroll_live
from facet3d.cli.options import BatchFlags, DatasetFlags, Fps
from facet3d.cli.output import Output
from facet3d.cli.sources import scan_files
from facet3d.errors import ScanError, UsageError
from facet3d.text import counted


def enroll(
    gallery: GalleryPath,
    dataset: DatasetFlags,
    flags: BatchFlags,
    out: Output,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATASET|SCAN]", help="A dataset; or, with --name, scans of one person."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="Whose scans these are.")] = None,
    live: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="In place of scans, guide the person at a camera, as for watch."),
    ] = None,
    fps: Fps = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A trained model for a new gallery to embed.")
    ] = None,
    notes: Notes = None,
    expires: Expires = None,
    update: Annotated[
        bool, typer.Option("--update", help="Give --notes and --expires to a dataset's known people too.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Enrol a face even if it seems to be somebody else's.")
    ] = False,
) -> None:
    """Add people to a gallery, which the first enrolment creates.

    Scans that are there already are skipped, so an interrupted run can just be repeated.
    """
    until = parse_expiry(expires)
    if live is not None:
        for_frames = BatchFlags(camera=flags.camera, depth_scale=flags.depth_scale, jobs=flags.jobs)
        if name is None or sources or flags != for_frames or dataset != DatasetFlags():
            raise UsageError("--live needs --name. It takes no scans, and no options for scans or datasets.")
        with open_gallery(gallery, model) as people:
            enroll_live(people, name, live, flags, out, fps=fps, notes=notes, expires=until, force=force)
        return
    if not sources or fps is not None:
        raise UsageError("Give a dataset or scans, or else a camera with --live. Only that takes --fps.")
    pairs = _one_person(name, sources, out) if name is not None else _many_people(sources, dataset, out)
    added, is_new, update = 0, dict[str, bool](), update or name is not None
    enrolled = {}
    with open_gallery(gallery, model) as people, ExitStack() as stack:
        options = stack.enter_context(flags.open())
        migrate(people, out, flags.jobs)
        progress = stack.enter_context(out.progress("Enrolling"))
        results = people.enroll_stream(
            pairs, notes=notes, expires=until, update=update, force=force, progress=progress, **options
        )
        for (person, path), result in zip(pairs, results, strict=True):
            if isinstance(result, ScanError):
                out.refusal(result, name=person)
                continue
            added += result.added
            is_new.setdefault(result.person.name, result.new)
            if result.added:
                enrolled[result.person.id] = result.person
            text = f"{path}: {'enrolled' if result.added else 'already enrolled'} as {result.person.name}"
            out.result({"path": str(path), "ok": True, **result.to_json()}, text)
        if note := people.proportions_note(enrolled.values()):
            out.note(note)
        if out.refused < len(pairs):
            out.say(
                f"Added {counted(added, 'scan')}. {gallery} holds {counted(len(people), 'person', 'people')}."
            )
    _tell_who_is_new(is_new, out)
    if (notes or until) and not update and (known := sum(not new for new in is_new.values())):
        out.note(
            f"The notes and expiry of {counted(known, 'known person', 'known people')} are unchanged. "
            "--update changes those too."
        )


def _tell_who_is_new(is_new: dict[str, bool], out: Output) -> None:
    """A batch that is run again enrols anew whoever was removed meanwhile."""
    if new := [name for name in is_new if is_new[name]]:
        out.say(f"New to the gallery: {', '.join(new)}")


def _one_person(name: str, sources: list[Path], out: Output) -> list[tuple[str, Path]]:
    from facet3d.gallery.fields import check_name

    check_name(name)
    return [(name, path) for path in scan_files(sources, out)]


def _many_people(sources: list[Path], dataset: DatasetFlags, out: Output) -> list[tuple[str, Path]]:
    from facet3d.scans import is_manifest

    if len(sources) > 1 or (sources[0].is_file() and not is_manifest(sources[0])):
        raise UsageError("Give one dataset, or say whose scans these are with --name.")
    return [(entry.person, entry.path) for entry in dataset.load(sources[0], out)]
