"""Smooth random fields, from which the simulator's irregular shapes are made."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from facet3d.arrays import Floats

_WAVES = 32


def field(rng: Generator, points: Floats, wavelength: float, channels: int = 1) -> Floats:
    """(N, channels) values of unit variance that change over about `wavelength`, as sums of plane waves."""
    dimensions = points.shape[1]
    waves = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(dimensions), (dimensions, _WAVES))
    phases = points.astype(np.float32, copy=False) @ waves.astype(np.float32)
    phases += rng.uniform(0, 2 * np.pi, _WAVES).astype(np.float32)
    weights = rng.normal(0, np.sqrt(2 / _WAVES), (_WAVES, channels)).astype(np.float32)
    return np.asarray(np.cos(phases, out=phases) @ weights)


def facial_field(rng: Generator, points: Floats, wavelength: float, asymmetry: float) -> Floats:
    """(N, 3) shifts of about unit size, nearly the same on both sides of the face."""
    mirror = np.array([-1, 1, 1], np.float32)
    here, opposite = np.split(field(rng, np.concatenate([points, points * mirror]), wavelength, 3), 2)
    opposite = opposite * mirror
    return np.asarray((here + opposite + asymmetry * (here - opposite)) * 0.5**0.5)


def image_field(rng: Generator, shape: tuple[int, ...], wavelength: tuple[float, float]) -> Floats:
    """The same over an image, with the wavelength in rows and in columns. Plane waves factorise here."""
    down, across = (
        np.outer(np.arange(size), rng.normal(0, 2 * np.pi / length / np.sqrt(2), _WAVES)).astype(np.float32)
        for size, length in zip(shape, wavelength, strict=True)
    )
    down += rng.uniform(0, 2 * np.pi, _WAVES).astype(np.float32)
    return np.asarray(
        (np.cos(down) @ np.cos(across).T - np.sin(down) @ np.sin(across).T) * (2 / _WAVES) ** 0.5
    )


def blob(points: Floats, centre: ArrayLike, radii: ArrayLike) -> Floats:
    """1 at `centre` and at its mirror image, falling to 0.37 at `radii` from them. Both may leave out z."""
    axes = zip((np.abs(points[:, 0]), *points.T[1:]), *np.array([centre, radii], np.float32), strict=False)
    return np.asarray(np.exp(-sum(((values - middle) / radius) ** 2 for values, middle, radius in axes)))


def ramp(values: Floats, width: float) -> Floats:
    """0 below zero, rising to 1 at `width`."""
    return np.asarray(np.clip(values / width, 0, 1))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
