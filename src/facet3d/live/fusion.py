"""Fuse the views of one face into one surface, and take out the noise that is left."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from facet3d.arrays import Bools, Floats
from facet3d.live.tracking import View
from facet3d.matching.default.network import Network
from facet3d.registration import Face, grid, realign, reference_face
from facet3d.tensorfile import DATA

DENOISER_FILE = DATA / "denoiser.onnx"

MOST_VIEWS = 48
# For a further view to take another's place: the gain in evidence, or else the ratio of their errors.
_LEAST_GAIN, _CLEARLY_WORSE = 1.005, 1.2

# A triangulating camera's error grows with the square of the distance, and its patches grow too.
_UNIT_DISTANCE, _ERROR_POWER = 500.0, 2.5
# Much of the error stays with the camera's pixels, so a face that has not moved by some of them repeats it.
_REPEATED_SHARE, _GRAIN = 0.6, 4.0
_FACE_RADIUS = 25.0  # pixels, roughly: coming closer moves the face's parts over the pixels too

_LEAST_SEEN, _FILLED_WEIGHT = 0.02, 1e-4  # shares of the views' weight
_CROP_AREA = np.count_nonzero(grid.CROP)
_RIM = 1.0  # mm


class _Kept(NamedTuple):
    depth: Floats
    observed: Bools
    place: tuple[float, ...]  # in pixels: across, down, and of growth
    error: float  # beside that of a view from the unit distance


class Fusion:
    """The least-squares mean of a bounded number of views, whose errors are partly the same.

    Attributes:
        evidence: how many independent views from half a metre they are worth.
        yaws: in degrees, of each view that was taken.
    """

    def __init__(self) -> None:
        self.evidence = 0.0
        self.yaws: list[float] = []
        self._views: list[_Kept] = []
        self._weights: Floats = np.empty(0)
        self._best: View | None = None
        self._denoised: tuple[Floats, Bools, float] | None = None
        self._face: Face | None = None

    def __len__(self) -> int:
        return len(self.yaws)

    @property
    def distance(self) -> float:
        """In mm, of the best view."""
        assert self._best
        return float(np.linalg.norm(self._best.to_camera))

    @property
    def noise(self) -> float:
        """In mm. It is quicker to have than the face."""
        return self._denoise()[2]

    def add(self, view: View) -> bool:
        """False if it adds next to nothing."""
        new = _kept(view)
        views, weights = _most_useful([*self._views, new])
        if len(self._views) == MOST_VIEWS and weights.sum() < _LEAST_GAIN * self.evidence:
            # A view that only repeats others still pushes out a clearly worse one.
            *better, worst = sorted(self._views, key=lambda kept: kept.error)
            if worst.error < _CLEARLY_WORSE * new.error:
                return False
            views, weights = _most_useful([*better, new])
        self._take(views, weights, [view.yaw], view)
        return True

    def merge(self, other: "Fusion") -> None:
        assert other._best
        self._take(*_most_useful(other._views + self._views), other.yaws, other._best)

    def face(self) -> Face:
        """It has the pose of the best view, and that view's points around the crop."""
        assert self._best
        if self._face is None:
            (depth, observed, noise), (placement, points, _) = self._denoise(), self._best.aligned
            face = realign(np.stack([grid.X, grid.Y, depth], axis=-1)[observed])
            around = (points[~grid.in_crop(points[:, 0], points[:, 1])] - face.origin) @ face.rotation.T
            self._face = replace(
                face,
                points=np.concatenate([face.points, around], dtype=np.float32),
                rotation=face.rotation @ placement.rotation,
                origin=placement.in_file(face.origin),
                nose_tip=placement.in_file(face.nose_tip),
                noise=noise,
            )
        return self._face

    def _take(self, views: list[_Kept], weights: Floats, yaws: list[float], view: View) -> None:
        self._views, self._weights, self.evidence = views, weights, float(weights.sum())
        self._denoised = self._face = None
        self.yaws += yaws
        self._best = max(self._best or view, view, key=_frontal_nearness)

    def _denoise(self) -> tuple[Floats, Bools, float]:
        self._denoised = self._denoised or _denoised(*self._mean())
        return self._denoised

    def _mean(self) -> tuple[Floats, Bools]:
        # A negative weight would rest on the model of the errors being exact.
        shares = (np.maximum(self._weights, 0) / self.evidence).astype(np.float32)[:, None, None]
        weights = shares * (np.array([view.observed for view in self._views]) + np.float32(_FILLED_WEIGHT))
        total = weights.sum(axis=0)
        return (weights * [view.depth for view in self._views]).sum(axis=0) / total, total > _LEAST_SEEN


def _kept(view: View) -> _Kept:
    surface, distance = view.aligned.surface, float(np.linalg.norm(view.to_camera))
    size, facing = distance / _UNIT_DISTANCE, max(view.to_camera[2] / distance, 0.3)
    error = size**_ERROR_POWER / (facing * np.count_nonzero(surface.observed) / _CROP_AREA)
    return _Kept(surface.depth, surface.observed, (*view.pixel, _FACE_RADIUS * np.log(size)), float(error))


def _most_useful(views: list[_Kept]) -> tuple[list[_Kept], Floats]:
    """As many as are kept, and their generalised least-squares weights."""
    places, errors = np.array([view.place for view in views]), np.array([view.error for view in views])
    correlation = _REPEATED_SHARE * np.exp(cdist(places, places, "sqeuclidean") / -(_GRAIN**2))
    np.fill_diagonal(correlation, 1)
    weights = np.linalg.solve(correlation, 1 / errors) / errors
    if len(views) <= MOST_VIEWS:
        return views, weights
    return _most_useful([views[i] for i in np.sort(np.argsort(weights)[-MOST_VIEWS:])])


def _frontal_nearness(view: View) -> float:
    return float(view.to_camera[2] / (view.to_camera @ view.to_camera))


def _denoised(depth: Floats, observed: Bools) -> tuple[Floats, Bools, float]:
    """And the mm of noise that there were."""
    images = {"heights": depth - reference_face().depth, "observed": observed}
    correction, level = _denoiser()(
        **{name: image[None].astype(np.float32) for name, image in images.items()}
    )[0]
    noise = max(float(level[0, 0]), 0)
    # What the network pushes back by more than noise explains is glasses, and the skin there is a guess.
    rims = (correction < -_RIM - 3 * noise) & (grid.Y > 0)
    return depth + correction, observed & ~ndimage.binary_dilation(rims), noise


@functools.cache
def _denoiser() -> Network:
    """`tools/train_denoiser.py` trains it."""
    return Network(DENOISER_FILE.read_bytes())
