"""Enrolled people in one SQLite file, and the search among them.

Start at `gallery.Gallery`. Its calls go to `enrolment`, `search`, `roll`, `rebuilding`, `maintenance`,
`backups`, `keys` and `recognitions`, and theirs to `storage`.
"""

from facet3d.gallery.entries import Change, DeviceKey, Enrolment, Person, Recognition, Restoration, StoredScan
from facet3d.gallery.errors import ConflictError, GalleryBusyError, NameTakenError, OutdatedError
from facet3d.gallery.gallery import Gallery

__all__ = [
    "Change",
    "ConflictError",
    "DeviceKey",
    "Enrolment",
    "Gallery",
    "GalleryBusyError",
    "NameTakenError",
    "OutdatedError",
    "Person",
    "Recognition",
    "Restoration",
    "StoredScan",
]
