"""What one running service holds, and how a route reaches it."""

from starlette.requests import Request

from facet3d.gallery import Gallery
from facet3d.service.access import Caller, Keyring
from facet3d.service.capacity import Lane
from facet3d.service.settings import Settings


class Service:
    def __init__(self, gallery: Gallery, settings: Settings):
        self.gallery = gallery
        self.settings = settings
        # A change can wait long for another process, and doors must keep opening meanwhile.
        self.deciding = Lane(settings.jobs, "facet3d-decide")
        self.changing = Lane(settings.jobs, "facet3d-change")
        self.reading = Lane(2, "facet3d-read")
        self.keyring = Keyring(settings.key, gallery, self.reading)

    def close(self) -> None:
        for lane in (self.deciding, self.changing, self.reading):
            lane.shutdown(cancel_futures=True)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller
