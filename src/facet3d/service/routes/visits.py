"""A device tracks a person and sends the frames that it chose. The service fuses them, and decides once."""

import time
from typing import Annotated

from fastapi import APIRouter, Path, Request

from facet3d.live.looks import SentFrames
from facet3d.service import replies
from facet3d.service.errors import Reply
from facet3d.service.forms import FramesForm, described, read_form
from facet3d.service.state import caller_of, service_of

router = APIRouter(prefix="/v1", tags=["Visits"])

VisitId = Annotated[str, Path(description="From opening the visit.")]


@router.get("/key", response_model=replies.Key)
async def check_key(request: Request) -> Reply:
    """Check a key, as a device does when it starts. This does not count against its limit."""
    return Reply({"ok": True, "role": "device" if caller_of(request).device else "administrator"})


@router.post("/visits", status_code=201, response_model=replies.OpenVisit)
async def open_visit(request: Request) -> Reply:
    """Open a visit, for the frames of one person at a camera.

    It counts as one attempt against a device's limit, and only this key can use it.
    """
    service = service_of(request)
    with service.metrics.refusing():
        rates = service.settings.fmr, service.settings.fpir
        frames = await service.reading.run(lambda: SentFrames(service.gallery, *rates))
        visit = service.visits.open(caller_of(request).digest, frames)
    return Reply({"ok": True, "visit": visit.id}, 201)


@router.post("/visits/{visit}/frames", response_model=replies.Progress, openapi_extra=described(FramesForm))
async def send_frames(request: Request, visit: VisitId) -> Reply:
    """Add depth frames to a visit, and get its decision as soon as they are enough.

    A frame that is no later than one sent before is skipped, and a decided visit repeats its decision. So a
    request can be sent again. After `unknown_visit`, open another and send the person's frames again.
    """
    service, begun = service_of(request), time.perf_counter()
    found = service.visits.find(visit, caller_of(request).digest)
    service.visits.charge(found, 1)  # A request that is refused costs a frame too.
    form = await read_form(request, FramesForm)
    async with found.turn:
        service.visits.charge(found, len(form.scan) - 1, form.size())
        if found.answer is None:
            await service.deciding.run(lambda: found.add(form.frames()))
            if found.answer:
                service.metrics.decided("visit", found.answer.status, seconds=time.perf_counter() - begun)
    return Reply({"ok": True, "decision": found.answer and found.answer._asdict(), "hint": found.hint})


@router.delete("/visits/{visit}", response_model=replies.Done)
async def close_visit(request: Request, visit: VisitId) -> Reply:
    """Let go of a visit whose person has left. One that is left idle closes by itself."""
    visits = service_of(request).visits
    visits.close(visits.find(visit, caller_of(request).digest))
    return Reply({"ok": True})
