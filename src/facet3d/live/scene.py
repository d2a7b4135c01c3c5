"""Who stands before the camera: the bodies within reach, less the furniture."""

import numpy as np

from facet3d.registration.find.bodies import CELL, Body, bodies_in, range_image
from facet3d.scans.camera.unproject import depth_points
from facet3d.scans.frame import Frame

REACH = 1300.0  # mm. Whoever is further off is passing by.

# Nobody holds most of their body within this share of its distance for so many seconds.
_STEADY, _FURNITURE_SECONDS, _MOST_OF_IT = 0.006, 20.0, 0.7
_SMOOTHING = 0.25  # of each frame, in a cell's running depth


class Scene:
    def __init__(self) -> None:
        self._running = self._held = self._since = self._furniture = np.zeros(1, np.float32)

    def bodies(self, frame: Frame, time: float) -> list[Body]:
        """Nearest first."""
        step = max(int(min(frame.camera.fx, frame.camera.fy) * CELL / 2), 1)
        points = depth_points(frame.depth, frame.camera, None, np.s_[::step, ::step])[0]
        image = range_image(points, REACH + 250)
        is_furniture = self._learn(image[:, 2], time)
        return [
            body
            for body in bodies_in(image)
            if body.distance < REACH and is_furniture[body.cells].mean() < _MOST_OF_IT
        ]

    def _learn(self, depth: np.ndarray, time: float) -> np.ndarray:
        """Which cells show what they once showed, unmoved, for a long time."""
        is_same = np.abs(depth - self._running) < 6 * _STEADY * depth
        self._running = np.where(is_same, self._running + _SMOOTHING * (depth - self._running), depth)
        has_moved = np.abs(self._running - self._held) >= _STEADY * self._running
        self._held = np.where(has_moved, self._running, self._held)
        self._since = np.where(has_moved, time, self._since)
        self._furniture = np.where(time - self._since > _FURNITURE_SECONDS, self._held, self._furniture)
        return np.asarray(np.abs(depth - self._furniture) < 3 * _STEADY * depth)
