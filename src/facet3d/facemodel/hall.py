"""A simulated stereo depth camera in a hall, and people who walk up to it.

    hall, ada = Hall(), Figure(0)
    frame = hall.frame(ada.at((0, 0, 500)) + Figure(1).at((250, 0, 900)))
    frames = hall.film(visit(ada))

Places are mm in the camera's axes: x right, y down, z away.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial.transform import Rotation

from facet3d.arrays import Floats
from facet3d.facemodel import props
from facet3d.facemodel.expressions import draw_drift, draw_expression
from facet3d.facemodel.fields import field
from facet3d.facemodel.sensors import render
from facet3d.facemodel.simulator import CAMERA_FROM_UPRIGHT, numbered_person
from facet3d.scans import Camera
from facet3d.scans.frame import Frame

Scene = list[props.Surface]  # In the camera's axes. Add scenes to have several people in view.

FPS = 15
_NECK = np.array([0, -50, -105])  # In face axes: what a head turns about.
_WALL = 3200
_FIXED_SHARE = 0.6  # Of the noise's variance, which no averaging over frames removes.
_GRAIN, _WINDOW = 1.8, 1.2  # In pixels: how far errors are alike, and how far matching blurs.
_EDGE = 25  # mm by which blurring may move a pixel before it is taken to have found no match.
_WALK = 500  # mm from which a visitor approaches


class Hall:
    """The camera, with a wall behind whatever it is shown. The same seed and scenes give the same frames.

    Args:
        focal: in pixels. The default is a RealSense D435's, whose whole picture is 848 x 480.
        noise: mm at a distance of 1 m. It grows with the square of the distance.
    """

    def __init__(
        self, seed: int = 0, width: int = 480, height: int = 360, focal: float = 425, noise: float = 3.8
    ):
        self.camera = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, 1000)
        self._rng = np.random.default_rng([seed, width, height])
        self._fixed = self._grain(height, width) * (noise * _FIXED_SHARE**0.5)
        # Each frame takes a window of this at random, which is much quicker than fresh noise.
        self._flicker = self._grain(2 * height, 2 * width) * (noise * (1 - _FIXED_SHARE) ** 0.5)

    def frame(self, scene: Scene | None = None) -> Frame:
        """16-bit mm, with 0 where nothing came back."""
        height, width = self._fixed.shape
        depth = np.full((height, width), _WALL, np.float32)
        if scene:
            depth = np.minimum(depth, render(self.camera, scene)[0])
            blurred = ndimage.gaussian_filter(depth, _WINDOW, radius=2)
            depth = np.where(np.abs(blurred - depth) < _EDGE, blurred, 0)
        top, left = self._rng.integers((height, width))
        error = self._fixed + self._flicker[top : top + height, left : left + width]
        return Frame(np.rint(depth + error * (depth / 1000) ** 2).astype(np.uint16), self.camera)

    def film(self, *scripts: Iterable[Scene]) -> Iterator[Frame]:
        """The frames of these scripts one after the other, numbered and timed."""
        for number, scene in enumerate(scene for script in scripts for scene in script):
            yield self.frame(scene)._replace(time=number / FPS, number=number)

    def _grain(self, height: int, width: int) -> Floats:
        grain = ndimage.gaussian_filter(self._rng.standard_normal((height, width), np.float32), _GRAIN)
        return np.asarray(grain / grain.std())


class Figure:
    """One person on one day. `person` and `seed` give the same head as they do in `simulate_scan`.

    Args:
        day: changes the hair, the clothes and, slightly, the face.
        mask: they wear a face mask.
        photo: they hold a bent sheet before their face.
    """

    def __init__(
        self,
        person: int,
        day: int = 0,
        *,
        seed: int = 0,
        expression: str = "neutral",
        mask: bool = False,
        photo: bool = False,
    ):
        who, rng = numbered_person(person, seed), np.random.default_rng([seed, person, day, 1])
        model = who.model
        shape = who.shape + draw_expression(rng, model, expression) + draw_drift(rng, model)
        shape -= shape[model.nose_tip]
        self._head = [props.head_with_hair(model, shape, props.draw_hair(rng, who))]
        self._body = [props.shoulders(rng)]
        self._head += [props.face_mask(rng)] if mask else []
        self._body += [props.photo(rng)] if photo else []

    def at(self, place: ArrayLike, angles: ArrayLike = (0, 0, 0), body_yaw: float = 0) -> Scene:
        """`place` is where the nose tip is while they look straight ahead.

        `angles` are the head's yaw, pitch and roll in degrees. A positive yaw is to the person's own left,
        and a positive pitch is down.
        """
        return [
            *(_placed(surface, place, angles) for surface in self._head),
            *(_placed(surface, place, (body_yaw, 0, 0)) for surface in self._body),
        ]


def visit(
    figure: Figure, distance: float = 500, *, stand: int = 20, walk: int = 8, gap: int = 12, seed: int = 0
) -> Iterator[Scene]:
    """They walk up, stand swaying, and leave the hall empty. `walk`, `stand` and `gap` are in frames."""
    still_to_go = np.maximum(1 - np.arange(walk + stand) / max(walk, 1), 0) * bool(walk)
    for left, (shift, angles) in zip(still_to_go, _sway(walk + stand, seed), strict=True):
        yield figure.at(np.add(shift, (0, 0, distance + _WALK * left**2)), angles)
    yield from empty(gap)


def head_turn(
    figure: Figure, distance: float = 450, *, frames: int = 45, reach: float = 25, seed: int = 0
) -> Iterator[Scene]:
    """As for an enrolment: they look ahead, turn `reach` degrees left, as far right, and look ahead again."""
    yaws = np.interp(np.linspace(0, 1, frames), [0.15, 0.3, 0.4, 0.7, 0.8, 0.95], [0, 1, 1, -1, -1, 0])
    for yaw, (shift, angles) in zip(reach * yaws, _sway(frames, seed), strict=True):
        yield figure.at(np.add(shift, (0, 0, distance)), np.add(angles, (yaw, 0, 0)))


def empty(frames: int) -> Iterator[Scene]:
    return ([] for _ in range(frames))


def _sway(frames: int, seed: int) -> Iterator[tuple[Floats, Floats]]:
    """The shifts and angles of somebody who tries to stand still."""
    drift = field(np.random.default_rng(seed), np.arange(frames)[:, None] / FPS, wavelength=3, channels=6)
    return zip(6 * drift[:, :3], drift[:, 3:] * (3, 2, 1), strict=True)


def _placed(surface: props.Surface, place: ArrayLike, angles: ArrayLike) -> props.Surface:
    turn = CAMERA_FROM_UPRIGHT @ Rotation.from_euler("YXZ", angles, degrees=True).as_matrix()
    shift = np.add(place, (CAMERA_FROM_UPRIGHT - turn) @ _NECK)
    return surface._replace(vertices=surface.vertices @ turn.T.astype(np.float32) + shift.astype(np.float32))
