"""Gallery errors that a caller may want to treat apart from the rest."""

from facet3d.errors import GalleryError


class NameTakenError(GalleryError):
    """Another person, or another device key, already has that name."""

    code = "name_taken"


class GalleryBusyError(GalleryError):
    """Another process held the file for too long. Trying again may work."""

    code = "busy"


class DamageError(Exception):
    """Stored bytes are not what was written. Leaves the package as a GalleryError that names the file."""
