"""Judge a candidate in detail. The search is coarse: it may believe creased cloth, and doubt a flat face."""

import functools
from typing import Literal

import numpy as np

from facet3d import tensorfile
from facet3d.arrays import Floats
from facet3d.jit import kernel
from facet3d.registration.align.resample import Surface, blurred
from facet3d.registration.reference import Reference

VERIFIER_FILE = tensorfile.DATA / "verifier.safetensors"

# A face is covered by a mask, a hand or sunglasses, or by anything else that keeps it from being aligned.
Verdict = Literal["clutter", "face", "covered"]
VERDICTS: tuple[Verdict, ...] = ("clutter", "face", "covered")

# In logs. Covers are far rarer in use than in training, and shallow eye sockets can look like sunglasses.
_COVER_ODDS = 3.0


def verdict(surface: Surface, odds: float, reference: Reference, least_odds: float) -> Verdict:
    """By a network with one hidden layer, which `tools/train_critic.py` trains.

    `odds` are the search's, in logs. A face must beat clutter by `least_odds`.
    """
    weights = _weights()
    hidden = np.maximum(features_of(surface, odds, reference) @ weights["hidden"] + weights["hidden_bias"], 0)
    clutter, face, covered = hidden @ weights["output"] + weights["output_bias"]
    if covered > max(face, clutter) + _COVER_ODDS:
        return "covered"
    return "face" if face > clutter + least_odds else "clutter"


def features_of(surface: Surface, odds: float, reference: Reference) -> Floats:
    images = _images(surface.depth, surface.observed.astype(np.float32), reference.depth)
    hidden = np.minimum(_folded_means(surface.hidden, 8), 1) * 2
    numbers = [min(odds, 8) / 3, min(surface.noise, 3)]
    return np.concatenate([*images, hidden, numbers], axis=None, dtype=np.float32)


@kernel
def _images(depth: Floats, observed: Floats, usual: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Half a face each: its relief, two measures of how usual that is, its holes and its broad shape."""
    relief, usual_relief = _relief(depth) * observed, _relief(usual)
    return (
        _folded_means(relief, 4),
        _folded_means(np.tanh(relief * usual_relief * 2), 8) * 3,
        _folded_means(np.abs(relief - usual_relief * observed), 8) * 2,
        _folded_means(observed, 8),
        _folded_means((depth - usual) * observed, 8) / 6,
    )


@kernel
def _relief(depth: Floats) -> Floats:
    """What lies between about 2 and 4 mm of blur."""
    fine = coarse = blurred(blurred(depth))
    for _ in range(8):
        coarse = blurred(coarse)
    return fine - coarse


@kernel
def _folded_means(image: Floats, size: int) -> Floats:
    """Over squares of `size` pixels, each together with its mirror image."""
    rows, half = image.shape[0], image.shape[1] // 2
    means = np.zeros((rows // size, (half + size - 1) // size), np.float32)
    for row in range(rows):
        for column in range(half):
            means[row // size, column // size] += image[row, half + column] + image[row, half - 1 - column]
    return means / np.float32(2 * size * size)


@functools.cache
def _weights() -> tensorfile.Arrays:
    stored = tensorfile.unpack(VERIFIER_FILE.read_bytes())[0]
    return {name: array.astype(np.float32) for name, array in stored.items()}
