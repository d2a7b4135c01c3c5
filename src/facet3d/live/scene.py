"""Who stands before the camera: the bodies within reach, less the furniture."""

import math

import numpy as np

from facet3d.arrays import Floats
from facet3d.registration.find.bodies import CELL, CELLS, DEPTH, Body, bodies_in, range_image
from facet3d.scans.camera.unproject import depth_points
from facet3d.scans.frame import Frame

REACH = 1300.0  # mm. Whoever is further off is passing by.

# Nobody holds most of their body within this share of its distance for so many seconds.
_STEADY, _FURNITURE_SECONDS, _MOST_OF_IT = 0.006, 20.0, 0.7
_BODY_REACH = 450.0  # mm
_LEARN_EVERY, _SMOOTHING = 0.25, 0.25  # seconds, and the share of each such frame in a cell's running depth


class Scene:
    def __init__(self) -> None:
        self._learned = -math.inf
        self._running, self._held, self._since, self._emptiness, self._furniture = np.zeros((5, CELLS**2))

    def see(self, frame: Frame, time: float, face: Floats | None) -> None:
        """Whatever is near the `face` is a person, however still."""
        step = max(int(min(frame.camera.fx, frame.camera.fy) * CELL * 0.75), 1)  # a pixel for every cell
        points = depth_points(frame.depth, frame.camera, None, np.s_[::step, ::step])[0]
        self._image = range_image(points, REACH + DEPTH)
        if abs(time - self._learned) >= _LEARN_EVERY:
            self._learn(time, face)

    def bodies(self, within: float = REACH) -> list[Body]:
        """Those in the last frame that begin within so many mm, nearest first."""
        if self._image[:, 3].min() >= within:
            return []
        return [body for body in bodies_in(self._image, min(within, REACH)) if not self._is_furniture(body)]

    def _is_furniture(self, body: Body) -> bool:
        depth = body.points[:, 2]
        return bool(np.mean(np.abs(depth - self._furniture[body.cells]) < 3 * _STEADY * depth) > _MOST_OF_IT)

    def _learn(self, time: float, face: Floats | None) -> None:
        """Note the depth of each cell that has not moved for a long time, and forget those that are empty."""
        depth = self._image[:, 2]
        self._emptiness += _SMOOTHING * ((depth == 0) - self._emptiness)
        is_empty = self._emptiness > 0.5
        depth = np.where(depth == 0, self._running, depth)  # A hole now and then says nothing.
        is_same = np.abs(depth - self._running) < 6 * _STEADY * depth
        self._running = np.where(is_same, self._running + _SMOOTHING * (depth - self._running), depth)
        has_moved = is_empty | (np.abs(self._running - self._held) >= _STEADY * self._running)
        if face is not None:
            has_moved |= ((self._image[:, :3] - face) ** 2).sum(axis=1) < _BODY_REACH**2
        self._held[has_moved], self._since[has_moved] = self._running[has_moved], time
        np.copyto(self._furniture, self._held, where=time - self._since > _FURNITURE_SECONDS)
        self._furniture[is_empty] = 0
        self._learned = time
