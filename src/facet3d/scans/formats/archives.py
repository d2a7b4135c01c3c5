"""The ZIP that .npz, .usdz and .r3d files are."""

import contextlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterator

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import DECODING_ERRORS, cut_off

_ZIP_ERRORS = (*DECODING_ERRORS, zipfile.BadZipFile, zlib.error)


@contextlib.contextmanager
def open_zip(source: str | os.PathLike[str] | bytes) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    except _ZIP_ERRORS as error:
        if cause := getattr(error, "filename", None) and getattr(error, "strerror", None):
            raise ScanError("unreadable", f"{cause}. Check the path.") from error
        raise cut_off("it is not a whole ZIP archive") from error
    with archive:
        yield archive


def member(archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        info = archive.getinfo(name)
        limits.check_bytes(info.file_size)
        # Only for these does zipfile stop unpacking at the size that it is asked for.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ScanError("unreadable", "the archive is packed in an unusual way. Pack it with Deflate.")
        with archive.open(info) as file:
            return file.read(info.file_size + 1)
    except _ZIP_ERRORS as error:
        raise cut_off(f"its {name[:60]!a} is missing or cannot be unpacked") from error


def members(content: bytes, suffixes: tuple[str, ...]) -> dict[str, bytes]:
    """The files of these kinds, in the archive's order."""
    with open_zip(content) as archive:
        wanted = [info for info in archive.infolist() if info.filename.lower().endswith(suffixes)]
        limits.check_bytes(sum(info.file_size for info in wanted))
        return {info.filename: member(archive, info.filename) for info in wanted}
