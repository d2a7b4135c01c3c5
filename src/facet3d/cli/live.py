"""facet3d watch, and facet3d enroll --live"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facet3d.cli.gallery_options import migrate, open_gallery
from facet3d.cli.options import CameraFile, DepthScale, Fmr, Fpir, Fps, ScanFlags
from facet3d.cli.output import Output
from facet3d.errors import GalleryError, UsageError

if TYPE_CHECKING:
    from facet3d.gallery import Gallery
    from facet3d.live import Event, Step

KEY_VARIABLE = "FACET3D_DEVICE_KEY"
_LONGEST_KEY = 1024


def watch(
    gallery: Annotated[
        str, typer.Argument(metavar="GALLERY|URL", help="A gallery file, or the address of a service.")
    ],
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="realsense, realsense:SERIAL, a recording (.db3, .bag, .r3d), or a folder of depth frames.",
        ),
    ],
    out: Output,
    fps: Fps = None,
    camera: CameraFile = None,
    depth_scale: DepthScale = None,
    fmr: Fmr = None,
    fpir: Fpir = None,
    device_key_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Holds the key for a service. [default: ${KEY_VARIABLE}]"),
    ] = None,
    allow_http: Annotated[
        bool, typer.Option("--allow-http", help="Send faces to a service on another machine without https.")
    ] = False,
) -> None:
    """Watch a depth camera, and decide once on each person who steps up to it.

    It ends with the recording, or on Ctrl-C or SIGTERM.
    """
    with _ending_on_sigterm(0), ExitStack() as stack:
        from facet3d import live
        from facet3d.cli.compiling import announce_compilation
        from facet3d.live.watching import is_url

        announce_compilation()
        decider: Gallery | str
        if is_url(gallery):
            decider, key = gallery, _device_key(device_key_file)
        elif device_key_file or allow_http:
            raise UsageError(
                "--device-key-file and --allow-http are for a service. Give its https:// address."
            )
        else:
            decider, key = stack.enter_context(open_gallery(Path(gallery))), None
            migrate(decider, out)
        events = live.watch(
            decider,
            source,
            key=key,
            allow_http=allow_http,
            fps=fps,
            camera=camera,
            depth_scale=depth_scale,
            fmr=fmr,
            fpir=fpir,
            on_trouble=out.trouble,
        )
        for event in stack.enter_context(closing(events)):
            out.result(event.to_json(), f"{event.time:8.2f} s  visit {event.visit}  {_in_words(event)}")


def enroll_live(
    people: "Gallery",
    name: str,
    source: str,
    flags: ScanFlags,
    out: Output,
    *,
    fps: float | None,
    notes: str | None,
    expires: datetime | None,
    force: bool,
) -> None:
    from facet3d import live
    from facet3d.cli.compiling import announce_compilation

    shown = None

    def show(step: "Step") -> None:
        nonlocal shown
        if step.prompt != shown:
            shown = step.prompt
            out.result(step._asdict(), f"{step.progress:4.0%}  {live.PROMPTS[step.prompt]}")

    announce_compilation()
    _check_writable(people)
    migrate(people, out, flags.jobs)
    with _ending_on_sigterm(128 + signal.SIGTERM):
        result = live.enroll(
            people,
            name,
            source,
            on_step=show,
            fps=fps,
            camera=flags.camera,
            depth_scale=flags.depth_scale,
            on_trouble=out.trouble,
            notes=notes,
            expires=expires,
            force=force,
        )
    text = f"{'Enrolled' if result.added else 'Already enrolled'} as {result.person.name}."
    out.result({"path": source, "ok": True, **result.to_json()}, text)


def _check_writable(people: "Gallery") -> None:
    """Before somebody has turned their head for nothing."""
    path = people.path
    if path.exists() and path.stat().st_size:
        people.count()
    if not path.parent.is_dir():
        raise GalleryError(f"There is no folder {path.parent}. Check the path.")
    for place in filter(Path.exists, (path, path.parent)):
        if not os.access(place, os.W_OK):
            raise GalleryError(f"{place} is read-only for this user.")


def _device_key(file: Path | None) -> str:
    """Never an argument, which every user of the machine could read."""
    if file is None:
        key = os.environ.get(KEY_VARIABLE, "")
    else:
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            key = text.read(_LONGEST_KEY)
    if not key.strip():
        raise UsageError(
            f"A service needs a device's key. Make one with `facet3d keys add`, and put it in {KEY_VARIABLE} "
            "or in the --device-key-file."
        )
    return key.strip()


def _in_words(event: "Event") -> str:
    if event.event == "decision":
        # In brackets, so that it cannot be taken for a person who is called that.
        return f"decision at {event.distance} mm: {f'({event.status})' if event.name is None else event.name}"
    return f"cue: {event.hint}" if event.event == "cue" else event.event


@contextmanager
def _ending_on_sigterm(status: int) -> Iterator[None]:
    """Unwind as on Ctrl-C, so that the camera and the gallery are let go."""
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(status))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
