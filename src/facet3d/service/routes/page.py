"""The web page's files, and the calls that only the page makes."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from facet3d.gallery.fields import MAX_NAME, MAX_NOTES
from facet3d.scans import camera
from facet3d.scans.datasets.files import SCAN_SUFFIXES
from facet3d.scans.formats import FRAME_SUFFIXES
from facet3d.service.errors import Reply, RequestError
from facet3d.service.forms import MOST_SCANS, CameraForm, read_form
from facet3d.service.state import caller_of, service_of

router = APIRouter(include_in_schema=False)

# Not from `mimetypes`: the Windows registry often calls a script text/plain, which browsers then refuse.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ROOT = Path(__file__).parents[1] / "page"
_FILES = {path.relative_to(_ROOT).as_posix(): path for path in _ROOT.rglob("*") if path.suffix in _TYPES}


@router.get("/")
async def home() -> Response:
    return await page_file("index.html")


@router.get("/kiosk")
async def kiosk(request: Request) -> Response:
    if service_of(request).camera is None:
        raise RequestError(404, "not_found", "This service has no camera. Start it with --live SOURCE.")
    return await page_file("kiosk/index.html")


@router.get("/docs")
async def reference() -> Response:
    return await page_file("reference/index.html")


@router.get("/docs/")
async def to_reference() -> Response:
    return RedirectResponse("../docs")  # Relative, as a proxy may have put the service under a path.


@router.get("/page/{name:path}")
async def page_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return Response(_FILES[name].read_bytes(), media_type=_TYPES[_FILES[name].suffix])


@router.post("/v1/session")
async def sign_in(request: Request) -> Reply:
    return Reply({"ok": True, "session": service_of(request).keyring.issue("session", to=caller_of(request))})


@router.delete("/v1/session")
async def sign_out(request: Request) -> Reply:
    service_of(request).keyring.withdraw(caller_of(request))
    return Reply({"ok": True})


@router.get("/v1/setup")
async def get_setup(request: Request) -> Reply:
    """What the page would otherwise have to repeat: how files are told apart, and the limits."""
    settings = service_of(request).settings
    return Reply(
        {
            "ok": True,
            "scans": SCAN_SUFFIXES,
            "depth": FRAME_SUFFIXES,
            "cameras": camera.ENDINGS,
            "companions": {".gltf": ".bin"},
            "max_camera": camera.MAX_CAMERA_BYTES,
            "max_name": MAX_NAME,
            "max_notes": MAX_NOTES,
            "max_scans": MOST_SCANS,
            "max_upload": settings.max_upload,
            "camera": settings.live is not None,
            "samples": [{"label": label, "file": path.name} for label, path in settings.samples.items()],
        }
    )


@router.post("/v1/camera")
async def check_camera(request: Request) -> Reply:
    """Refuses a file that states no camera, before the page remembers it as one."""
    form = await read_form(request, CameraForm)
    await service_of(request).reading.run(lambda: camera.check_camera_file(form.camera[0].content))
    return Reply({"ok": True})


@router.get("/v1/samples/{number}")
async def get_sample(request: Request, number: int) -> Response:
    service = service_of(request)
    paths = list(service.settings.samples.values())
    if not 0 <= number < len(paths):
        raise HTTPException(404)
    return Response(
        await service.reading.run(paths[number].read_bytes), media_type="application/octet-stream"
    )
