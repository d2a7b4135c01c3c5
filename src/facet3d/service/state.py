"""What one running service holds, and how a route reaches it."""

import threading
from contextlib import suppress

from starlette.requests import Request

from facet3d.errors import GalleryError
from facet3d.gallery import Gallery, GalleryBusyError
from facet3d.service.access import Caller, Keyring
from facet3d.service.capacity import Lane
from facet3d.service.errors import logger
from facet3d.service.live.camera import ServiceCamera
from facet3d.service.live.visits import OpenVisits
from facet3d.service.metrics import Metrics
from facet3d.service.settings import Settings

_LOOK_SECONDS = 1.0


class Service:
    def __init__(self, gallery: Gallery, settings: Settings):
        self.gallery = gallery
        self.settings = settings
        # A change can wait long for another process, and doors must keep opening meanwhile.
        self.deciding = Lane(settings.jobs, "facet3d-decide")
        self.changing = Lane(settings.jobs, "facet3d-change")
        self.reading = Lane(2, "facet3d-read")
        self.keyring = Keyring(settings.key, gallery, self.reading)
        self.metrics = Metrics()
        self.visits = OpenVisits(self.metrics)
        self.camera = ServiceCamera(gallery, settings, self.metrics) if settings.live else None
        self.watch = Watch(gallery, self.metrics)

    def start(self) -> None:
        if self.camera:
            self.camera.start()

    def close(self) -> None:
        if self.camera:
            self.camera.close()
        self.watch.stop()
        for lane in (self.deciding, self.changing, self.reading):
            lane.shutdown(cancel_futures=True)


class Watch:
    """Looks at the gallery every second, to erase what has expired and to notice if it cannot be used."""

    def __init__(self, gallery: Gallery, metrics: Metrics):
        self._gallery = gallery
        self._metrics = metrics
        self._trouble: str | None = None
        self._stopped = threading.Event()
        with suppress(GalleryError):  # In format 1, looks at a face could not be logged.
            gallery.keep_up(upgrade=True)
        self.look()
        self._thread = threading.Thread(target=self._run, name="facet3d-watch", daemon=True)
        self._thread.start()

    def seems_sound(self) -> bool:
        return self._trouble is None and self._gallery.path.exists()

    def look(self) -> bool:
        """Whether the gallery can be used."""
        trouble = None
        try:
            self._metrics.unerased.set(self._gallery.keep_up())
            self._metrics.people.set(len(self._gallery))
        except GalleryBusyError:
            pass
        except Exception as error:  # The watch must go on. Only a GalleryError is sure to quote no name.
            trouble = str(error) if isinstance(error, GalleryError) else type(error).__name__
            if trouble != self._trouble:
                logger.error("%s", trouble)
        self._trouble = trouble
        self._metrics.gallery_up.set(trouble is None)
        return trouble is None

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped.wait(_LOOK_SECONDS):
            self.look()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller
