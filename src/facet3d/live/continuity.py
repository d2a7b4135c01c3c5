"""Fuse one person's views only: after a break in the track, find out whether it is still the same face."""

import math
from typing import Literal

import numpy as np

from facet3d.arrays import Floats
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import Sighting
from facet3d.matching import Model

Outcome = Literal["fused", "left_out", "somebody_else"]

_FEWEST_VIEWS, _MOST_NOISE = 3, 1.0  # for a fused face to be compared; the noise is in mm
# Scores of the default model. Between them it counts as one person, whose earlier views are dropped.
_OTHER_PERSON, _SAME_PERSON = 2.0, 3.5

_JUMP, _SPEED = 200.0, 1500.0  # mm, and mm a second more, that the nearest body can move between two frames
_PATIENCE = 1.0  # seconds after a jump, in which the earlier face may show again

# The fitted shape wanders with the noise. It has changed if it moves this many times as far, and so far.
_SHAPE_CHANGE, _LEAST_SHAPE_CHANGE, _SHAPE_MEMORY = 2.0, 2.0, 0.75


class Continuity:
    """`fusion` holds views of one person: those since the last break, and earlier ones if they match."""

    def __init__(self) -> None:
        self.fusion = Fusion()
        self._before: Fusion | None = None
        self._last: Sighting | None = None
        self._is_broken = False
        self._give_up = math.inf
        self._shape: Floats | None = None
        self._wander = math.inf

    @property
    def in_doubt(self) -> bool:
        return self._before is not None

    def see(self, sighting: Sighting) -> Outcome:
        """After `somebody_else`, this is of no more use."""
        time, last, self._last = sighting.frame.time or 0, self._last, sighting
        jumped = last is not None and _jumped(last, sighting)
        self._is_broken |= not sighting.followed
        if jumped or (sighting.view and (self._has_changed(sighting.view.shape) or self._is_broken)):
            self._start_afresh(sighting)
        if jumped:
            self._give_up = min(self._give_up, time + _PATIENCE if self.in_doubt else time)
        if time >= self._give_up:
            return "somebody_else"
        if sighting.view is None or not self.fusion.add(sighting.view):
            return "left_out"
        if self._before is not None and _can_be_compared(self.fusion):
            score = _score(self._before, self.fusion)
            if score < _OTHER_PERSON:
                return "somebody_else"
            if score >= _SAME_PERSON:
                self.fusion.merge(self._before)
            self._before, self._give_up = None, math.inf
        return "left_out" if self.in_doubt else "fused"

    def _start_afresh(self, sighting: Sighting) -> None:
        if not self.in_doubt and _can_be_compared(self.fusion):
            self._before = self.fusion
        self.fusion, self._is_broken, self._wander = Fusion(), False, math.inf
        self._shape = sighting.view.shape if sighting.view else None

    def _has_changed(self, shape: Floats) -> bool:
        """Another face in the very same place is followed without a break."""
        if self._shape is None:
            return True
        step, wander = float(np.linalg.norm(shape - self._shape)), self._wander
        self._shape = self._shape + (1 - _SHAPE_MEMORY) * (shape - self._shape)
        self._wander = step if wander == math.inf else wander + (1 - _SHAPE_MEMORY) * (step - wander)
        return step > max(_SHAPE_CHANGE * wander, _LEAST_SHAPE_CHANGE)


def _jumped(last: Sighting, now: Sighting) -> bool:
    elapsed = (now.frame.time or 0) - (last.frame.time or 0)
    return not now.followed and bool(np.linalg.norm(now.place - last.place) > _JUMP + _SPEED * elapsed)


def _can_be_compared(fusion: Fusion) -> bool:
    return len(fusion) >= _FEWEST_VIEWS and fusion.face().noise <= _MOST_NOISE


def _score(one: Fusion, other: Fusion) -> float:
    model = Model.default()
    templates = model.encode([one.face(), other.face()])
    return float(model.scores(templates[:1], templates[1:])[0, 0])
