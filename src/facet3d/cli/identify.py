"""facet3d identify and facet3d verify"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facet3d.cli.gallery_options import GalleryPath, Name, migrate, open_gallery
from facet3d.cli.options import Fmr, Fpir, ScanFlags, ScanPaths
from facet3d.cli.output import NO_MATCH, Output
from facet3d.cli.sources import scan_files
from facet3d.cli.startup import start_quickly
from facet3d.errors import ScanError

if TYPE_CHECKING:
    from facet3d.matching import Identification
    from facet3d.registration import Face


def identify(
    gallery: GalleryPath,
    scans: ScanPaths,
    flags: ScanFlags,
    out: Output,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many candidates to show.")] = 5,
    burst: Annotated[
        bool, typer.Option("--burst", help="The scans are frames of one attempt: decide once.")
    ] = False,
    fmr: Fmr = None,
    fpir: Fpir = None,
) -> None:
    """Say who each scan shows: a name, "unknown" or "ambiguous"."""
    start_quickly(scans, flags.cache)
    from facet3d.batch import register_all

    with open_gallery(gallery) as people:
        people.count()  # A wrong path is an error even if every scan is refused.
        search = functools.partial(people.identify, top=top, fmr=fmr, fpir=fpir)
        scans = scan_files(scans, out)
        migrate(people, out, flags.jobs)
        if burst:
            with _burst(scans, flags, out) as (faces, paths):
                if faces:
                    _show(search(*faces), paths, out)
            return
        with flags.open() as options, out.progress("Identifying") as progress:
            for path, result in zip(
                scans, register_all(scans, search, progress=progress, **options), strict=True
            ):
                if isinstance(result, ScanError):
                    out.refusal(result)
                else:
                    _show(result, {"path": str(path)}, out)


def verify(
    gallery: GalleryPath, name: Name, scans: ScanPaths, flags: ScanFlags, out: Output, fmr: Fmr = None
) -> None:
    """Check that a scan shows the named person. Exits with 1 if not.

    Several scans are frames of one attempt, and get one decision.
    """
    start_quickly(scans, flags.cache)
    with open_gallery(gallery) as people:
        person = people.person(name)
        with _burst(scan_files(scans, out), flags, out) as (faces, paths):
            if not faces:
                return
            migrate(people, out, flags.jobs)
            result = people.verify(person, *faces, fmr=fmr)
    verdict = f"{'Matches' if result.match else 'Does not match'} {person.name}"
    text = f"{verdict} (score {result.score:.1f}, threshold {result.threshold:.1f})"
    out.result({**paths, "ok": True, **result.to_json()}, text)
    for note in result.notes:
        out.note(note)
    if not result.match:
        raise typer.Exit(NO_MATCH)


@contextmanager
def _burst(scans: list[Path], flags: ScanFlags, out: Output) -> Iterator[tuple[list["Face"], dict[str, Any]]]:
    """The usable frames, and their paths as a result gives them. The others are reported."""
    from facet3d.batch import register_all
    from facet3d.gallery.search import Burst

    scans = list(dict.fromkeys(scans))
    with flags.open() as options:
        burst = Burst(list(register_all(scans, **options)))
    for refusal in burst.refusals:
        out.refusal(refusal)
    paths = [str(path) for path, frame in zip(scans, burst.frames, strict=True) if frame in burst.faces]
    with burst.naming(list(map(str, scans))):
        yield burst.faces, {"path": next(iter(paths), None), "paths": paths}


def _show(result: "Identification", paths: dict[str, Any], out: Output) -> None:
    # In brackets, so that it cannot be taken for a person who is called that.
    answer = f"({result.status})" if result.name is None else result.name
    out.result({**paths, "ok": True, **result.to_json()}, f"{paths['path']}: {answer}")
    for candidate in result.candidates:
        mark = ">" if candidate.score >= result.threshold else " "
        out.say(f"  {candidate.score:5.1f} {mark} {candidate.name}")
    out.say(f"  {result.threshold:5.1f}   threshold, from {result.calibration} calibration")
    for note in result.notes:
        out.note(note)
