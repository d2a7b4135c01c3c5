"""What a camera file states, whatever its program calls each field and however it nests them."""

import base64
import re
from collections import defaultdict
from typing import Any

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans.camera.syntax import Pairs, not_a_camera, numbers_in, trees
from facet3d.scans.tables import plain_name

TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4")  # In OpenCV's order.

# Patterns for each field's names, in lower case without punctuation.
_NAMES = {
    "width": r"(image|img|frame|resolution)?(width|w)|res(olution)?x",
    "height": r"(image|img|frame|resolution)?(height|h)|res(olution)?y",
    "size": r"(image|img|im|frame)?(size|resolution|dimensions|shape)",
    "reference_size": r"(intrinsic(matrix)?)?referencedimensions?",
    "reference_width": r"(intrinsic(matrix)?)?referencedimensions?width",
    "reference_height": r"(intrinsic(matrix)?)?referencedimensions?height",
    "depth_width": r"dw",
    "depth_height": r"dh",
    "fx": r"fx|flx|focal(length)?x",
    "fy": r"fy|fly|focal(length)?y",
    "cx": r"cx|ppx|principal(point)?x",
    "cy": r"cy|ppy|principal(point)?y",
    "focal_length": r"f|focal(length)?",
    "centre": r"principalpoint",
    "matrix": r"(cam(era)?)?(k|matrix|mtx)|(camera)?intrinsics?matrix|m",
    "intrinsics": r"(cam(era)?)?intrinsics?",
    "projection": r"p|projection(matrix)?",
    "binning_x": r"binningx",
    "binning_y": r"binningy",
    "roi": r"roi",
    "x_offset": r"xoffset",
    "y_offset": r"yoffset",
    "pixel_aspect": r"pixelaspect(ratio)?",
    "depth_scale": r"depth(scale|units?)|depthmapfactor",
    "format": r"format",
    "lens_model": r"(lens)?distor[ts]ion(model|type)(name)?|lens(model|type)|distorsion",
    "model": r"(camera)?model(type)?",
    "is_fisheye": r"(is)?fisheye(model)?",
    "coefficients": r"d|kc|(lens)?((dist(ortion)?)?coeff?(icient)?s?|dist(o|ortion)?(param(eter)?s|vector)?)",
    "radial": r"radial(distortion)?(coeffs|coefficients)?",
    "tangential": r"tangential(distortion)?(coeffs|coefficients)?",
    "distorting_table": r"(lens)?distortionlookup(table)?",
    "undistorting_table": r"inverse(lens)?distortionlookup(table)?|(lens)?distortioninverselookup(table)?",
    "table_centre": r"(lens)?distortioncent(er|re)",
    "table_centre_x": r"(lens)?distortioncent(er|re)x",
    "table_centre_y": r"(lens)?distortioncent(er|re)y",
    "kinect": r"modelparameters",
    "sensor_width": r"sensorwidth",
    "sensor_height": r"sensorheight",
    **{term: term for term in TERMS},
}
_NAME = re.compile("|".join(f"(?P<{field}>{names})" for field, names in _NAMES.items()))
# A name may tell its camera too, as in depth_fx, fx_rgb, K1 or Camera.fx.
_STREAM = r"depth|colou?r|rgb|ir|infrared|left|right"
_WITH_STREAM = re.compile(rf"({_STREAM}|camera\d?)(.+)|(.+?)({_STREAM}|(?<=[fc][xy])d|0?\d)")
_UNIT = re.compile(r"[(\[](px|pixels?)[)\]]|_(px|pixels?)$", re.IGNORECASE)
_GROUP = re.compile(r"camera|calibration|lens|image|param(eter)?s?|values")  # These set no camera apart.
_OTHER_MATTERS = re.compile(r"extrinsic|pose|transform(?!ed)|rotation|error|exif|imu$")
_UNKNOWN_LENS = re.compile(
    r"(?<!un)distortion(?!.*(count|size|rms))|^(xi|cod[xy]|tau[xy]|k[07-9]|p[34]|d\d)$"
)
_LENS_GROUPS = ("coefficients", "lens_model", "unknown_lens")
_LENS_PARTS = {"name": "lens_model", "type": "lens_model", "model": "lens_model"}
_LENS_PARTS |= dict.fromkeys(("params", "parameters", "values"), "coefficients")
_FOCAL = {"fx", "focal_length", "matrix", "intrinsics", "projection", "kinect"}
# These count for a camera even from another branch of the file, since to miss one would be a misreading.
_FROM_ANYWHERE = {"depth_scale", "lens_model", "coefficients", "radial", "tangential", "unknown_lens", *TERMS}
_FROM_ANYWHERE |= {"distorting_table", "undistorting_table"}
_MOST_NODES, _MOST_CAMERAS, _MOST_NUMBERS = 20_000, 64, 4096

Place = tuple[str, ...]


class Fields(dict[str, Any]):
    """One camera's fields, by the keys of `_NAMES`."""

    name = ""  # What the file calls this camera.

    def numbers(self, field: str, *counts: int) -> list[float]:
        if field not in self:
            raise not_a_camera(f"has no {field}")
        values = _numbers(self[field])
        if values is None or (counts and len(values) not in counts):
            wanted = "a number" if counts == (1,) else f"{' or '.join(map(str, counts))} numbers".strip()
            raise not_a_camera(f"has {self.text(field)[:60]!a} for its {field}, which is not {wanted}")
        return values

    def number(self, field: str, default: float | None = None) -> float:
        return default if field not in self and default is not None else self.numbers(field, 1)[0]

    def text(self, field: str) -> str:
        return _text(self.get(field, ""))


def cameras_in(content: bytes) -> list[Fields]:
    """The fields of each camera in a file. There is none if no focal length is stated."""
    for tree in trees(content, lambda name: _field_named(plain_name(_UNIT.sub("", name)))[0] is not None):
        try:
            places = _Places(tree).found
        except RecursionError:
            raise not_a_camera("is nested too deeply") from None
        # A recording repeats its camera for every frame.
        cameras = {repr(fields): place for place, fields in places.items() if _is_camera(fields)}
        if len(cameras) > _MOST_CAMERAS:
            raise not_a_camera("holds too many cameras")
        if cameras:
            return [_gathered(place, places) for place in cameras.values()]
    return []


def _is_camera(stated: dict[str, Any]) -> bool:
    """A focal length alone may be a photo's, in mm."""
    focal = _FOCAL & stated.keys()
    return bool(focal and (focal != {"focal_length"} or stated.keys() & {"cx", "centre"}))


def _gathered(camera: Place, places: dict[Place, dict[str, Any]]) -> Fields:
    """A camera's own fields, over those of the groups around it, over those that no other camera owns."""
    fields = Fields()
    fields.name = ".".join(part for part in camera if not part.startswith("#"))
    others = {place for place, stated in places.items() if _is_camera(stated)} - {camera}
    for place, stated in places.items():
        if not any(place[:length] in others for length in range(len(place) + 1)):
            fields.update({field: stated[field] for field in stated.keys() & _FROM_ANYWHERE})
    for place in (camera[:length] for length in range(len(camera) + 1)):
        not_shared = _FOCAL | _FROM_ANYWHERE - {"depth_scale"} if place in others else set()
        fields.update(
            {field: value for field, value in places.get(place, {}).items() if field not in not_shared}
        )
    return fields


class _Places:
    """Walks a tree, and files each known field under the names that lead to it."""

    def __init__(self, tree: Any):
        self.found: dict[Place, dict[str, Any]] = defaultdict(dict)
        self.nodes = 0
        self._visit(tree, (), "")

    def _visit(self, node: Any, place: Place, within: str) -> None:
        if isinstance(node, Pairs):
            self._visit_pairs(node, place, within)
        elif _is_group("", node):
            for number, item in enumerate(node):
                self._visit(item, (*place, f"#{number}"), within)
        elif not place and isinstance(node, list) and len(_numbers(node) or ()) >= 9:
            self.found[place].setdefault("matrix", node)

    def _visit_pairs(self, pairs: Pairs, start: Place, within: str) -> None:
        self.nodes += len(pairs) + 1
        if self.nodes > _MOST_NODES:
            raise not_a_camera("is too large to be one")
        place = start
        for number, (written, value) in enumerate(pairs):
            name = plain_name(_UNIT.sub("", written[:200]))
            if value in (None, [], "", "null", "~", "None") or _OTHER_MATTERS.search(name):
                continue
            field, stream = _field_of(name, value, within)
            if field is None and isinstance(value, Pairs) and _GROUP.fullmatch(name):
                self._visit(value, place, "lens" if name == "lens" else within)
            elif field is None:
                self._visit(
                    value, (*place, name or f"#{number}") if name or isinstance(value, Pairs) else place, ""
                )
            elif _is_group(field, value):
                self._visit(value, place + stream, field)
            elif field != "unknown_lens":
                if self.found[place + stream].get(field, value) != value:  # A second camera begins.
                    place = (*start, f"#{number}")
                self.found[place + stream][field] = value
            elif any(_numbers(value) or ()):
                self.found[place][field] = written


def _field_of(name: str, value: Any, within: str) -> tuple[str | None, Place]:
    """What a name stands for in its place, and which camera it tells."""
    if name in _LENS_PARTS and (within in _LENS_GROUPS or (within == "lens" and name != "name")):
        return _LENS_PARTS[name], ()
    if within == "roi" and name in ("width", "height"):
        return f"roi_{name}", ()
    field, stream = _field_named(name)
    if name == "lens" and not _is_group(name, value):  # It may also be a make, or a focal length.
        return "coefficients" if len(_numbers(value) or ()) > 1 else "model", ()
    is_numbered = field in TERMS or (stream and stream[0].isdigit())
    if is_numbered and len(_numbers(value) or ()) > 1:  # A stereo pair's K1, D1 and P1.
        return (_field_named(name[0])[0], (name[1],)) if field in TERMS else (field, stream)
    if field is None or (is_numbered and stream):
        return "unknown_lens" if within in _LENS_GROUPS or _UNKNOWN_LENS.search(name) else None, ()
    if field == "coefficients" and not _is_group(field, value) and re.fullmatch(r"\D{3,}\d?", _text(value)):
        return "lens_model", stream  # Such as "distortion: none".
    return field, stream


def _field_named(name: str) -> tuple[str | None, Place]:
    if match := _NAME.fullmatch(name):
        return match.lastgroup, ()
    if (parts := _WITH_STREAM.fullmatch(name)) and (match := _NAME.fullmatch(parts[2] or parts[3])):
        stream = parts[1] or parts[4]
        return match.lastgroup, {"camera": (), "d": ("depth",)}.get(stream, (stream,))
    return None, ()


def _is_group(field: str, value: Any) -> bool:
    """Whether a value holds fields of its own, and is not a matrix in OpenCV's or ROS's wrapping."""
    if isinstance(value, Pairs):
        has_parts = field in ("reference_size", "table_centre", "centre", "focal_length")
        return not has_parts and "data" not in (plain_name(name) for name, _ in value)
    return isinstance(value, list) and any(isinstance(item, Pairs) for item in value)


def _leaves(value: Any) -> list[Any]:
    """Of a mapping, its `data` or else its values in the order of their names, with width before height."""
    leaves: list[Any] = []
    waiting = [value]
    for _ in range(_MOST_NUMBERS):
        if not waiting:
            return leaves
        match waiting.pop():
            case Pairs() as pairs:
                parts = {plain_name(name).replace("width", "0"): part for name, part in pairs}
                waiting += (
                    [parts["data"]] if "data" in parts else [parts[name] for name in sorted(parts)[::-1]]
                )
            case list() as items:
                waiting += items[::-1]
            case leaf:
                leaves.append(leaf)
    raise not_a_camera("is too large to be one")


def _numbers(value: Any) -> list[float] | None:
    return numbers_in(_text(value))


def _text(value: Any) -> str:
    return " ".join(map(str, _leaves(value))).strip()


def table_of(fields: Fields, field: str) -> list[float]:
    """One of Apple's lookup tables, which Swift writes as Base64 of 32-bit floats."""
    if not (
        isinstance(fields[field], str)
        and re.fullmatch(r"(?:[A-Za-z\d+/]{4})+[A-Za-z\d+/=]{4}", fields[field])
    ):
        return fields.numbers(field)
    try:
        return list(np.frombuffer(base64.b64decode(fields[field]), "<f4").tolist())
    except ValueError:
        raise ScanError("camera", "the lens's lookup table is damaged. Save the calibration again.") from None
