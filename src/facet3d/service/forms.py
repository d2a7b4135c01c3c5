"""What callers send. Each model checks a request, and describes it in the OpenAPI document."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, WithJsonSchema
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import FormParser, parse_options_header
from starlette.requests import Request

from facet3d.errors import UsageError
from facet3d.gallery.entries import Order
from facet3d.gallery.fields import MAX_NAME, MAX_NOTES
from facet3d.matching.decision import LOWEST_RATE
from facet3d.registration import RegistrationOptions
from facet3d.scans import Upload
from facet3d.scans.camera.unproject import as_depth
from facet3d.scans.frame import Frame
from facet3d.scans.reading import read_frame
from facet3d.service.errors import RequestError
from facet3d.service.settings import Settings

MOST_SCANS = 32
_MOST_PARTS = 100
_LARGEST_FRAME = 12 * 1920 * 1080  # The limits count 12 bytes to a pixel.
_LONGEST_FILE_NAME = 255


@dataclass(frozen=True)
class Part:
    name: str
    file_name: str | None
    content: bytes = field(repr=False)


def _time(given: object) -> datetime | None:
    """Pydantic alone would take 20310501 for seconds since 1970."""
    if given is None:
        return None
    try:
        return datetime.fromisoformat(
            (given.decode() if isinstance(given, bytes) else str(given)).strip().upper()
        )
    except ValueError:
        raise ValueError("must be a day or a time, such as 2031-05-01 or 2031-05-01T18:00+02:00") from None


File = Annotated[InstanceOf[Part], WithJsonSchema({"type": "string", "format": "binary"})]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Notes = Annotated[str | None, Field(max_length=MAX_NOTES, description="Such as the consent given.")]
Expires = Annotated[
    datetime | None,
    BeforeValidator(_time),
    Field(
        description="When to erase the person, such as `2031-05-01T18:00+02:00`. A day alone means its "
        "first moment. Without an offset, the service's time zone is meant."
    ),
]
_Rate = Annotated[float | None, Field(ge=LOWEST_RATE, lt=1)]
Fmr = Annotated[
    _Rate, Field(description="How often a stranger may pass one comparison. Can only be lowered.")
]
Fpir = Annotated[_Rate, Field(description="How often a search may name a stranger. Can only be lowered.")]
Revision = Annotated[
    str | None, Field(description="Refuse the change unless this is still the person's `revision`.")
]
Offset = Annotated[int, Field(ge=0, le=10**9, description="How many people to skip.")]
Limit = Annotated[int, Field(ge=1, le=1000, description="How many people to give.")]


class _Strict(BaseModel):
    """A misspelt field is an error, so that nobody believes it took effect."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Files(_Strict):
    scan: list[File] = Field(
        min_length=1,
        max_length=MOST_SCANS,
        description="A scan file, whose name tells its format.",
        examples=[["ada.ply"]],
    )
    camera: list[File] = Field([], description="The camera file of depth images: one for all, or one each.")

    def names(self) -> list[str]:
        return [part.file_name or "scan" for part in self.scan]

    def _uploads(self, max_unpacked: int, buffers: dict[str, bytes]) -> list[Upload]:
        cameras: list[bytes | None] = [part.content or None for part in self.camera] or [None]
        if len(cameras) not in (1, len(self.scan)):
            raise UsageError("Send one camera file for all the scans, or one for each.")
        return [
            Upload(name, part.content, cameras[number % len(cameras)], max_unpacked, buffers)
            for number, (name, part) in enumerate(zip(self.names(), self.scan, strict=True))
        ]


class FramesForm(_Files):
    scan: list[File] = Field(
        min_length=1,
        max_length=MOST_SCANS,
        description="A depth image, best cropped to the head. Its name tells its format.",
        examples=[["depth.png"]],
    )
    camera: list[File] = Field(
        min_length=1, description="Their camera file: one for all, or one each.", examples=[["camera.json"]]
    )
    time: list[Annotated[float, Field(ge=0, le=1e10)]] = Field(
        min_length=1, description="When each was taken, in seconds on any one clock.", examples=[["0.4"]]
    )

    def size(self) -> int:
        return sum(len(part.content) for part in (*self.scan, *self.camera))

    def frames(self) -> Iterator[Frame]:
        if len(self.time) != len(self.scan):
            raise UsageError("Send one `time` for each frame.")
        for upload, time in zip(self._uploads(_LARGEST_FRAME, {}), self.time, strict=True):
            frame = read_frame(upload)
            yield Frame(as_depth(frame.depth), frame.camera, time)


class Scans(_Files):
    buffer: list[File] = Field([], description="The .bin of a glTF, under the name that the glTF gives it.")
    depth_scale: float | None = Field(None, gt=0, description="Depth counts per metre, or metres per count.")
    scale: float | None = Field(None, gt=0, description="Millimetres per file unit, if not mm, cm or m.")
    nearest: bool = Field(False, description="Take the nearest of several faces instead of refusing.")

    def uploads(self, settings: Settings) -> list[Upload]:
        buffers = {part.file_name or "": part.content for part in self.buffer}
        if any(buffers[part.file_name or ""] != part.content for part in self.buffer):
            raise UsageError("Two buffers have one name. Send their scans one at a time, or as GLB.")
        return self._uploads(settings.max_unpacked, buffers)

    def options(self, settings: Settings) -> RegistrationOptions:
        return {
            "depth_scale": self.depth_scale,
            "scale": self.scale,
            "nearest": self.nearest,
            "min_quality": settings.min_quality,
        }


class IdentifyForm(Scans):
    top: int = Field(5, ge=1, le=100, description="How many candidates to give.")
    fmr: Fmr = None
    fpir: Fpir = None
    pictures: bool = Field(False, description="Add what a screen shows: the face, difference maps and more.")


class VerifyForm(Scans):
    name: Name | None = Field(
        None, description="Who the person claims to be. Give this or `id`.", examples=["Ada"]
    )
    id: Name | None = Field(None, description="Their id, which survives a change of name.")
    fmr: Fmr = None


class CompareForm(Scans):
    scan: list[File] = Field(
        min_length=2, max_length=2, description="The two scan files.", examples=[["ada.ply", "probe.ply"]]
    )
    fmr: Fmr = None


class Enrolling(Scans):
    notes: Notes = None
    expires: Expires = None
    force: bool = Field(False, description="Enrol every face, even one that seems to be somebody else's.")
    override: list[str] = Field([], description="From a `conflict`: accepts that one scan under that name.")
    careful: bool = Field(
        False,
        description="For a screen, where somebody can be asked: `name` must be new, and any face that a "
        "search would take for somebody else's is a `conflict`.",
    )


class EnrolForm(Enrolling):
    name: Name = Field(description="Whose scans these are.", examples=["Ada"])


class MoreScansForm(Enrolling):
    revision: Revision = None


class Search(_Strict):
    text: str = Field(
        "",
        max_length=MAX_NAME,
        description="Part of a name, whatever its accents, letter case and spacing.",
        examples=["ada"],
    )
    whole: bool = Field(
        False, description="The text is a whole name. This finds its namesakes, oldest first."
    )
    order: Order = Field("oldest", description="By time of enrolment, by name, or soonest expiry first.")
    offset: Offset = 0
    limit: Limit = 100


class Changes(_Strict):
    """What is left out stays. Null clears the notes or the expiry."""

    name: Name | None = Field(None, description="The new name.", examples=["Ada Lovelace"])
    notes: Notes = None
    expires: Expires = None
    revision: Revision = None


class CameraForm(_Strict):
    camera: list[File] = Field(min_length=1, max_length=1)


Form = TypeVar("Form", bound=_Strict)


async def refuse_stray_query(request: Request) -> None:
    """The framework ignores what it does not know in a URL, so a stricter rate would silently not apply."""
    known = {parameter.alias for parameter in request.scope["route"].dependant.query_params}
    if stray := request.query_params.keys() - known:
        raise UsageError(
            f"{min(stray)[:40]!r} does not belong in this URL. Fields go in the body: see /docs."
        )


async def read_form(request: Request, model: type[Form]) -> Form:
    fields: dict[str, Any] = {}
    for part in await _read_parts(request):
        if part.name == "scan" and part.file_name is None:
            raise UsageError("`scan` must be an uploaded file, not a path or URL. With curl: -F scan=@FILE")
        if not part.content and not part.file_name:
            continue  # A form sends its empty boxes too.
        if part.name in ("scan", "camera", "buffer"):
            fields.setdefault(part.name, []).append(part)
        elif part.name in ("override", "time"):
            fields.setdefault(part.name, []).append(part.content)
        elif part.name in fields:
            raise UsageError(f"{part.name!r} is given twice.")
        else:
            fields[part.name] = part.content
    return model.model_validate(fields)


async def _read_parts(request: Request) -> list[Part]:
    """Starlette's own reader would spill large files to disk, and take text that is not UTF-8 for Latin-1."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise RequestError(
            415, "usage", "Send the scans as multipart/form-data, as `curl -F scan=@FILE` does."
        )
    parts: list[Part] = []
    ends: list[bool] = []

    def add(name: bytes | None, file_name: bytes | None, content: bytes) -> None:
        if len(parts) == _MOST_PARTS:
            raise UsageError(f"A request may have {_MOST_PARTS} parts at most.")
        parts.append(
            Part(_short_text(name or b""), None if file_name is None else _short_text(file_name), content)
        )

    def on_file(file: Any) -> None:
        add(file.field_name, file.file_name, file.file_object.getvalue())
        file.close()

    try:
        parser = FormParser(
            kind.decode(),
            on_field=lambda text: add(text.field_name, None, text.value or b""),
            on_file=on_file,
            on_end=lambda: ends.append(True),
            boundary=options[b"boundary"],
            config={"MAX_MEMORY_FILE_SIZE": sys.maxsize},  # The gate limits the size of a request.
        )
        try:
            async for chunk in request.stream():
                parser.write(chunk)
        finally:
            parser.parser = None  # A cycle, which would keep the scans in memory until some late collection.
    except FormParserError:
        raise UsageError("The body is not valid multipart/form-data.") from None
    if not ends:
        raise UsageError("The body stops before its last boundary. Send it again.")
    return parts


def _short_text(name: bytes) -> str:
    return name.decode(errors="replace")[-_LONGEST_FILE_NAME:]


def described(model: type[_Files]) -> dict[str, Any]:
    """The OpenAPI entry of a route that calls `read_form`."""
    content = {"multipart/form-data": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}
