"""Low frequencies of the DFT and DCT, of a whole sample or block by block. None of these learns."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facet3d.arrays import Floats
from facet3d.errors import UsageError
from facet3d.projections.base import FixedProjection, as_samples

Spectrum = NDArray[np.inexact]


@dataclass
class DCT(FixedProjection):
    """The first `k` orthonormal DCT-II coefficients along each axis: k² features of an image."""

    k: int = 11

    def transform(self, X: ArrayLike) -> Floats:
        return _corner(as_samples(X), self.k, _cosines).real


@dataclass
class DFT(FixedProjection):
    """The first `k` DFT coefficients along each axis: 2k² - 1 features of an image, 2k³ - 1 of a volume."""

    k: int = 8

    def transform(self, X: ArrayLike) -> Floats:
        return _real_then_imaginary(_corner(as_samples(X), self.k, _exponentials))


@dataclass
class CloudDFT(FixedProjection):
    """The first `k` coefficients in the first column of an N x 3 cloud's 2D DFT: 2k - 1 features."""

    k: int = 400

    def transform(self, X: ArrayLike) -> Floats:
        clouds = as_samples(X)
        if clouds.shape[2:] != (3,):
            raise UsageError(f"Expected clouds, (n, points, 3), not an array of shape {clouds.shape}.")
        # That column is the DFT of x + y + z.
        spectrum = np.fft.rfft(clouds[..., 0] + clouds[..., 1] + clouds[..., 2])
        _check_size(self.k, spectrum.shape[1])
        return _real_then_imaginary(spectrum[:, : self.k])


@dataclass
class RadialDFT(FixedProjection):
    """`n_features` numbers from an image's DFT, lowest frequency first, the (k, -l) frequencies included.

    They are the constant term, then the real and imaginary part of each frequency in turn.
    """

    n_features: int = 15

    def transform(self, X: ArrayLike) -> Floats:
        images = _as_images(X)
        down, across = np.meshgrid(*(np.fft.fftfreq(size) for size in images.shape[1:]), indexing="ij")
        # A real image's spectrum is symmetric, so half of it says everything.
        rows, columns = np.nonzero((across > 0) | ((across == 0) & (down >= 0)))
        _check_size(self.n_features, 2 * len(rows) - 1)
        order = np.argsort(np.hypot(down, across)[rows, columns], kind="stable")[: self.n_features // 2 + 1]
        spectrum = np.fft.rfft2(images)[:, rows[order], columns[order]]
        parts = np.stack([spectrum.real, spectrum.imag], axis=-1).reshape(len(images), -1)
        return np.delete(parts, 1, axis=1)[:, : self.n_features]


@dataclass
class Blocks(FixedProjection):
    """`projection` of each `size` x `size` block of an image, concatenated row by row."""

    projection: FixedProjection
    size: int = 20

    def count(self, shape: tuple[int, ...]) -> int:
        """How many blocks tile an image of this shape."""
        if self.size < 1 or any(side % self.size for side in shape):
            sizes = [size for size in range(2, min(shape) + 1) if math.gcd(*shape) % size == 0]
            raise UsageError(f"Blocks of {self.size} do not tile a {shape} image. Choose from {sizes}.")
        return math.prod(shape) // self.size**2

    def transform(self, X: ArrayLike) -> Floats:
        images, size = _as_images(X), self.size
        count = self.count(images.shape[1:])
        blocks = images.reshape(len(images), -1, size, images.shape[2] // size, size).swapaxes(2, 3)
        features = self.projection.transform(blocks.reshape(len(images) * count, size, size))
        return features.reshape(len(images), -1)


def _corner(samples: Floats, k: int, basis: Callable[[int, int], Spectrum]) -> Spectrum:
    """A separable transform's first k terms per axis. For so few, matrix products beat a whole FFT."""
    _check_size(k, min(samples.shape[1:]))
    terms: Spectrum = samples
    for length in samples.shape[:0:-1]:
        lines, vectors = terms.reshape(len(samples), -1, length), basis(length, k)
        if np.isrealobj(lines):
            # With real and imaginary parts side by side, the samples need no wider or complex copy.
            parts = lines @ vectors.view(np.float64).astype(lines.dtype)
            terms = parts.astype(np.float64).view(vectors.dtype)
        else:
            terms = lines @ vectors
        terms = terms.swapaxes(1, 2)
    return terms.reshape(len(samples), -1)


@functools.lru_cache
def _cosines(length: int, k: int) -> Floats:
    vectors = np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, np.arange(k)))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))


@functools.lru_cache
def _exponentials(length: int, k: int) -> Spectrum:
    return np.asarray(np.exp(-2j * np.pi / length * np.outer(np.arange(length), np.arange(k))))


def _real_then_imaginary(coefficients: Spectrum) -> Floats:
    # The constant term has no imaginary part.
    return np.concatenate([coefficients.real, coefficients.imag[:, 1:]], axis=1)


def _as_images(X: ArrayLike) -> Floats:
    images = as_samples(X)
    if images.ndim != 3:
        raise UsageError(f"Expected images, (n, rows, columns), not an array of shape {images.shape}.")
    return images


def _check_size(asked: int, most: int) -> None:
    if not 1 <= asked <= most:
        raise UsageError(f"Cannot take {asked} coefficients where there are {most}. Ask for 1 to {most}.")
