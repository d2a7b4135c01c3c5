"""Fuse one person's views only: after a break in the track, find out whether it is still the same face."""

import math
from typing import Literal

import numpy as np

from facet3d.arrays import Floats
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import FAR, Sighting
from facet3d.matching import Model

Outcome = Literal["fused", "left_out", "somebody_else"]

_FEWEST_VIEWS, _MOST_NOISE = 3, 1.5  # for a fused face to be compared; the noise is in mm
_GLIMPSE, _MOST_NOISE_IN_A_GLIMPSE = 6, 0.8  # A face of fewer views is remembered only if it is clear.
# By the number of views since the break: the default model's scores below which it is another person, and
# from which it is the same. In between, more views are awaited.
_TESTS = {3: (0.3, 2.0), 6: (0.6, 2.0), 12: (1.2, 1.2)}
_SURELY_SAME = 3.5  # Only then do the views from before the break count again.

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
        """After `somebody_else`, it goes on with that person."""
        time, last, self._last = sighting.frame.time or 0, self._last, sighting
        jumped = last is not None and _jumped(last, sighting)
        self._is_broken |= not sighting.followed
        if jumped or (sighting.view and (self._has_changed(sighting.view.shape) or self._is_broken)):
            self._start_afresh(sighting)
        if jumped:
            self._give_up = min(self._give_up, time + _PATIENCE if self.in_doubt else time)
        is_fused = sighting.view is not None and self.fusion.add(sighting.view)
        is_same = False if time >= self._give_up else self._compared() if is_fused else None
        if is_same is not None:
            self._before, self._give_up = None, math.inf
        if is_same is False:
            return "somebody_else"
        return "fused" if is_fused and not self.in_doubt else "left_out"

    def _compared(self) -> bool | None:
        """Whether the face is that from before the break, if this view settles that."""
        views = len(self.fusion)
        if self._before is None or views % _FEWEST_VIEWS or not _can_be_compared(self.fusion):
            return None
        other, same = _TESTS[max(least for least in _TESTS if least <= views)]
        score = _score(self._before, self.fusion)
        if score >= _SURELY_SAME:
            self.fusion.merge(self._before)
        return None if other <= score < same else score >= same

    def _start_afresh(self, sighting: Sighting) -> None:
        fusion = self.fusion
        if not self.in_doubt and _can_be_compared(fusion):
            is_memorable = len(fusion) >= _GLIMPSE or fusion.face().noise <= _MOST_NOISE_IN_A_GLIMPSE
            self._before = fusion if is_memorable else None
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
    return len(fusion) >= _FEWEST_VIEWS and fusion.distance < FAR and fusion.face().noise <= _MOST_NOISE


def _score(one: Fusion, other: Fusion) -> float:
    model = Model.default()
    templates = model.encode([one.face(), other.face()])
    return float(model.scores(templates[:1], templates[1:])[0, 0])
