"""What a gallery tells its callers."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

Role = Literal["device", "administrator", "metrics"]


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
    """One line of the log.

    `person` and `scan` are ids. `key` names the service's key that asked, and `about` one that was
    added or revoked.
    """

    time: datetime
    action: str
    person: str | None
    scan: str | None
    interface: str
    key: str | None = None
    about: str | None = None


@dataclass(frozen=True)
class Recognition(_Entry):
    """One match. `action` is `identify` or `verify`, and `key` names the service's key that asked."""

    time: datetime
    id: str
    name: str
    action: str
    score: float
    interface: str
    key: str | None


@dataclass(frozen=True)
class DeviceKey(_Entry):
    """A named key of the service. Only a device's has a limit; for the others `per_minute` is 0."""

    name: str
    per_minute: int
    created: datetime
    role: Role = "device"


@dataclass(frozen=True)
class Enrolment:
    """One scan that is now in the gallery.

    `added` is False if it was there already, and `new` is True if its person was not.
    """

    person: Person
    scan_id: str
    added: bool
    new: bool = False

    def to_json(self) -> dict[str, Any]:
        person = self.person
        return {
            "name": person.name,
            "id": person.id,
            "scan": self.scan_id,
            "added": self.added,
            "new": self.new,
        }


@dataclass(frozen=True)
class Restoration:
    """What a restore changed.

    Attributes:
        people: how many the gallery has now.
        brought_back: those whom it did not have just before.
        dropped: those whom it had, and the backup has no scan of.
        kept_out: how many of the backup's people stay removed.
        keys_brought_back: the names of keys that work now and did not just before.
    """

    people: int
    brought_back: tuple[Person, ...]
    dropped: tuple[Person, ...]
    kept_out: int
    keys_brought_back: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "brought_back": [person.to_json() for person in self.brought_back],
            "dropped": [person.to_json() for person in self.dropped],
        }


Order = Literal["oldest", "newest", "name", "expiry"]

Who = str | Person
"""A name, or a Person, who is then found by id."""
