"""The shapes of replies, for the OpenAPI document. The library's own `to_json` fills them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from facet3d.errors import Hint
from facet3d.matching.decision import Source, Status


class _Exact(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Done(_Exact):
    ok: Literal[True]


class Error(_Exact):
    code: str = Field(description="Stable, and the same as on the command line.")
    message: str
    hint: Hint | None = Field(None, description="A kiosk's cue, where one is known.")


class Failure(_Exact):
    ok: Literal[False]
    path: str | None = Field(None, description="The name of the refused scan.")
    error: Error


class Surface(_Exact):
    """A registered face on a grid, in mm: x = left + column * pitch, y = top - row * pitch, z = depth."""

    left: float
    top: float
    pitch: float
    depth: list[list[float]]
    observed: list[list[int]] = Field(description="0 where a hole was filled.")
    crop: list[list[int]] = Field(description="1 inside the face's outline.")
    quality: float


class Candidate(_Exact):
    id: str
    name: str
    score: float = Field(description="-log10 of the chance that a stranger would match as well.")
    difference: str | None = Field(None, description="With `pictures`: a PNG, as a data URL.")


class _Decision(Done):
    path: str
    paths: list[str]


class _Evidence(_Exact):
    threshold: float
    calibration: Source
    notes: list[str]


class DeviceIdentification(_Decision):
    name: str | None = Field(description="Null for a stranger, and for a near tie.")
    id: str | None
    status: Status


class Identification(DeviceIdentification, _Evidence):
    candidates: list[Candidate] = Field(description="Best first, also for a stranger.")
    face: Surface | None = Field(None, description="With `pictures`: the best frame.")


class DeviceComparison(_Decision):
    match: bool


class Comparison(DeviceComparison, _Evidence):
    score: float


class Person(_Exact):
    id: str
    name: str
    scans: int
    notes: str | None
    enrolled: datetime
    expires: datetime | None


class OnePerson(Person, Done):
    pass


class People(Done):
    people: list[Person]
    total: int
    next: int | None = Field(description="The offset of the next page, if there is one.")


class Enrolment(Done):
    path: str
    name: str
    id: str
    scan: str = Field(description="The scan's id.")
    added: bool = Field(description="False if the same scan was there already.")


class Enrolled(OnePerson):
    results: list[Enrolment]


class StoredScan(_Exact):
    id: str
    file: str | None
    quality: float
    enrolled: datetime


class StoredScans(Done):
    scans: list[StoredScan]
