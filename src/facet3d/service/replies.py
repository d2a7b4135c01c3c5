"""The shapes of replies, for the OpenAPI document. The library's own `to_json` fills them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from facet3d.errors import Hint
from facet3d.live.events import Cue
from facet3d.matching.decision import Source, Status


class _Exact(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Done(_Exact):
    ok: Literal[True]


class Error(_Exact):
    code: str = Field(description="Stable, and the same as on the command line.")
    message: str
    hint: Hint | None = Field(None, description="A kiosk's cue, where one is known.")


class Person(_Exact):
    id: str = Field(description="Survives a change of name, and is never given to anybody else.")
    name: str
    scans: int = Field(description="How many are stored.")
    notes: str | None
    enrolled: datetime
    expires: datetime | None = Field(description="When they will be erased.")
    revision: str = Field(description="Changes whenever their name, notes, expiry or scans do.")


class _Refusal(_Exact):
    ok: Literal[False]
    path: str | None = Field(None, description="The name of the refused scan.")
    error: Error


class Failure(_Refusal):
    matches: Person | None = Field(
        None, description="Of a `conflict`: whose face it seems to be, if anybody's."
    )
    override: str | None = Field(None, description="Of a `conflict`: send it back to enrol that scan anyway.")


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
    path: str = Field(description="The name of the first scan.")
    paths: list[str] = Field(description="The names of all that were sent.")


class _Evidence(_Exact):
    threshold: float = Field(description="The score that a match must reach.")
    calibration: Source = Field(description="Whether the error rates rest on simulated people or on yours.")
    notes: list[str] = Field(description="Sentences on how far the result can be trusted.")


class _Distance(_Exact):
    distance: int | None = Field(
        description="From the sensor to the nose tip, in mm. Null if the scan's origin cannot be its sensor."
    )


class Answer(_Distance):
    name: str | None = Field(description="Null for a stranger, and for a near tie.")
    id: str | None
    status: Status = Field(description="`ambiguous`: two people match about equally well.")


class DeviceIdentification(Answer, _Decision):
    pass


class Identification(DeviceIdentification, _Evidence):
    candidates: list[Candidate] = Field(description="Best first, also for a stranger.")
    face: Surface | None = Field(None, description="With `pictures`: the best frame.")
    left_out: list[_Refusal] | None = Field(
        None, description="With `pictures`: the frames that were refused."
    )
    near_miss: bool | None = Field(None, description="With `pictures`: unknown, but unusually like somebody.")


class DeviceVerification(_Distance, _Decision):
    match: bool


class Comparison(_Decision, _Evidence):
    match: bool
    score: float


class Verification(_Distance, Comparison):
    pass


class Key(Done):
    role: Literal["device", "administrator"]


class OpenVisit(Done):
    visit: str = Field(description="Its id.")


class Progress(Done):
    decision: Answer | None = Field(description="Null until the frames are enough.")
    hint: Cue | None = Field(description="Until then, what the person should change.")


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
    new: bool = Field(description="True if this scan's person was not enrolled before it.")


class Enrolled(OnePerson):
    results: list[Enrolment]


class StoredScan(_Exact):
    id: str
    file: str | None = Field(description="The name of the file that it came from.")
    quality: float = Field(description="From 0 to 1.")
    enrolled: datetime


class StoredScans(Done):
    scans: list[StoredScan]
