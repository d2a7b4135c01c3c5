"""What a gallery tells its callers."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@dataclass(frozen=True)
class _Entry:
    def to_json(self) -> dict[str, Any]:
        return {
            key: value.isoformat() if isinstance(value, datetime) else value
            for key, value in vars(self).items()
        }


@dataclass(frozen=True)
class Person(_Entry):
    """`id` is opaque, survives a change of name, and is never given to anybody else.

    `revision` changes whenever their name, notes, expiry or scans do.
    """

    id: str
    name: str
    scans: int
    notes: str | None
    enrolled: datetime
    expires: datetime | None
    revision: str

    def as_of(self, revision: str) -> "Person":
        """Stands for them only while that is their revision. Afterwards calls raise an OutdatedError."""
        return replace(PinnedPerson(**vars(self)), revision=revision)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if key != "revision"}


class PinnedPerson(Person):
    """See `Person.as_of`."""


@dataclass(frozen=True)
class StoredScan(_Entry):
    """`file` is the name, without its folder, of the file that the scan came from."""

    id: str
    file: str | None
    quality: float
    enrolled: datetime


@dataclass(frozen=True)
class Change(_Entry):
    """One line of the log. `person` and `scan` are ids."""

    time: datetime
    action: str
    person: str | None
    scan: str | None
    interface: str


@dataclass(frozen=True)
class DeviceKey(_Entry):
    name: str
    per_minute: int
    created: datetime


@dataclass(frozen=True)
class Enrolment:
    """One scan that is now in the gallery. `added` is False if it was there already."""

    person: Person
    scan_id: str
    added: bool

    def to_json(self) -> dict[str, Any]:
        return {"name": self.person.name, "id": self.person.id, "scan": self.scan_id, "added": self.added}


Order = Literal["oldest", "newest", "name", "expiry"]

Who = str | Person
"""A name, or a Person, who is then found by id."""
