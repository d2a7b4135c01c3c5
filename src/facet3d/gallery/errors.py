"""Gallery errors that a caller may want to treat apart from the rest."""

from typing import Any

from facet3d.errors import GalleryError, ScanError
from facet3d.gallery.entries import Person


class ConflictError(ScanError):
    """A face does not go with the name that it was to be enrolled under.

    Attributes:
        matches: whose face it seems to be, if anybody's.
        override: lets `enroll` accept this scan under this name despite this finding, and nothing else.
    """

    def __init__(self, reason: str, matches: Person | None, override: str, path: str | None = None):
        super().__init__("conflict", reason, path=path)
        self.matches = matches
        self.override = override

    def at(self, path: str | None) -> "ConflictError":
        return ConflictError(self.reason, self.matches, self.override, path or self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return ConflictError, (self.reason, self.matches, self.override, self.path)


class OutdatedError(GalleryError):
    """A person has changed since the revision that a call was meant for."""

    code = "outdated"


class NameTakenError(GalleryError):
    """Another person, or another device key, already has that name."""

    code = "name_taken"


class GalleryBusyError(GalleryError):
    """Another process held the file for too long. Trying again may work."""

    code = "busy"


class DamagedGalleryError(GalleryError):
    """The file is not what was written."""


class DiskError(GalleryError):
    """The file could not be read or written. `full` if the system said that it has no room."""

    def __init__(self, message: str, full: bool = False):
        super().__init__(message)
        self.full = full


class DamageError(Exception):
    """Stored bytes are not what was written. It leaves the package as a DamagedGalleryError."""
