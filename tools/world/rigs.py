"""A sensor as it is installed somewhere: its kind of error, its filters and its wrong calibration."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from facet3d.arrays import Floats
from facet3d.facemodel.fields import log_uniform
from facet3d.facemodel.sensors import Sensor, random_sensor


@dataclass(frozen=True)
class Rig:
    sensor: Sensor
    multipath: float = 0.0  # the share by which light that bounces twice deepens hollows
    hollow_size: float = 12.0  # mm, of the hollows that it deepens
    slant_bias: float = 0.0  # mm further away, of a surface at 45 degrees, which returns less light
    smoothing: float = 0.0  # mm, of a filter that also fills holes
    stretch: tuple[float, float] = (1.0, 1.0)  # of x and y, from a wrong focal length
    shear: float = 0.0  # the spread of the error from a wrong principal point, as in a cropped frame

    def filtered(self, depth: Floats) -> Floats:
        """The frame with the errors that depend on the surface, and after the camera's own filter."""
        seen = depth > 0
        if self.multipath or self.slant_bias:
            near = self._blurred(depth, 2.5)[0]
            slope = np.hypot(*np.gradient(near, self.sensor.row_pitch, self.sensor.column_pitch))
            hollow = np.clip(near - self._blurred(depth, self.hollow_size)[0], -8, 8)
            depth = (depth + self.multipath * hollow + self.slant_bias * np.minimum(slope, 2)) * seen
        if self.smoothing:
            smooth, share_seen = self._blurred(depth, self.smoothing)
            depth = smooth * (share_seen > 0.4)
        return depth.astype(np.float32)

    def distortion(self, rng: Generator) -> Floats:
        """(3, 3) from true camera axes to measured ones. The scale also drifts with distance and warmth."""
        distortion = np.diag(np.array([*self.stretch, 1]) * (1 + rng.normal(0, 0.003, 3)))
        distortion[:2, 2] = rng.normal(0, self.shear, 2)
        return distortion

    def _blurred(self, depth: Floats, reach: float) -> tuple[Floats, Floats]:
        pixels = reach / self.sensor.row_pitch, reach / self.sensor.column_pitch
        total, share_seen = (
            ndimage.gaussian_filter(image, pixels, truncate=2.5)
            for image in (depth, (depth > 0).astype(np.float32))
        )
        return total / np.maximum(share_seen, 1e-3), share_seen


def random_rig(rng: Generator) -> Rig:
    """A scanner, a stereo camera or a time-of-flight camera, framing the head alone."""
    rig, kind = Rig(replace(random_sensor(rng), shoulders=False)), rng.random()
    if kind < 0.3:  # Matching windows smooth the surface, and err together.
        pitch = rng.uniform(1.3, 2.2)
        errors = {
            "noise": rng.uniform(0.2, 0.9),
            "ripple": log_uniform(rng, 0.35, 1.5),
            "blur": rng.uniform(0, 2),
        }
        rig = Rig(_camera(rng, rig.sensor, pitch, ripple_length=log_uniform(rng, 14, 45), **errors))
    elif kind < 0.58:
        pitch = rng.uniform(1.5, 3.2)
        errors = {
            "noise": rng.uniform(0.7, 2.2),
            "ripple": rng.uniform(0.2, 0.8),
            "blur": pitch * rng.uniform(0.3, 0.7),
        }
        sensor = _camera(rng, rig.sensor, pitch, ripple_length=log_uniform(rng, 9, 25), **errors)
        rig = Rig(
            sensor,
            multipath=rng.uniform(-0.1, 0.25),
            hollow_size=log_uniform(rng, 8, 30),
            slant_bias=rng.normal(0, 1.8),
            shear=rng.uniform(0, 0.04),
        )
    if rng.random() < 0.12:
        rig = replace(rig, smoothing=log_uniform(rng, 1.5, 8))
    if rng.random() < 0.45:
        x, y = np.exp(rng.normal(0.03, 0.11) + rng.normal(0, 0.015, 2)).clip(0.8, 1.28)
        rig = replace(rig, stretch=(x, y))
    return rig


def _camera(rng: Generator, sensor: Sensor, pitch: float, **errors: Any) -> Sensor:
    return replace(
        sensor,
        rows=int(250 / pitch),
        columns=int(220 / pitch),
        row_pitch=pitch,
        column_pitch=pitch,
        distance=rng.uniform(400, 1000),
        holes=log_uniform(rng, 0.001, 0.04),
        turn=rng.uniform(10, 22),
        step=1,
        **errors,
    )
