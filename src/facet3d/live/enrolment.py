"""Enrolment at a camera: guide the person through a turn of the head, and store the fused face."""

import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from facet3d.errors import Hint, ScanError
from facet3d.gallery import Enrolment, Gallery, fields
from facet3d.gallery.entries import Who
from facet3d.live.continuity import Continuity
from facet3d.live.events import Cue
from facet3d.live.sources import Source, frames_of
from facet3d.live.tracking import Tracker
from facet3d.registration import Face
from facet3d.scans import CameraSource
from facet3d.scans.frame import Frame

Prompt = Cue | Literal["step_up", "look_ahead", "turn_left", "turn_right", "done"]

PROMPTS: dict[Prompt, str] = {
    "step_up": "Step up to the camera.",
    "too_far": "Come closer.",
    "too_near": "Move back a little.",
    "turned": "Turn back towards the camera.",
    "cut_off": "Move to the middle of the camera's view.",
    "occluded": "Uncover your face.",
    "look_ahead": "Look at the camera, and relax your face.",
    "turn_left": "Slowly turn your head a little to your left.",
    "turn_right": "Slowly turn your head a little to your right.",
    "done": "Done.",
}

_FARTHEST = 650.0  # mm
_AHEAD, _ASIDE, _PROFILE = 12.0, 15.0, 60.0  # degrees of yaw
_VIEWS_AHEAD, _VIEWS_ASIDE, _VIEWS_IN_ALL = 3, 2, 24
_FEWEST_VIEWS = 10  # of a recording that ends before the turn does
_CUE_DELAY = 0.3  # seconds


class Step(NamedTuple):
    """What the person should do now, and how much is done, from 0 to 1."""

    prompt: Prompt
    progress: float


class Guide:
    def __init__(self) -> None:
        self._tracker, self._continuity = Tracker(), Continuity()
        self._step = Step("step_up", 0)
        self._last_good = -np.inf
        self._obstacle: Hint | None = None  # the last that was seen

    def see(self, frame: Frame) -> Step:
        """Raises ScanError if somebody else takes the person's place."""
        if self._step.prompt == "done":
            return self._step
        sighting, time = self._tracker.follow(frame), frame.time or 0
        hint: Prompt | None = "step_up"
        if sighting:
            hint = "too_far" if sighting.distance > _FARTHEST else sighting.hint
            self._obstacle = "cut_off" if hint == "too_near" else hint
            if hint == "too_far" or (sighting.view and abs(sighting.view.yaw) > _PROFILE):
                sighting = replace(sighting, view=None)
            self._continuity.matters |= len(self._continuity.settled) >= _VIEWS_AHEAD
            had_begun = self._continuity.matters
            if self._continuity.see(sighting) == "somebody_else" and had_begun:
                raise ScanError("mixed_burst", "The face changed or was covered. Enrol one person at a time.")
        if sighting and sighting.view and hint in (None, "turned"):
            self._last_good = time
            if not self._continuity.in_doubt:
                self._step = self._next(sighting.view.yaw)
        elif hint and time - self._last_good > _CUE_DELAY:
            self._step = self._step._replace(prompt=hint)
        return self._step

    def face(self) -> Face | None:
        """As fused so far."""
        return self._continuity.settled.face() if self._continuity.settled else None

    def result(self) -> Face:
        """Raises ScanError if too little of the face was seen."""
        fusion = self._continuity.settled
        if len(fusion) < _FEWEST_VIEWS or not (np.abs(fusion.yaws) < _AHEAD).any():
            hint = self._obstacle
            raise ScanError(
                "low_quality" if fusion or hint else "no_face",
                f"Too little of a face was seen. It takes {_FEWEST_VIEWS} frames from within "
                f"{_FARTHEST / 1000:g} m, some of them from the front.",
                hint,
            )
        return fusion.face()

    def _next(self, yaw: float) -> Step:
        yaws = np.array(self._continuity.fusion.yaws)
        tasks: list[tuple[Prompt, float]] = [
            ("look_ahead", (np.abs(yaws) < _AHEAD).sum() / _VIEWS_AHEAD),
            ("turn_left", (yaws > _ASIDE).sum() / _VIEWS_ASIDE),
            ("turn_right", (yaws < -_ASIDE).sum() / _VIEWS_ASIDE),
            ("look_ahead", min(len(yaws) / _VIEWS_IN_ALL, 1 if abs(yaw) < _AHEAD / 2 else 0.9)),
        ]
        prompt: Prompt = next((prompt for prompt, done in tasks if done < 1), "done")
        return Step(prompt, float(np.mean([min(done, 1) for _, done in tasks])))


def enroll(
    gallery: Gallery,
    who: Who,
    source: Source,
    *,
    on_step: Callable[[Step], None] | None = None,
    fps: float | None = None,
    camera: CameraSource | None = None,
    depth_scale: float | None = None,
    on_trouble: Callable[[str], None] = warnings.warn,
    notes: str | None = None,
    expires: date | None = None,
    force: bool = False,
) -> Enrolment:
    """Enrol whoever is nearest the camera. `on_step` is told after each frame what they should do next.

    It reads until they have looked ahead, left, right and ahead again, or until a recording ends. Raises
    ScanError if too little was seen or the person changed, and then stores nothing.
    """
    if isinstance(who, str):
        fields.check_name(who)
    fields.check_notes(notes)
    fields.check_expiry(expires)
    guide = Guide()
    frames = frames_of(source, fps=fps, camera=camera, depth_scale=depth_scale, on_trouble=on_trouble)
    with closing(frames):
        for step in map(guide.see, frames):
            if on_step:
                on_step(step)
            if step.prompt == "done":
                break
    return gallery.enroll(who, guide.result(), notes=notes, expires=expires, force=force)[0]
