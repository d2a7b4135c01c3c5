"""Follow the face of whoever is nearest the camera: search for it once, then align from its last pose."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.live.events import Cue
from facet3d.live.scene import REACH, Scene
from facet3d.registration import DEFAULT_MIN_QUALITY, quality, reference_face
from facet3d.registration.align.icp import align, moved
from facet3d.registration.align.resample import expected_depth, resample, skin_weights
from facet3d.registration.align.surface import Aligned, cropped
from facet3d.registration.face import Placement
from facet3d.registration.find.bodies import Body, in_the_way
from facet3d.registration.find.classifier import fit_features, log_odds
from facet3d.registration.find.locate import FACE_ODDS, candidates
from facet3d.registration.find.verifier import Verdict, verdict
from facet3d.registration.voxels import voxel_means
from facet3d.scans import Scan
from facet3d.scans.camera.unproject import Window, depth_points
from facet3d.scans.frame import Frame

_HEAD_REACH = 135.0  # mm from the nose, across the line of sight, within which the face lies
_SEARCH_DEPTH, _SEARCH_SPACING = 350.0, 3.0  # mm behind the nearest body, and between the points searched
_SEARCH_AGAIN = 0.2  # seconds after a search that found nothing
_VOXEL, _FEWEST_POINTS = 6.0, 200
_RIGID_STEPS, _SHAPE_STEPS = np.array([8.0, 4.0]), np.array([2.0, 1.0, 0.6])
_LEAST_ODDS = -3.0  # in logs, that what is followed is still a face
_SURPRISE = 25.0  # mm from where a face was expected, beyond which it may be somebody else's
_LONGEST_GLIDE, _LONGEST_PAUSE = 0.2, 1.0  # seconds for which its speed, and its place, can be relied on
_LEAD = 80.0  # mm by which somebody must come nearer than the tracked face to take its place

# A verdict on one noisy frame is often wrong, so a running share of them decides.
_COVER_MEMORY, _COVERED = 0.75, 0.3
_VERIFY_EVERY = 3  # frames, once so many in a row showed a bare face. No cover comes faster.
FAR, _NEAR, _TURNED, _WHOLE = 1000.0, 300.0, 35.0, 0.65  # mm, mm, degrees, and a quality


class View(NamedTuple):
    """A usable face in one frame."""

    aligned: Aligned
    shape: Floats  # the reference's modes, as fitted
    pixel: Floats  # where the nose is in the frame, from the optical axis

    @property
    def to_camera(self) -> Floats:
        """In face axes and mm."""
        return np.asarray(self.aligned.placement.face_from_file[:, 3])

    @property
    def yaw(self) -> float:
        """Degrees that the person has turned to their own left."""
        return -math.degrees(math.atan2(self.to_camera[0], self.to_camera[2]))


@dataclass(frozen=True)
class Sighting:
    """The nearest person in one frame.

    Attributes:
        place: mm in the camera's axes, of their nose or else of their nearest part.
        hint: what they should change, if anything.
        view: None if they show no usable face.
        followed: their face was where the frames before led us to expect it.
    """

    frame: Frame
    place: Floats
    hint: Cue | None
    view: View | None = None
    followed: bool = False

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.place))

    def crop(self) -> Frame:
        """The part of the frame that shows the head."""
        window, camera = _window(self.frame, self.place), self.frame.camera
        depth = self.frame.depth[window].copy()
        centre = {"cx": camera.cx - window[1].start, "cy": camera.cy - window[0].start}
        camera = replace(camera, width=depth.shape[1], height=depth.shape[0], **centre)
        return self.frame._replace(depth=depth, camera=camera)


class _Fit(NamedTuple):
    aligned: Aligned
    shape: Floats
    verdict: Verdict
    streak: int  # of frames in which it was a bare face

    @property
    def nose(self) -> Floats:
        return self.aligned.placement.origin


class Tracker:
    def __init__(self) -> None:
        self._scene = Scene()
        self._fit: _Fit | None = None
        self._velocity: Floats = np.zeros(3)
        self._time = self._next_search = -math.inf
        self._covered, self._was_turned = 0.0, False

    def follow(self, frame: Frame) -> Sighting | None:
        """None if nobody is there. A face is never taken from behind somebody else."""
        assert frame.time is not None
        self._scene.see(frame, frame.time, self._fit and self._fit.nose)
        last, elapsed = self._fit, frame.time - self._time
        followed = self._followed(frame, last, elapsed) if last and elapsed < _LONGEST_PAUSE else None
        bodies = [] if followed else self._scene.bodies()
        fit = self._fit = followed or self._searched(frame, bodies, frame.time)
        self._time = frame.time
        self._velocity = (fit.nose - last.nose) / elapsed if fit and last and elapsed > 0 else np.zeros(3)
        if fit is None:
            self._covered, self._was_turned = 0, self._was_turned and bool(bodies)
            if not bodies:
                return None
            return Sighting(frame, bodies[0].front, _why_faceless(frame, bodies[0], self._was_turned))

        self._covered += (1 - _COVER_MEMORY) * ((fit.verdict == "covered") - self._covered)
        hint = _hint(frame, fit)
        self._was_turned = hint == "turned"
        if fit.verdict != "face" or self._covered > _COVERED:
            return Sighting(frame, fit.nose, hint or "occluded", followed=bool(followed))
        pixel = fit.nose[:2] / fit.nose[2] * frame.camera.fx
        is_usable = not hint or quality.quality_of(fit.aligned.surface) >= DEFAULT_MIN_QUALITY
        view = View(fit.aligned, fit.shape, pixel) if is_usable else None
        return Sighting(frame, fit.nose, hint, view, bool(followed))

    def _followed(self, frame: Frame, last: _Fit, elapsed: float) -> _Fit | None:
        expected = last.nose + self._velocity * min(elapsed, _LONGEST_GLIDE)
        fit = _fitted(frame, last.aligned.placement._replace(origin=expected), last.shape, last.streak)
        if not fit or np.linalg.norm(fit.nose - expected) > _SURPRISE:
            return None
        distance = float(np.linalg.norm(fit.nose))
        nearer = [body for body in self._scene.bodies(distance - _LEAD) if body.distance < distance - _LEAD]
        return fit if distance < REACH + _LEAD and _is_in_front(fit, nearer) else None

    def _searched(self, frame: Frame, bodies: list[Body], time: float) -> _Fit | None:
        if not bodies or self._time < time < self._next_search:
            return None
        reference, nearest = reference_face(), bodies[0].distance
        step = max(int(_SEARCH_SPACING * frame.camera.fx / nearest), 1)
        points = depth_points(frame.depth, frame.camera, None, np.s_[::step, ::step])[0]
        points = points[np.einsum("ij,ij->i", points, points) < (nearest + _SEARCH_DEPTH) ** 2]
        found = candidates(Scan(points, units_per_mm=1.0), reference, None) if len(points) else []
        for rough, _ in sorted(found, key=lambda each: float(np.linalg.norm(each.placement.origin))):
            fit = _fitted(frame, rough, np.zeros(reference.modes.shape[1], np.float32))
            if fit and fit.verdict != "clutter" and _is_in_front(fit, bodies):
                return fit
        self._next_search = time + _SEARCH_AGAIN
        return None


def _fitted(frame: Frame, rough: Placement, shape: Floats, streak: int = 0) -> _Fit | None:
    """The face that lies about there, if one does. Starting from a known shape takes half the steps."""
    if rough.origin[2] < _HEAD_REACH / 2:
        return None
    points = depth_points(frame.depth, frame.camera, None, _window(frame, rough.origin))[0]
    if len(points) < _FEWEST_POINTS:
        return None
    points = cropped(Scan(points, _has_no_holes=True), rough)
    reference, pose, shape = reference_face(), np.eye(3, 4), shape.copy()
    few, area = voxel_means(points, _VOXEL)[0], _VOXEL**2 / 1.4
    align(few[::3].copy(), 3 * area, reference, pose, shape[:0], _RIGID_STEPS)
    align(few, area, reference, pose, shape, _SHAPE_STEPS)
    odds = log_odds(fit_features(few, area, reference, pose, shape), reference.critic)
    if odds < _LEAST_ODDS:
        return None
    points = moved(points, pose)
    surface = resample(points, skin_weights(points, reference, shape), expected_depth(reference, shape))
    is_trusted = streak > _VERIFY_EVERY and streak % _VERIFY_EVERY
    judged = "face" if is_trusted else verdict(surface, odds, reference, FACE_ODDS)
    return _Fit(Aligned(rough.then(pose), points, surface), shape, judged, (streak + 1) * (judged == "face"))


def _window(frame: Frame, nose: Floats) -> Window:
    """A pinhole's, which has room for what a lens bends."""
    camera, (x, y, z) = frame.camera, nose

    def span(offset: float, focal: float, centre: float) -> slice:
        reach = _HEAD_REACH * math.hypot(1, offset / z)
        return slice(*(max(int((offset + side) / z * focal + centre), 0) for side in (-reach, reach)))

    return span(y, camera.fy, camera.cy), span(x, camera.fx, camera.cx)


def _is_in_front(fit: _Fit, bodies: list[Body]) -> bool:
    return not any(in_the_way(body, fit.aligned.placement.rotation, fit.nose) for body in bodies)


def _hint(frame: Frame, fit: _Fit) -> Cue | None:
    placement, points, surface = fit.aligned
    distance = float(np.linalg.norm(fit.nose))
    if distance > FAR:
        return "too_far"
    is_whole = quality.quality_of(surface) >= _WHOLE
    if not is_whole and _is_at_edge(frame, fit.nose):
        return "cut_off"
    if -placement.rotation[2] @ fit.nose < distance * math.cos(math.radians(_TURNED)):
        return "turned"
    if is_whole:
        return None
    cause = quality.cause(surface, points)
    return "too_near" if cause == "cut_off" and distance < _NEAR else cause


def _why_faceless(frame: Frame, body: Body, was_turned: bool) -> Cue:
    if not _NEAR < body.distance < FAR:
        return "too_far" if body.distance > _NEAR else "too_near"
    if _is_at_edge(frame, body.front):
        return "cut_off"
    return "turned" if was_turned else "occluded"


def _is_at_edge(frame: Frame, place: Floats) -> bool:
    x, y, z = place
    camera, margin = frame.camera, _HEAD_REACH / 2 / z * frame.camera.fx
    column, row = x / z * camera.fx + camera.cx, y / z * camera.fy + camera.cy
    return not (margin < column < camera.width - margin and margin < row < camera.height - margin)
