"""The service's own camera. These routes exist only if it has one."""

from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from facet3d.service.live.camera import ServiceCamera
from facet3d.service.live.stream import EventStream, Reader
from facet3d.service.state import service_of

router = APIRouter(prefix="/v1/live", tags=["Camera"])


@router.get(
    "/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}},
)
async def events(
    request: Request, faces: Annotated[bool, Query(description="Add pictures of the face.")] = False
) -> Response:
    """What the service's camera sees, as server-sent events. It ends when its key is revoked.

    `arrived`, `cue`, `decision` and `left` hold what `facet3d watch --json` prints. `state` is for a screen:
    it comes first, and whenever it changes. With `faces`, so does `face`.
    """
    return _stream(request, _camera(request).reading(faces))


@router.post("/enrolment", include_in_schema=False)
async def capture(request: Request) -> Response:
    """Guides whoever is at the camera, and ends with their face, which the page enrols like any file."""
    return _stream(request, _camera(request).enrolling())


def _camera(request: Request) -> ServiceCamera:
    camera = service_of(request).camera
    assert camera is not None
    return camera


def _stream(request: Request, opening: AbstractContextManager[Reader]) -> Response:
    keyring, authorization = service_of(request).keyring, request.headers["authorization"]
    return EventStream(opening, lambda: keyring.caller(authorization))
