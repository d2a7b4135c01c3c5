"""Lens distortion, and how to undo it. Places are on the plane z = 1: pixels from the centre, over f."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.scans.tables import plain_name

# What OpenCV, ROS, Kalibr, COLMAP and the vendors call each model. RealSense's also go by number.
_NAMES = {
    "none": ("none", "no", "pinhole", "simplepinhole", "perspective", "0"),
    "brown_conrady": (
        *("brownconrady", "brown", "brownconradyk6", "4", "opencv", "fullopencv"),
        *("plumbbob", "rationalpolynomial", "rational", "radtan", "radialtangential"),
    ),
    # librealsense projects with its "inverse" model just as with its "modified" one.
    "modified_brown_conrady": ("modifiedbrownconrady", "1", "inversebrownconrady", "2"),
    "kannala_brandt": (
        "kannalabrandt",
        "kannalabrandt4",
        "5",
        "equidistant",
        "equi",
        "fisheye",
        "opencvfisheye",
    ),
    "lookup_table": ("lookuptable",),
}
_MODELS = {name: model for model, names in _NAMES.items() for name in names}
_VENDORS_PREFIX = re.compile(r"^(rs2?|k4a|ob)?(calibration)?(lens)?(distortion)?(model)?")
_MOST_COEFFICIENTS = {"none": 0, "brown_conrady": 12, "modified_brown_conrady": 5, "kannala_brandt": 4}

_ANGLES = np.radians(np.linspace(1e-6, 80, 4000))  # Of the rays at which a lens is tabulated.
_MOST_STEPS, _TOLERANCE = 20, 2e-6


@dataclass(frozen=True)
class Lens:
    """How a lens bends rays.

    Attributes:
        model: one of these, or another program's name for it, such as `plumb_bob`.
        coefficients: of `brown_conrady`, OpenCV's k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4.
            Of RealSense's `modified_brown_conrady` and `inverse_brown_conrady`, the first five of those.
            Of `kannala_brandt`, k1 to k4. Zeros at the end may be left out.
            Of `lookup_table`, the x and y of the distortion's centre, the farthest radius, and then
            by how much undistorting magnifies at evenly spaced radii from 0 to that one.
    """

    model: str
    coefficients: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        model, values = model_named(self.model), [float(value) for value in self.coefficients]
        if model is None:
            raise ScanError(
                "camera",
                f"the lens model {self.model[:40]!a} is not known. Calibrate with Brown-Conrady (OpenCV's "
                "default), or undistort the frames and give their camera.",
            )
        most = _MOST_COEFFICIENTS.get(model, len(values))
        if any(values[most:]) or not all(map(math.isfinite, values)):
            raise ScanError(
                "camera",
                f"the lens's coefficients do not fit the model {model}, which takes {most} numbers. "
                "Correct the model's name, or calibrate without the further terms.",
            )
        if model == "lookup_table" and (len(values) < 5 or values[2] <= 0):
            raise ScanError("camera", "the lens's lookup table is incomplete. Save the calibration again.")
        object.__setattr__(self, "model", model)
        object.__setattr__(self, "coefficients", tuple(values + [0.0] * most)[:most])

    def undistorted(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Where the rays that are seen at (x, y) really point. NaN where the model has no such ray."""
        k, radii = np.array(self.coefficients), np.tan(_ANGLES)
        with np.errstate(all="ignore"):
            if self.model == "lookup_table":
                x, y = x - k[0], y - k[1]
                gain = 1 + np.interp(np.hypot(x, y), np.linspace(0, k[2], len(k) - 3), k[3:])
                return k[0] + x * gain, k[1] + y * gain
            if self.model == "kannala_brandt":
                return _inverse(_ANGLES * polyval(_ANGLES**2, [1, *k]))(x, y)
            k1, k2, p1, p2, k3, k4, k5, k6, *prism = np.pad(k, (0, 12 - len(k))).tolist()
            radial = _inverse(radii * polyval(radii**2, [1, k1, k2, k3]) / polyval(radii**2, [1, k4, k5, k6]))
            return (
                self._without_tangential(x, y, radial, p1, p2, prism)
                if p1 or p2 or any(prism)
                else radial(x, y)
            )

    def _without_tangential(
        self, x: Floats, y: Floats, radial: "_Map", p1: float, p2: float, prism: list[float]
    ) -> tuple[Floats, Floats]:
        """These terms are small, so estimating them from the last guess converges in a few steps."""
        bent_x, bent_y = x, y
        for _ in range(_MOST_STEPS):
            ray_x, ray_y = radial(bent_x, bent_y)
            r2 = ray_x**2 + ray_y**2
            u, v = (bent_x, bent_y) if self.model == "modified_brown_conrady" else (ray_x, ray_y)
            next_x = x - 2 * p1 * u * v - p2 * (r2 + 2 * u * u) - r2 * (prism[0] + prism[1] * r2)
            next_y = y - 2 * p2 * u * v - p1 * (r2 + 2 * v * v) - r2 * (prism[2] + prism[3] * r2)
            unsettled = abs(next_x - bent_x) + abs(next_y - bent_y) > _TOLERANCE
            bent_x, bent_y = next_x, next_y
            if not unsettled.any():
                break
        return radial(np.where(unsettled, np.nan, bent_x), bent_y)


_Map = Callable[[Floats, Floats], tuple[Floats, Floats]]


def _inverse(seen_radii: Floats) -> _Map:
    """Undo a radial distortion, given the radius at which each of `_ANGLES` is seen."""
    # Beyond the field that it was fitted on, a polynomial folds back.
    rising = int(np.argmin(np.append(np.diff(seen_radii) > 0, False))) + 1
    seen, gains = seen_radii[:rising], (np.tan(_ANGLES) / seen_radii)[:rising]

    def undo(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        gain = np.interp(np.sqrt(x * x + y * y), seen, gains, right=np.nan).astype(x.dtype)
        return x * gain, y * gain

    return undo


def model_named(name: str) -> str | None:
    return _MODELS.get(_VENDORS_PREFIX.sub("", plain_name(name)))


def lens_of(model: str, coefficients: Iterable[float]) -> Lens | None:
    """None for a lens that bends nothing. A fisheye bends even when its coefficients are zero."""
    lens = Lens(model, tuple(coefficients))
    return lens if any(lens.coefficients) or lens.model == "kannala_brandt" else None
