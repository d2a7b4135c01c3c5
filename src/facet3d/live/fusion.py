"""Fuse the views of one face into one surface, and take out the noise that is left."""

import functools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from facet3d.arrays import Bools, Floats
from facet3d.live.tracking import View
from facet3d.matching.default.network import Network
from facet3d.registration import Face, grid, realign, reference_face
from facet3d.tensorfile import DATA

DENOISER_FILE = DATA / "denoiser.onnx"

_UNIT_DISTANCE = 500.0  # mm at which a first view is one unit of evidence
# Much of a camera's error stays with its pixels, so a face that has not moved by some of them repeats it.
_REPEATED_SHARE, _GRAIN = 0.6, 2.5
_LEAST_GAIN = 0.003  # of the evidence so far. This bounds the number of views.
_LEAST_SEEN = 0.02  # of the evidence, for a pixel to count as observed
_FILLED_WEIGHT = 1e-4
_RIM = 1.0  # mm


class Fusion:
    """Attributes:
    evidence: the sum of the views' weights. Noise falls with its square root.
    yaws: of each view, in degrees.
    """

    def __init__(self) -> None:
        self.evidence = 0.0
        self.yaws: list[float] = []
        self._pixels = np.empty((0, 2))
        self._sums, self._weights = np.zeros((2, *grid.X.shape), np.float32)
        self._best: tuple[float, View] | None = None
        self._face: Face | None = None

    def __len__(self) -> int:
        return len(self.yaws)

    def add(self, view: View) -> bool:
        """False if it adds next to nothing."""
        distance = float(np.linalg.norm(view.to_camera))
        repeats = np.exp(-((self._pixels - view.pixel) ** 2).sum(axis=1) / (2 * _GRAIN**2)).sum()
        # A triangulating camera's error grows with the square of the distance.
        weight = float((_UNIT_DISTANCE / distance) ** 4 / (1 + _REPEATED_SHARE * repeats))
        if weight < _LEAST_GAIN * self.evidence:
            return False
        surface, towards = view.aligned.surface, (view.to_camera / distance).astype(np.float32)
        facing = np.maximum(_normals() @ towards, 0.2) ** 2
        weights = weight * np.where(surface.observed, facing, np.float32(_FILLED_WEIGHT))
        self._take(weight, [view.yaw], view.pixel[None], weights * surface.depth, weights)
        self._prefer((towards[2] / distance, view))
        return True

    def merge(self, other: "Fusion") -> None:
        self._take(other.evidence, other.yaws, other._pixels, other._sums, other._weights)
        if other._best:
            self._prefer(other._best)

    def face(self) -> Face:
        """It has the pose of the best view, and that view's points around the crop."""
        assert self._best
        if self._face is None:
            (depth, observed, noise), (placement, points, _) = self._denoised(), self._best[1].aligned
            face = realign(np.stack([grid.X, grid.Y, depth], axis=-1)[observed])
            around = points[~grid.in_crop(points[:, 0], points[:, 1])]
            self._face = replace(
                face,
                points=np.concatenate(
                    [face.points, (around - face.origin) @ face.rotation.T], dtype=np.float32
                ),
                rotation=face.rotation @ placement.rotation,
                origin=placement.in_file(face.origin),
                nose_tip=placement.in_file(face.nose_tip),
                noise=noise,
            )
        return self._face

    def _denoised(self) -> tuple[Floats, Bools, float]:
        depth, observed = self._sums / self._weights, self._weights > _LEAST_SEEN * self.evidence
        heights = depth - reference_face().depth
        correction, level = _denoiser()(heights=heights[None], observed=observed[None].astype(np.float32))[0]
        noise = max(float(level[0, 0]), 0)
        # What the network pushes back by more than noise explains is glasses, and the skin there is a guess.
        rims = (correction < -_RIM - 3 * noise) & (grid.Y > 0)
        return depth + correction, observed & ~ndimage.binary_dilation(rims), noise

    def _take(
        self, evidence: float, yaws: list[float], pixels: Floats, sums: Floats, weights: Floats
    ) -> None:
        self.evidence += evidence
        self.yaws += yaws
        self._pixels = np.concatenate([self._pixels, pixels])
        self._sums += sums
        self._weights += weights
        self._face = None

    def _prefer(self, rated: tuple[float, View]) -> None:
        if self._best is None or rated[0] > self._best[0]:
            self._best = rated


@functools.cache
def _normals() -> Floats:
    down, across = np.gradient(reference_face().depth, grid.PITCH)
    normals = np.stack([-across, down, np.ones_like(down)], axis=-1)
    return np.asarray(normals / np.linalg.norm(normals, axis=-1, keepdims=True), np.float32)


@functools.cache
def _denoiser() -> Network:
    """`tools/train_denoiser.py` trains it."""
    return Network(DENOISER_FILE.read_bytes())
