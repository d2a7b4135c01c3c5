"""Registered faces drawn as RGBA arrays. Nothing here has state, so any thread may call it."""

import io
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from facet3d.arrays import Bools, Floats
from facet3d.registration import grid

Picture = NDArray[np.uint8]

_LIGHT = np.array([-0.3, 0.42, 0.856], np.float32)
_SEEN, _FILLED = np.array([[238, 226, 210], [150, 176, 206]], np.float32)
# Blue to red through white reads the same with the common kinds of colour blindness.
_BLUE_TO_RED = np.array([(33, 102, 172), (146, 197, 222), (247, 247, 247), (244, 165, 130), (178, 24, 43)])
_NOT_COMPARED = (150, 150, 150)
# Dark enough for a white page and light enough for a dark one.
_LABEL = (118, 118, 118)


class Surface(Protocol):
    """The part of a `Face` that is drawn."""

    @property
    def depth(self) -> Floats: ...

    @property
    def observed(self) -> Bools: ...


def shaded(face: Surface, *, zoom: int = 4) -> Picture:
    """The face lit from the upper left, `zoom` pixels to a grid node. Filled holes are blue."""
    down, right = np.gradient(face.depth.astype(np.float32), grid.PITCH)
    light = (_LIGHT[2] - _LIGHT[0] * right + _LIGHT[1] * down) / np.sqrt(1 + right**2 + down**2)
    tint = np.where((face.observed | ~grid.CROP)[..., None], _SEEN, _FILLED)
    return np.array(_cropped(tint * (0.3 + 0.75 * light.clip(0))[..., None], zoom))


def difference(face: Surface, other: Surface) -> Floats:
    """How far `face` stands in front of `other`, in mm at each grid node; NaN where either was not seen."""
    return np.where(face.observed & other.observed, face.depth - other.depth, np.nan)


def difference_map(face: Surface, other: Surface, *, zoom: int = 4, limit_mm: float = 5.0) -> Picture:
    """`difference` in colour above its scale: red where `face` is in front, grey where either is unseen."""
    share = difference(face, other) / limit_mm
    coloured = _cropped(np.where(np.isnan(share)[..., None], _NOT_COMPARED, _colour(share)), zoom)
    return np.vstack([np.asarray(coloured), _scale_bar(coloured.width, zoom, limit_mm)])


def comparison(face: Surface, other: Surface, *, zoom: int = 4) -> Picture:
    """Both faces and the map of their difference, side by side."""
    gap = difference_map(face, other, zoom=zoom)
    margins = (0, len(gap) - grid.ROWS * zoom), (0, 4 * zoom), (0, 0)
    return np.hstack([*(np.pad(shaded(one, zoom=zoom), margins) for one in (face, other)), gap])


def png(picture: Picture) -> bytes:
    """The picture as the bytes of a PNG file."""
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "PNG", compress_level=1)
    return content.getvalue()


def _colour(share: Floats) -> Floats:
    stops = np.linspace(-1, 1, len(_BLUE_TO_RED))
    return np.stack([np.interp(share, stops, channel) for channel in _BLUE_TO_RED.T], axis=-1)


def _cropped(colours: Floats, zoom: int) -> Image.Image:
    """Colours at the grid's nodes, enlarged, and transparent outside a smoothed outline of the crop."""
    size = grid.COLUMNS * zoom, grid.ROWS * zoom
    image = Image.fromarray(colours.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)
    blurred = Image.fromarray(np.pad(grid.CROP, 2).astype(np.uint8) * 255).filter(
        ImageFilter.GaussianBlur(1.3)
    )
    outline = blurred.resize(size, Image.Resampling.BICUBIC, box=(2, 2, grid.COLUMNS + 2, grid.ROWS + 2))
    image.putalpha(outline.point([min(max((level - 165) * 12, 0), 255) for level in range(256)]))
    return image


def _scale_bar(width: int, zoom: int, limit_mm: float) -> Picture:
    text_size, margin = max(4 * zoom, 9), 6 * zoom
    image = Image.new("RGBA", (width, 7 * zoom + text_size), (*_LABEL, 0))
    ramp = np.tile(_colour(np.linspace(-1, 1, width - 2 * margin)), (3 * zoom, 1, 1))
    image.paste(Image.fromarray(ramp.astype(np.uint8)), (margin, 2 * zoom))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(text_size)
    labels = {
        "lt": (margin, f"-{limit_mm:g}"),
        "mt": (width / 2, "0 mm"),
        "rt": (width - margin, f"+{limit_mm:g}"),
    }
    for anchor, (x, text) in labels.items():
        draw.text((x, 6 * zoom), text, fill=_LABEL, font=font, anchor=anchor)
    return np.asarray(image)
