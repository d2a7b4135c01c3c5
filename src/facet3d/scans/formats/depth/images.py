"""Depth images: PNG, PGM and TIFF."""

import io
import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import DecompressionBombError
from PIL.ImageFile import ImageFile
from PIL.PngImagePlugin import PngImageFile

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.databases import is_texas_range, scan_of_texas_range
from facet3d.scans.formats.depth.frames import frame_of_depth
from facet3d.scans.formats.file import DECODING_ERRORS, ScanFile, cut_off, not_depth, require_formats
from facet3d.scans.frame import Frame
from facet3d.scans.scan import Scan

_BEST_DEFLATE = 1032  # No deflate stream unpacks to more than this many times its size.
_PGM_GAP = rb"(?:\s|#[^\r\n]*+)++"
_PGM_HEADER = re.compile(rb"P([25])" + (_PGM_GAP + rb"(\d{1,10})") * 3 + rb"\s")


def read(file: ScanFile) -> Scan | Frame:
    pixels = _decode(file.content, allow_grey=is_texas_range(file.name))
    if pixels.dtype == np.uint8:
        return scan_of_texas_range(pixels)
    return frame_of_depth(pixels, file.camera)


def read_pgm(file: ScanFile) -> Frame:
    """Pillow would stretch the counts to 65535 if the header states a lower maximum."""
    if (header := _PGM_HEADER.match(file.content)) is None:
        raise cut_off("it has no PGM header")
    kind, width, height, most = map(int, header.groups())
    if most < 256:
        raise not_depth("an 8-bit grey picture")
    _check_size(width * height, 2, len(file.content), is_packed=False)
    body = file.content[header.end() :]
    try:
        counts = (
            np.frombuffer(body, ">u2", width * height)
            if kind == 5
            else np.fromstring(body, np.uint16, sep=" ")
        )
        depth = counts.reshape(height, width)
    except ValueError as error:
        raise cut_off(f"it does not hold the {width * height:,} pixels that it announces") from error
    return frame_of_depth(depth, file.camera)


def holds_no_depth(path: Path, start: bytes) -> bool:
    """Whether an image's header shows it to be a picture."""
    if start.startswith(b"\x89PNG"):
        return start[24:26] != bytes([16, 0])  # Bits to a sample, and grey.
    if header := _PGM_HEADER.match(start):
        return int(header[4]) < 256
    try:
        with _open_tiff(path) as image:
            return not _is_depth(image)
    except (*DECODING_ERRORS, DecompressionBombError):
        return False


def _decode(content: bytes, allow_grey: bool) -> NDArray[Any]:
    """Depth, or 8-bit grey if that is allowed. Any other picture is refused undecoded."""
    try:
        # Image.open would try other formats too, and warn of a size that is about to be refused.
        if content.startswith(b"\x89PNG"):
            PngImageFile(io.BytesIO(content)).verify()  # Decoding does not look at the checksums.
            return _pixels(PngImageFile(io.BytesIO(content)), len(content), allow_grey)
        try:
            image = _open_tiff(io.BytesIO(content))
        except SyntaxError:  # Pillow has no mode for floats of 16 or 64 bits.
            return _other_tiff(content)
        # Some of its versions make garbage of compressed big-endian floats and signed counts.
        if content.startswith(b"MM") and image.mode in ("I", "F"):
            return _other_tiff(content)
        return _pixels(image, len(content), allow_grey)
    except DecompressionBombError:
        raise limits.too_large(f"{limits.MAX_POINTS:,} points") from None
    except (*DECODING_ERRORS, zlib.error) as error:
        raise cut_off("it is not a whole PNG, or TIFF of 16-bit counts or of floats") from error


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


def _other_tiff(content: bytes) -> NDArray[Any]:
    from tifffile import COMPRESSION, PREDICTOR, TiffFile

    with TiffFile(io.BytesIO(content)) as tiff:
        page = tiff.pages.first
        is_deflated = page.compression in (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
        needs_codec = page.compression in (
            COMPRESSION.LZW,
            COMPRESSION.PACKBITS,
            COMPRESSION.ZSTD,
            COMPRESSION.LZMA,
        )
        is_packed = page.compression != COMPRESSION.NONE
        if page.dtype is None or page.ndim != 2 or (is_packed and not (is_deflated or needs_codec)):
            raise ScanError(
                "unreadable",
                "this kind of TIFF cannot be read. Save one channel of 16-bit counts or 32-bit floats.",
            )
        if needs_codec or page.predictor > PREDICTOR.HORIZONTAL:
            require_formats("this kind of TIFF", "imagecodecs")
        strip = math.prod(page.chunks)
        strip_bytes = strip * page.dtype.itemsize
        _check_size(max(page.size, strip), page.dtype.itemsize, len(content), is_packed)
        limits.check_bytes(strip_bytes * len(page.dataoffsets))
        # tifffile fills in the strips that are missing.
        if len(page.dataoffsets) != math.prod(page.chunked) or not all(
            page.dataoffsets + page.databytecounts
        ):
            raise cut_off("some of its pixels are missing")
        # Without imagecodecs it also inflates a strip to its end, whatever size the header gives it.
        for start, size in zip(page.dataoffsets, page.databytecounts, strict=True) if is_deflated else ():
            if (
                len(zlib.decompressobj().decompress(content[start : start + size], strip_bytes + 1))
                > strip_bytes
            ):
                raise cut_off("it holds more pixels than it announces")
        return page.asarray(maxworkers=1).reshape(page.shape)


def _check_size(pixels: int, pixel_bytes: int, file_size: int, is_packed: bool) -> None:
    limits.check_points(pixels)
    if pixels * pixel_bytes > file_size * (_BEST_DEFLATE if is_packed else 1):
        raise cut_off(f"it announces {pixels:,} pixels and holds fewer")
