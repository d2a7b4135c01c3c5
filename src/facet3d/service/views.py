"""People, refusals and faces in the forms that a browser shows."""

import base64
import math
import statistics
from contextlib import suppress
from typing import Any

from facet3d import pictures
from facet3d.errors import ScanError, UnknownPersonError
from facet3d.gallery import Gallery, Person
from facet3d.gallery.search import Burst
from facet3d.matching import Rates
from facet3d.registration import Face, grid

# One stranger in ten gets this close to somebody. More would teach people to ignore the warning.
_NEAR_MISS = Rates(fmr=0.01, fpir=0.1)
_NEAREST_SENSOR, _FARTHEST_SENSOR = 100, 5000  # mm
_LEAST_FACING = math.cos(math.radians(75))


def person(who: Person) -> dict[str, Any]:
    return who.to_json() | {"revision": who.revision}


def refusal(error: ScanError) -> dict[str, Any]:
    return {"path": error.path, "ok": False, "error": error.to_json()}


def distance(burst: Burst) -> int | None:
    """From the scans' origin to the nose tip, in mm. None unless a sensor there could have seen the face."""
    distances = []
    for face in burst.faces:
        to_sensor = face.rotation @ -face.nose_tip / face.units_per_mm
        length = math.hypot(*to_sensor)
        if _NEAREST_SENSOR < length < _FARTHEST_SENSOR and to_sensor[2] > _LEAST_FACING * length:
            distances.append(length)
    return round(statistics.median(distances)) if distances else None


def add_evidence(record: dict[str, Any], gallery: Gallery, burst: Burst) -> None:
    """What somebody at a screen needs in order to judge an identification."""
    face = max(burst.faces, key=lambda face: face.quality)
    record["face"] = surface(face)
    record["left_out"] = [refusal(error) for error in burst.refusals]
    near = _NEAR_MISS.search_threshold(len(gallery))
    record["near_miss"] = record["status"] == "unknown" and any(
        candidate["score"] >= near for candidate in record["candidates"]
    )
    for candidate in record["candidates"]:
        with suppress(UnknownPersonError):  # Removed since the search.
            enrolled = gallery.face(gallery.person(id=candidate["id"]))
            candidate["difference"] = data_url(pictures.difference_map(face, enrolled))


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


def data_url(picture: pictures.Picture) -> str:
    return "data:image/png;base64," + base64.b64encode(pictures.png(picture)).decode()
