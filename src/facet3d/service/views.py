"""Faces in the forms that a browser draws."""

import base64
from typing import Any

from facet3d import pictures
from facet3d.registration import Face, grid


def surface(face: Face) -> dict[str, Any]:
    return {
        "left": grid.LEFT,
        "top": grid.TOP,
        "pitch": grid.PITCH,
        "depth": face.depth.astype(float).round(2).tolist(),
        "observed": face.observed.astype(int).tolist(),
        "crop": grid.CROP.astype(int).tolist(),
        "quality": face.quality,
    }


def difference_url(face: Face, other: Face) -> str:
    picture = pictures.png(pictures.difference_map(face, other))
    return "data:image/png;base64," + base64.b64encode(picture).decode()
