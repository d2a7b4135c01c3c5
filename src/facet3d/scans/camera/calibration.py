"""From the fields of a camera file to the one `Camera` of a frame."""

import functools
import math
import os
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans.camera import kinect
from facet3d.scans.camera.fields import TERMS, Fields, cameras_in, table_of
from facet3d.scans.camera.files import camera_file_content
from facet3d.scans.camera.intrinsics import Camera
from facet3d.scans.camera.lens import Lens, lens_of, model_named
from facet3d.scans.camera.syntax import not_a_camera

CameraSource = Camera | str | os.PathLike[str] | bytes
Size = tuple[int, int]  # Width and height.

# Metres need no scale: they are what floats are taken for.
_UNITS_BY_NAME: dict[str, float | None] = dict.fromkeys(("", "m", "meter", "meters", "metre", "metres"))
_UNITS_BY_NAME |= dict.fromkeys(("mm", "millimeter", "millimeters", "millimetre", "millimetres"), 1000)
_MOST_PIXEL_ASPECT = 1.1
_SENSOR_ASPECTS = (4 / 3, 16 / 9, 3 / 4, 9 / 16)
_FARTHEST_OFF_CENTRE = 0.12  # Of the frame. Azure Kinect's narrow mode is 0.1 off.
_NAMES_A_LENS = re.compile(
    r"distort|fish|theta|sphere|omni|fov|ucm|radial|prism|divis|^(ds|mei|kb\d?|\d)$", re.I
)


class Stated(NamedTuple):
    camera: Camera
    name: str = ""
    is_for_any_size: bool = False  # The file says that its size is only one of reference.
    format: str = ""  # Of the pixels, in RealSense's words.


def read_camera(source: CameraSource, size: Size | None = None, *, scalable: bool = False) -> Camera:
    """The camera in a file, from its path or its bytes.

    Args:
        size: the width and height of a frame. It picks among the file's cameras, and completes a bare matrix.
        scalable: whether a camera for a larger picture of the same shape will do, as phones state theirs.
    """
    stated = stated_cameras(source, size)
    if size is not None:
        stated = _fitting(stated, size, scalable)
    if len({item.camera for item in stated}) > 1:
        names = dict.fromkeys(f"{item.name[-30:]} with fx {item.camera.fx:g}".strip() for item in stated)
        raise ScanError(
            "camera",
            f"the camera file holds several cameras ({', '.join(list(names)[:4])}). Keep only this "
            "frame's: the depth camera, or the colour camera if the depth was aligned to colour.",
        )
    return stated[0].camera


def check_camera_file(content: bytes) -> None:
    """Refuse a file that no frame could use. One with no size is tried on a frame around its centre."""
    centres = [_pinhole(fields)[2:] for fields in cameras_in(content) if "kinect" not in fields]
    width, height = (round(min(2 * abs(centre) + 1, 1e9)) for centre in (centres or [[0, 0]])[0])
    _stated_cameras(content, (width, height))


def stated_cameras(source: CameraSource, size: Size | None = None) -> tuple[Stated, ...]:
    if isinstance(source, Camera):
        return (Stated(source),)
    return _stated_cameras(source if isinstance(source, bytes) else camera_file_content(source), size)


@functools.lru_cache(maxsize=4)  # A dataset's frames share one file.
def _stated_cameras(content: bytes, size: Size | None) -> tuple[Stated, ...]:
    stated: list[Stated] = []
    for fields in cameras_in(content):
        if "kinect" in fields:
            stated += map(Stated, kinect.modes_of(fields))
        else:
            stated.append(
                Stated(_camera(fields, size), fields.name, _has_reference_size(fields), fields.text("format"))
            )
    if not stated:
        raise not_a_camera("has no focal length, and no matrix of nine plain numbers")
    return tuple(stated)


def _fitting(stated: tuple[Stated, ...], size: Size, scalable: bool) -> tuple[Stated, ...]:
    width, height = size
    exact = tuple(item for item in stated if (item.camera.width, item.camera.height) == size)
    scaled = tuple(
        item._replace(camera=item.camera.resized(*size))
        for item in stated
        if item.camera.width * height == item.camera.height * width
        and (item.is_for_any_size or (scalable and item.camera.width > width and len(stated) == 1))
    )
    if not (exact or scaled):
        raise ScanError(
            "camera",
            f"the image is {width} x {height}, but its camera is for {sizes_of(stated)}. "
            "Give the `camera` of this depth stream.",
        )
    return exact or scaled


def sizes_of(stated: tuple[Stated, ...]) -> str:
    return " or ".join(
        list(dict.fromkeys(f"{item.camera.width} x {item.camera.height}" for item in stated))[:10]
    )


def _camera(fields: Fields, frame: Size | None) -> Camera:
    fx, fy, cx, cy = _pinhole(fields)
    unit = fields.text("depth_scale").lower()
    depth_scale = _UNITS_BY_NAME[unit] if unit in _UNITS_BY_NAME else fields.number("depth_scale")
    camera = Camera(*_size(fields, cx, cy, frame), fx, fy, cx, cy, depth_scale)
    _check_square_pixels(camera, fields.number("pixel_aspect", 1))
    return _as_delivered(replace(camera, lens=_lens(fields, camera)), fields)


def _pinhole(fields: Fields) -> list[float]:
    """fx, fy, cx and cy. Where a matrix has its zeros tells rows from columns."""
    field = next(
        (field for field in ("matrix", "intrinsics") if re.search(r"\d", fields.text(field))), "projection"
    )
    if field == "projection" and fields.keys() & {"fx", "focal_length"}:
        focal = (
            [fields.number("fx"), fields.number("fy")]
            if "fx" in fields
            else fields.numbers("focal_length", 1, 2)
        )
        centre = (
            fields.numbers("centre", 2) if "centre" in fields else [fields.number("cx"), fields.number("cy")]
        )
        return [focal[0], focal[-1], *centre]
    cells = fields.numbers(field) if field in fields else []
    if field == "intrinsics" and len(cells) == 4:
        return cells
    if len(cells) in (12, 16):
        cells = np.reshape(cells, (-1, 4))[:3, :3].ravel().tolist()
    match cells:
        case [fx, 0, 0, skew, fy, 0, cx, cy, 1] | [fx, skew, cx, 0, fy, cy, 0, 0, 1] if (
            abs(skew) <= abs(fx) / 100
        ):
            return [fx, fy, cx, cy]
    if not any(cells):
        raise ScanError("camera", "the camera file's matrix is empty or all zeros. Calibrate the camera.")
    raise not_a_camera("has a matrix that is not [fx, 0, cx, 0, fy, cy, 0, 0, 1] or its transpose")


def _has_reference_size(fields: Fields) -> bool:
    return bool(fields.keys() & {"reference_size", "reference_width"})


def _size(fields: Fields, cx: float, cy: float, frame: Size | None) -> Size:
    """The size that the intrinsics are stated for."""

    def off_centre(size: tuple[float, ...]) -> float:
        return max(abs(centre / (length or 1) - 0.5) for centre, length in zip((cx, cy), size, strict=True))

    prefix = "reference_" if _has_reference_size(fields) else ""
    if f"{prefix}size" in fields and f"{prefix}width" not in fields:
        pair = tuple(fields.numbers(f"{prefix}size", 2))
        width, height = min(pair, pair[::-1], key=off_centre)  # MATLAB and NumPy put the rows first.
    elif frame is None or fields.keys() & {"width", "height", "reference_width"}:
        width, height = fields.number(f"{prefix}width"), fields.number(f"{prefix}height")
    elif off_centre(frame) > _FARTHEST_OFF_CENTRE:
        raise ScanError(
            "camera",
            f"the camera file states no size, and its centre ({cx:g}, {cy:g}) is not that of an image of "
            f"{frame[0]} x {frame[1]}. Give the `camera` of this depth stream, or add its width and height.",
        )
    else:
        return frame
    return _whole(width, height)


def _whole(width: float, height: float) -> Size:
    if not all(0 < length < 1e9 and length % 1 == 0 for length in (width, height)):
        raise not_a_camera(f"gives a size of {width:g} x {height:g}")
    return int(width), int(height)


def _check_square_pixels(camera: Camera, pixel_aspect: float) -> None:
    """Sensors have square pixels. Only a frame that was squeezed to another shape has not."""
    view = camera.width / camera.fx * camera.fy / camera.height
    is_squeezed = any(math.isclose(view, aspect, rel_tol=0.01) for aspect in _SENSOR_ASPECTS)
    low, high = sorted((camera.fx * pixel_aspect, camera.fy))
    if high > _MOST_PIXEL_ASPECT * low and not is_squeezed:
        raise ScanError(
            "camera",
            f"the camera's fx is {camera.fx:g} and its fy is {camera.fy:g}, but on square pixels they "
            "are nearly equal. Correct the wrong one. If the pixels are not square, add pixel_aspect: "
            f"{camera.fy / camera.fx:.3g} to the camera file.",
        )


def _as_delivered(camera: Camera, fields: Fields) -> Camera:
    """ROS states the whole sensor's camera and how frames are cut from it; Record3D, the photo's."""
    if "x_offset" in fields and fields.number("roi_width", 0):
        width, height = _whole(fields.number("roi_width"), fields.number("roi_height"))
        cx, cy = camera.cx - fields.number("x_offset"), camera.cy - fields.number("y_offset")
        camera = replace(camera, width=width, height=height, cx=cx, cy=cy)
    if "depth_width" in fields:
        return camera.resized(*_whole(fields.number("depth_width"), fields.number("depth_height")))
    across, down = (max(fields.number(f"binning_{axis}", 1), 1) for axis in "xy")
    return (
        camera.resized(*_whole(camera.width // across, camera.height // down))
        if across * down > 1
        else camera
    )


def _lens(fields: Fields, camera: Camera) -> Lens | None:
    if name := fields.text("unknown_lens"):
        raise ScanError(
            "camera",
            f"the camera file's {name[:40]!a} is a lens distortion in a form that is not known. Give it as "
            "distortion_model and distortion_coefficients, as ROS does.",
        )
    for table in "undistorting_table", "distorting_table":
        if table in fields:
            return _lookup_table(fields, table, camera)
    model = "fisheye" if fields.text("is_fisheye").lower() in ("1", "true") else fields.text("lens_model")
    # Plain "model" may be the device's name, or "pinhole" beside a distortion.
    other = fields.text("model")
    known = model_named(other)
    is_foreign = known is None and _NAMES_A_LENS.search(other)
    stands_in = not model and known != "none" and (known or fields.keys() & {"coefficients", "k1", "radial"})
    model = (other if is_foreign or stands_in else model) or "brown_conrady"
    return lens_of(model, _coefficients(fields, model))


def _coefficients(fields: Fields, model: str) -> list[float]:
    if "coefficients" in fields and (listed := fields.numbers("coefficients")):
        if any(listed) and len(listed) not in (2, 4, 5, 8, 12, 14) and model != "lookup_table":
            raise not_a_camera(
                f"has {len(listed)} distortion coefficients, where OpenCV has 4, 5, 8, 12 or 14"
            )
        return listed
    terms = {term: fields.number(term, 0) for term in TERMS}
    for field, letter, counts in ("radial", "k", range(1, 7)), ("tangential", "p", (2,)):
        values = fields.numbers(field, *counts) if field in fields else []
        terms |= {f"{letter}{number}": value for number, value in enumerate(values, 1)}
    if model_named(model) == "kannala_brandt":
        return [terms[term] for term in sorted(terms)]
    return list(terms.values())


def _lookup_table(fields: Fields, field: str, camera: Camera) -> Lens:
    """Apple's tables run from the centre of distortion to the farthest corner."""
    if "table_centre" in fields:
        x, y = fields.numbers("table_centre", 2)
    else:
        x, y = fields.number("table_centre_x", camera.cx), fields.number("table_centre_y", camera.cy)
    reach = math.hypot(max(x, camera.width - x) / camera.fx, max(y, camera.height - y) / camera.fy)
    table = table_of(fields, field)
    if field == "distorting_table" and len(table) > 1:
        gains, radii = 1 + np.array(table), np.linspace(0, 1, len(table))
        with np.errstate(all="ignore"):
            table = (1 / np.interp(radii, radii * gains, gains) - 1).tolist()
    return Lens("lookup_table", ((x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, reach, *table))
