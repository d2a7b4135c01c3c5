"""Images that Pillow decodes: TIFF, and the kinds of PNG that depth cameras do not write."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from facet3d.scans import limits
from facet3d.scans.formats.file import cut_off, not_depth

_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, KeyError, OverflowError, EOFError, struct.error)


def decode(content: bytes, allow_grey: bool) -> NDArray[Any]:
    # Image.open would try other formats too, and warn of a size that is about to be refused.
    opener = PngImageFile if content.startswith(b"\x89PNG") else TiffImageFile
    try:
        with opener(io.BytesIO(content)) as image:
            if not (_is_depth(image) or (allow_grey and image.mode == "L")):
                raise not_depth(
                    "an 8-bit grey picture" if image.mode in ("1", "L", "LA") else "a colour picture"
                )
            limits.check_points(image.width * image.height)
            return np.asarray(image)
    except _DAMAGE as error:
        raise cut_off("it is not a whole PNG, or TIFF of 16- or 32-bit numbers") from error


def holds_no_depth(tiff: Path) -> bool:
    """Whether a TIFF's header shows it to be a picture."""
    try:
        with TiffImageFile(tiff) as image:
            return not _is_depth(image)
    except _DAMAGE:
        return False


def _is_depth(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))
