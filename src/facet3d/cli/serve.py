"""facet3d serve"""

import contextlib
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facet3d.cli.gallery_options import GalleryPath, migrate, warn
from facet3d.cli.options import CameraFile, DepthScale, Fmr, Fpir, Fps
from facet3d.cli.output import Output
from facet3d.errors import GalleryError, UsageError
from facet3d.text import counted

if TYPE_CHECKING:
    from facet3d.service import Address, Live, Settings

KEY_VARIABLE = "FACET3D_API_KEY"
_DEMO_KEY = "demo kiosk"


def serve(
    gallery: GalleryPath,
    out: Output,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    create: Annotated[bool, typer.Option("--create", help="Make the gallery if it is missing.")] = False,
    tls_cert: Annotated[Path | None, typer.Option(metavar="PEM", help="Serve HTTPS with this chain.")] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="The certificate's private key.")
    ] = None,
    allow_http: Annotated[
        bool, typer.Option("--allow-http", help="Serve other machines without encryption.")
    ] = False,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name to answer to, as behind a proxy.")
    ] = None,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest request.")] = 64,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="Scans to work on at once. [default: every core]"),
    ] = None,
    min_quality: Annotated[
        float | None, typer.Option(min=0, max=1, help="Refuse faces below this quality.")
    ] = None,
    fmr: Fmr = None,
    fpir: Fpir = None,
    live: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="A camera, as for watch. It adds a kiosk and guided enrolment."),
    ] = None,
    fps: Fps = None,
    camera: CameraFile = None,
    depth_scale: DepthScale = None,
) -> None:
    """Put a gallery behind an HTTP interface and a web page.

    The administrator's key comes from FACET3D_API_KEY, or is made anew and shown on the terminal.
    """
    from facet3d.service import Address, Live
    from facet3d.service.settings import MEGABYTE

    if not (create or gallery.exists()):
        raise GalleryError(f"There is no gallery at {gallery}. Check the path, or start one with --create.")
    if live is None and (fps or camera or depth_scale):
        raise UsageError("--fps, --camera and --depth-scale describe the source of --live. Give one.")
    settings = _settings(
        max_upload=max_upload * MEGABYTE,
        jobs=jobs,
        min_quality=min_quality,
        fmr=fmr,
        fpir=fpir,
        host_names=allow_host,
        live=None if live is None else Live(live, fps, camera, depth_scale),
    )
    _run(gallery, settings, Address(host, port, tls_cert, tls_key, allow_http), out, create=create)


def serve_demo(gallery: Path, samples: Mapping[str, Path], live: "Live", out: Output) -> None:
    """Serve on a free port, and open the page signed in, with a button for each sample."""
    from facet3d.gallery import Gallery
    from facet3d.service import Address

    with Gallery(gallery, interface="cli") as people:
        if any(key.name == _DEMO_KEY for key in people.keys.list()):
            people.keys.revoke(_DEMO_KEY)
        kiosk_key = people.keys.add(_DEMO_KEY)
    _run(
        gallery,
        _settings(samples=samples, live=live),
        Address(port=0),
        out,
        open_page=True,
        kiosk_key=kiosk_key,
    )


def _settings(**chosen: Any) -> "Settings":
    from facet3d.service import Settings

    chosen["key"] = _key_from_environment()
    return Settings(**{name: value for name, value in chosen.items() if value is not None})


def _key_from_environment() -> str | None:
    return os.environ.get(KEY_VARIABLE, "").strip() or None


def _run(
    path: Path,
    settings: "Settings",
    address: "Address",
    out: Output,
    *,
    create: bool = False,
    open_page: bool = False,
    kiosk_key: str | None = None,
) -> None:
    from facet3d.cli.compiling import announce_compilation
    from facet3d.gallery import Gallery
    from facet3d.service import Server

    announce_compilation()
    with Gallery(path, create=create, interface="http", on_warning=warn) as gallery:
        migrate(gallery, out, settings.jobs)
        server = Server(gallery, settings, address)
        people = counted(len(gallery), "person", "people")
        out.result({"ok": True, "url": server.url}, f"Serving {people} at {server.url} (Ctrl+C stops it)")
        if _key_from_environment() is None and sys.stderr.isatty():
            out.note(f"Key, until this stops: {settings.key}")
        elif _key_from_environment() is None and not open_page:
            out.note(
                f"Only the gallery's keys work: set {KEY_VARIABLE}, or start on a terminal to be shown a key."
            )
        if sys.stderr.isatty():
            out.note(f"Sign in, once, within 10 minutes: {server.sign_in_link()}")
        if kiosk_key:
            out.note(f"The kiosk, on a simulated camera: {server.url}/kiosk#key={kiosk_key}")
            out.note("To enrol somebody at that camera, choose Camera on the page.")
        elif settings.live:
            out.note(f"The kiosk is at {server.url}/kiosk. It asks for a key from: facet3d keys add")
        if open_page:
            # Some browsers return only when they are closed, and they need the server meanwhile.
            threading.Thread(target=_open_page, args=(server.sign_in_link(), out), daemon=True).start()
        with _request_log():
            server.run()


def _open_page(link: str, out: Output) -> None:
    import webbrowser

    if not webbrowser.open(link) and not sys.stderr.isatty():
        out.note(f"No browser opened. This link signs in to the demo, once, within 10 minutes: {link}")


@contextlib.contextmanager
def _request_log() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("facet3d.service")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
