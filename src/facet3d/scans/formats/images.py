"""The pixels of a PNG or TIFF."""

import io
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile
from PIL.PngImagePlugin import PngImageFile

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import DECODING_ERRORS, cut_off, not_depth

_BEST_DEFLATE = 1032  # No deflate stream unpacks to more than this many times its size.


def decode(content: bytes, allow_grey: bool) -> NDArray[Any]:
    """Depth, or 8-bit grey if that is allowed. Any other picture is refused undecoded."""
    try:
        # Image.open would try other formats too, and warn of a size that is about to be refused.
        if content.startswith(b"\x89PNG"):
            PngImageFile(io.BytesIO(content)).verify()  # Decoding does not look at the checksums.
            return _pixels(PngImageFile(io.BytesIO(content)), len(content), allow_grey)
        try:
            image = _open_tiff(io.BytesIO(content))
        except SyntaxError:  # Pillow has no mode for float64, which is what NumPy users save.
            return _float64_tiff(content)
        return _pixels(image, len(content), allow_grey)
    except (*DECODING_ERRORS, zlib.error) as error:
        raise cut_off("it is not a whole PNG, or TIFF of 16-bit counts or of floats") from error


def holds_no_depth(tiff: Path) -> bool:
    """Whether a TIFF's header shows it to be a picture."""
    try:
        with _open_tiff(tiff) as image:
            return not _is_depth(image)
    except DECODING_ERRORS:
        return False


def _open_tiff(source: Path | io.BytesIO) -> ImageFile:
    from PIL.TiffImagePlugin import TiffImageFile

    return TiffImageFile(source)


def _is_depth(image: ImageFile) -> bool:
    return image.mode.startswith(("I", "F"))


def _pixels(image: ImageFile, file_size: int, allow_grey: bool) -> NDArray[Any]:
    with image:
        if not (_is_depth(image) or (allow_grey and image.mode == "L")):
            raise not_depth("an 8-bit grey picture" if image.mode in ("1", "L", "LA") else "a colour picture")
        is_packed = image.info.get("compression") != "raw"
        _check_size(image.width * image.height, 2 if _is_depth(image) else 1, file_size, is_packed)
        return np.asarray(image)


def _float64_tiff(content: bytes) -> NDArray[Any]:
    from tifffile import COMPRESSION, TiffFile

    with TiffFile(io.BytesIO(content)) as tiff:
        page = tiff.pages.first
        is_packed = page.compression in (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
        if (
            page.dtype != np.float64
            or page.ndim != 2
            or not (is_packed or page.compression == COMPRESSION.NONE)
        ):
            raise ScanError(
                "unreadable", "this kind of TIFF cannot be read. Save 16-bit counts or 32-bit floats."
            )
        strip = math.prod(page.chunks)
        _check_size(max(page.size, strip), 8, len(content), is_packed)
        limits.check_bytes(8 * strip * len(page.dataoffsets))
        # tifffile fills in the strips that are missing.
        if len(page.dataoffsets) != math.prod(page.chunked) or not all(
            page.dataoffsets + page.databytecounts
        ):
            raise cut_off("some of its pixels are missing")
        # It also inflates a strip to its end, whatever size the header gives it.
        for start, size in zip(page.dataoffsets, page.databytecounts, strict=True) if is_packed else ():
            if len(zlib.decompressobj().decompress(content[start : start + size], 8 * strip + 1)) > 8 * strip:
                raise cut_off("it holds more pixels than it announces")
        return page.asarray(maxworkers=1).reshape(page.shape)


def _check_size(pixels: int, pixel_bytes: int, file_size: int, is_packed: bool) -> None:
    limits.check_points(pixels)
    if pixels * pixel_bytes > file_size * (_BEST_DEFLATE if is_packed else 1):
        raise cut_off(f"it announces {pixels:,} pixels and holds fewer")
