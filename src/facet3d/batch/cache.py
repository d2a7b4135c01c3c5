"""Registered faces on disk, found again by the content of their scans."""

import hashlib
import os
from pathlib import Path, PurePath

import facet3d
from facet3d.errors import ScanError, UsageError
from facet3d.files import write_private
from facet3d.registration import RegistrationOptions
from facet3d.registration.face import REGISTRATION_VERSION, SUFFIX, Face
from facet3d.scans import Upload


class FaceCache:
    """A folder of `.face` files that only its owner can read. Several runs may share it."""

    def __init__(self, folder: str | os.PathLike[str]):
        self.folder = Path(folder)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{folder}: {error.strerror}. Choose another folder for the cache.") from error

    def place_of(self, upload: Upload, options: RegistrationOptions) -> Path:
        """Where the face belongs. Everything that can change it is in the name."""
        # The shell passes None or False where Python passes nothing; 0 is a real setting.
        given = sorted(
            (name, value) for name, value in options.items() if value is not None and value is not False
        )
        suffix = PurePath(upload.name).suffix.lower()
        inputs = (facet3d.__version__, REGISTRATION_VERSION, upload.digest(), suffix, given)
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()
        return self.folder / key[:2] / f"{key[2:]}{SUFFIX}"


def load(place: Path) -> Face | None:
    """The face, unless it is absent or damaged."""
    try:
        return Face.load(place)
    except ScanError:
        return None


def store(place: Path, face: Face) -> None:
    place.parent.mkdir(mode=0o700, exist_ok=True)
    write_private(place, face.to_bytes())
