"""What a monitor asks for."""

from fastapi import APIRouter, Request, Response

from facet3d.service import replies
from facet3d.service.errors import Reply, RequestError
from facet3d.service.state import service_of

router = APIRouter(tags=["Service"])


@router.get(
    "/health",
    response_model=replies.Done,
    responses={503: {"model": replies.Failure, "description": "The gallery is missing or cannot be read."}},
)
async def health(request: Request) -> Reply:
    """Whether the gallery can be used. It needs no key, and answers at once however busy the service is."""
    service = service_of(request)
    if not (service.watch.seems_sound() or await service.reading.run(service.watch.look)):
        raise RequestError(503, "gallery", "The gallery cannot be used. The service's log says why.")
    return Reply({"ok": True})


@router.get("/metrics", include_in_schema=False)
async def metrics(request: Request) -> Response:
    return Response(service_of(request).metrics.text(), media_type="text/plain; version=0.0.4")
