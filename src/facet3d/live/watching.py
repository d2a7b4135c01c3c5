"""Watch a camera, on a gallery of one's own or against a service."""

import functools
import os
import re
import warnings
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing

from facet3d.errors import UsageError
from facet3d.gallery import Gallery, GalleryBusyError
from facet3d.live.events import Event
from facet3d.live.looks import Looks
from facet3d.live.sources import Source, frames_of
from facet3d.live.visits import Attempt, Visits
from facet3d.scans import CameraSource


def watch(
    gallery: Gallery | str | os.PathLike[str],
    source: Source,
    *,
    key: str | None = None,
    fps: float | None = None,
    camera: CameraSource | None = None,
    depth_scale: float | None = None,
    fmr: float | None = None,
    fpir: float | None = None,
    allow_http: bool = False,
    on_trouble: Callable[[str], None] = warnings.warn,
) -> Generator[Event, None, None]:
    """The events of each visit, until a recording ends. Closing the generator releases the camera.

    Args:
        gallery: a Gallery, its path, or the URL of a service.
        key: a device's key for that service.
        fpir: the share of strangers' visits that may be named, in place of the gallery's.
        allow_http: send faces to another machine without TLS.
        on_trouble: is told when the camera or the service fails. Watching goes on.
    """
    with ExitStack() as held:
        begin: Callable[[], Attempt]
        if is_url(gallery):
            from facet3d.live.remote import RemoteService

            if fmr is not None or fpir is not None:
                raise UsageError("A service sets its own error rates. Leave out `fmr` and `fpir`.")
            begin = held.enter_context(
                RemoteService(str(gallery), key, on_trouble, allow_http=allow_http)
            ).begin
        else:
            people = gallery if isinstance(gallery, Gallery) else held.enter_context(Gallery(gallery))
            begin = functools.partial(Looks, people, fmr, fpir)
            people.warm_up()
            begin()  # refuses a wrong rate now, and not at the first visit
        frames = frames_of(source, fps=fps, camera=camera, depth_scale=depth_scale, on_trouble=on_trouble)
        visits = Visits(begin)
        held.callback(visits.end)
        for frame in held.enter_context(closing(frames)):
            try:
                events = visits.see(frame)
            except GalleryBusyError as error:
                on_trouble(str(error))
                events = visits.end()
            yield from events
        yield from visits.end()


def is_url(gallery: object) -> bool:
    return isinstance(gallery, str) and bool(re.match(r"\s*https?://", gallery, re.IGNORECASE))
