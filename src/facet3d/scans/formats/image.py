"""Depth images in PNG or TIFF."""

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.scans import limits
from facet3d.scans.depth import not_depth
from facet3d.scans.formats import png, texas
from facet3d.scans.formats.file import ScanFile, cut_off
from facet3d.scans.formats.npy import scan_of_depth
from facet3d.scans.scan import Scan


def read(file: ScanFile) -> Scan:
    pixels = png.decode(file.content) if png.is_plain_depth(file.content) else _decode(file)
    if pixels.dtype == np.uint8:
        return texas.scan_of_range(pixels)
    return scan_of_depth(pixels, file.camera, file.depth_scale)


def _decode(file: ScanFile) -> NDArray[Any]:
    from PIL import PngImagePlugin, TiffImagePlugin

    # Image.open would try other formats too, and warn of a size that is about to be refused.
    opener = (
        PngImagePlugin.PngImageFile if file.content.startswith(b"\x89PNG") else TiffImagePlugin.TiffImageFile
    )
    try:
        with opener(io.BytesIO(file.content)) as image:
            is_range = image.mode == "L" and texas.is_range_image(file.name)
            if not (image.mode.startswith(("I", "F")) or is_range):
                raise not_depth(
                    "an 8-bit grey picture" if image.mode in ("1", "L", "LA") else "a colour picture"
                )
            limits.check_points(image.width * image.height)
            return np.asarray(image)
    except (
        OSError,
        SyntaxError,
        ValueError,
        TypeError,
        KeyError,
        OverflowError,
        EOFError,
        struct.error,
    ) as error:
        raise cut_off("it is not a whole PNG, or TIFF of 16- or 32-bit numbers") from error
