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
_PATIENCE = 1.0  # seconds in which the earlier face may show again, after a jump or behind a cover

# The fitted shape wanders with the noise. It has changed if it moves this many times as far, and so far.
_SHAPE_CHANGE, _LEAST_SHAPE_CHANGE, _SHAPE_MEMORY = 2.0, 2.0, 0.75


class Continuity:
    """Takes each sighting, and keeps one person's views.

    Attributes:
        fusion: the views since the last break, and earlier ones if they match. It stays the same object for
            as long as it is surely the same face.
        matters: set it once something rests on this face. Then even a glimpse is compared with what follows.
    """

    def __init__(self) -> None:
        self.fusion = Fusion()
        self.matters = False
        self._before: Fusion | None = None
        self._last: Sighting | None = None
        self._give_up = math.inf
        self._shape: Floats | None = None
        self._wander = math.inf

    @property
    def in_doubt(self) -> bool:
        return self._before is not None

    @property
    def settled(self) -> Fusion:
        """The views of the person, less any that are in doubt."""
        return self._before or self.fusion

    def see(self, sighting: Sighting) -> Outcome:
        """After `somebody_else`, it goes on with that person."""
        time, last, self._last = sighting.frame.time or 0, self._last, sighting
        if not sighting.followed or (sighting.view and self._has_changed(sighting.view.shape)):
            self._start_afresh(sighting)
        is_fused = sighting.view is not None and self.fusion.add(sighting.view)
        if last and _jumped(last, sighting):
            self._give_up = min(self._give_up, time + _PATIENCE * self.in_doubt)
        elif self.in_doubt and sighting.hint == "occluded":
            self._give_up = min(self._give_up, time + _PATIENCE)
        elif is_fused and sighting.distance < FAR:  # A comparison is on its way.
            self._give_up = max(self._give_up, time + _PATIENCE / 2)
        is_same = False if time >= self._give_up else self._compared() if is_fused else None
        if is_same is not None:
            self._before, self._give_up = None, math.inf
        if is_same is False:
            self.matters = False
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
            self._before.merge(self.fusion)
            self.fusion = self._before
        return None if other <= score < same else score >= same

    def _start_afresh(self, sighting: Sighting) -> None:
        fusion = self.fusion
        if fusion and not self.in_doubt and (self.matters or _is_memorable(fusion)):
            self._before = fusion
        self.fusion, self._wander = Fusion(), math.inf
        self._shape = sighting.view.shape if sighting.view else None

    def _has_changed(self, shape: Floats) -> bool:
        """Another face in the very same place is followed without a break."""
        if self._shape is None:
            self._shape = shape
            return False
        step, wander = float(np.linalg.norm(shape - self._shape)), self._wander
        self._shape = self._shape + (1 - _SHAPE_MEMORY) * (shape - self._shape)
        self._wander = step if wander == math.inf else wander + (1 - _SHAPE_MEMORY) * (step - wander)
        return step > max(_SHAPE_CHANGE * wander, _LEAST_SHAPE_CHANGE)


def _jumped(last: Sighting, now: Sighting) -> bool:
    elapsed = (now.frame.time or 0) - (last.frame.time or 0)
    return not now.followed and bool(np.linalg.norm(now.place - last.place) > _JUMP + _SPEED * elapsed)


def _can_be_compared(fusion: Fusion) -> bool:
    return len(fusion) >= _FEWEST_VIEWS and fusion.distance < FAR and fusion.noise <= _MOST_NOISE


def _is_memorable(fusion: Fusion) -> bool:
    return _can_be_compared(fusion) and (len(fusion) >= _GLIMPSE or fusion.noise <= _MOST_NOISE_IN_A_GLIMPSE)


def _score(one: Fusion, other: Fusion) -> float:
    model = Model.default()
    templates = model.encode([one.face(), other.face()])
    return float(model.scores(templates[:1], templates[1:])[0, 0])
