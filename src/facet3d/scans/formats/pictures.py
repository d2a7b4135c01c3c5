"""Images that Pillow decodes: TIFF, and the kinds of PNG that depth cameras do not write."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import II, OPEN_INFO, TiffImageFile

from facet3d.scans import limits
from facet3d.scans.formats.file import cut_off, not_depth

_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, KeyError, OverflowError, EOFError, struct.error)

# NumPy users save float64, which Pillow can unpack but does not list among TIFF's layouts.
OPEN_INFO.setdefault((II, 1, (3,), 1, (64,), ()), ("F", "F;64F"))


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
            packing = 1 if image.info.get("compression") == "raw" else limits.BEST_DEFLATE
            if image.width * image.height * (2 if _is_depth(image) else 1) > packing * len(content):
                raise cut_off(f"it announces {image.width} x {image.height} pixels and holds fewer")
            return np.asarray(image)
    except _DAMAGE as error:
        raise cut_off("it is not a whole PNG, or TIFF of 16-bit counts or 32-bit floats") from error


def holds_no_depth(tiff: Path) -> bool:
    """Whether a TIFF's header shows it to be a picture."""
    try:
        with TiffImageFile(tiff) as image:
            return not _is_depth(image)
    except _DAMAGE:
        return False


def _is_depth(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))
