"""A depth camera's intrinsics, and the files that hold them."""

import json
import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from facet3d.errors import ScanError
from facet3d.scans.tables import plain_name, split_best

MAX_CAMERA_BYTES = 1 << 20

_WIDTH = ("width", "resolutionx", "imagewidth")
_HEIGHT = ("height", "resolutiony", "imageheight")
_MATRIX = ("intrinsicmatrix", "cameramatrix", "k")
_LENS = (("fx",), ("fy",), ("cx", "ppx"), ("cy", "ppy"))
_DEPTH_SCALE = ("depthscale", "depthunits")
_NESTED = ("intrinsic", "intrinsics")
_SEPARATORS = ":;\t,"


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in pixels, with the centre of the first pixel at (0, 0).

    `depth_scale` is counts per metre (1000) or metres per count (0.001), if the camera states one.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float | None = None

    def __post_init__(self) -> None:
        for name in ("width", "height", "fx", "fy", "depth_scale"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ScanError("camera", f"the camera's {name} is {value}. It must be a positive number.")
        # A field of view beyond 150 degrees, or under 1, is a focal length in mm or with a lost decimal mark.
        if not all(0.13 < f / size < 60 for f, size in ((self.fx, self.width), (self.fy, self.height))):
            raise ScanError(
                "camera",
                f"focal lengths of {self.fx:g} and {self.fy:g} do not fit a camera of {self.width} x "
                f"{self.height}. Give them in pixels.",
            )
        if not (0 <= self.cx <= self.width and 0 <= self.cy <= self.height) and not self._is_cropped():
            raise ScanError(
                "camera", f"the camera's centre ({self.cx:g}, {self.cy:g}) is far outside its image."
            )

    def _is_cropped(self) -> bool:
        """A frame cut from a larger one has its centre outside, though within the lens's reach."""
        return abs(self.cx) < 3 * self.fx and abs(self.cy) < 3 * self.fy

    def resized(self, width: int, height: int) -> "Camera":
        """The same camera for its image scaled (not cropped) to another size."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)


CameraSource = Camera | str | os.PathLike[str] | bytes


def read_camera(source: CameraSource) -> Camera:
    """Read Open3D's or RealSense's JSON, or RealSense Viewer's CSV, from a path or from its bytes."""
    if isinstance(source, Camera):
        return source
    fields = camera_fields(source if isinstance(source, bytes) else camera_file_content(source))
    width, height = _number(fields, _WIDTH), _number(fields, _HEIGHT)
    if not (width.is_integer() and height.is_integer()):
        raise _not_a_camera(f"gives a size of {width:g} x {height:g}")
    matrix = _first(fields, _MATRIX)
    fx, fy, cx, cy = [_number(fields, names) for names in _LENS] if matrix is None else _lens(matrix)
    depth_scale = None if _first(fields, _DEPTH_SCALE) is None else _number(fields, _DEPTH_SCALE)
    return Camera(int(width), int(height), fx, fy, cx, cy, depth_scale)


def camera_file_content(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            # One more than the limit, so that a larger file is refused and not cut short.
            return file.read(min(os.fstat(file.fileno()).st_size or MAX_CAMERA_BYTES, MAX_CAMERA_BYTES) + 1)
    except OSError as error:
        raise ScanError(
            "camera", f"cannot open the camera file {path}: {error.strerror}. Check the path."
        ) from error


def camera_fields(content: bytes) -> dict[str, Any]:
    """What a camera file states, under keys in lower case without punctuation."""
    if len(content) > MAX_CAMERA_BYTES:
        raise _not_a_camera("is too large to be one")
    if b"{" not in content:
        return _plain_keys(_pairs(content.decode("utf-8-sig", errors="replace")))
    try:
        fields = _plain_keys(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise _not_a_camera(f"is not valid JSON ({error})") from error
    return fields | _plain_keys(_first(fields, _NESTED))


def _pairs(text: str) -> dict[str, str]:
    """The first two cells of each line, either of which may be the key."""
    pairs: dict[str, str] = {}
    for line in text.splitlines():
        _, cells = split_best(line[:200], lambda cells: len(cells) > 1, _SEPARATORS)
        if len(cells := list(filter(None, cells))) >= 2:
            pairs |= {cells[1]: cells[0], cells[0]: cells[1]}
    return pairs


def _plain_keys(fields: object) -> dict[str, Any]:
    if not isinstance(fields, dict):
        return {}
    return {plain_name(key): value for key, value in fields.items()}


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _number(fields: dict[str, Any], names: tuple[str, ...]) -> float:
    value = _first(fields, names)
    if value is None:
        raise _not_a_camera(f"has no {names[0]}")
    return _as_float(value, names[0])


def _as_float(value: object, name: str) -> float:
    try:
        return float(str(value).replace(",", "."))
    except ValueError:
        raise _not_a_camera(f"has {value!r:.40} for {name}, which is not a number") from None


def _lens(matrix: object) -> list[float]:
    """fx, fy, cx and cy of a 3 x 3 matrix. Where its zeros are tells rows from columns."""
    rows = matrix if isinstance(matrix, list) else []
    cells = [
        _as_float(cell, "the matrix") for row in rows for cell in (row if isinstance(row, list) else [row])
    ]
    match cells:
        case [fx, 0, 0, _, fy, 0, cx, cy, 1] | [fx, _, cx, 0, fy, cy, 0, 0, 1]:
            return [fx, fy, cx, cy]
    raise _not_a_camera("has a matrix that is not [fx, 0, 0, 0, fy, 0, cx, cy, 1] or its transpose")


def _not_a_camera(cause: str) -> ScanError:
    return ScanError(
        "camera",
        f"the camera file {cause}. It needs width, height and either intrinsic_matrix or fx, fy, cx and cy.",
    )
