"""Why a scan shows no face: look again as if its unit, its camera or its kind of depth were another.

Each look is one quick search of a sample, and there are at most 21.
"""

import contextlib
import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.registration import sampling
from facet3d.registration.align.resample import Surface
from facet3d.registration.align.surface import aligned, cropped
from facet3d.registration.face import Placement
from facet3d.registration.find.locate import locate
from facet3d.registration.find.search import ANYWHERE, HOLLOW, QUICK, SURE, find_faces
from facet3d.registration.proportions import Proportions, proportions_of
from facet3d.registration.reference import Reference
from facet3d.scans import Scan
from facet3d.scans.scan import Unprojection

# In mm a count, with who uses them.
_DEPTH_UNITS = {
    0.1: "RealSense D405",
    0.125: "RealSense SR300",
    0.2: "TUM files",
    0.25: "RealSense L515",
    1: "most cameras",
}
_TWINS = {0.2, 0.25}  # Neither is ever inferred: a small face in one is a large face in the other.
_SMALLEST, _LARGEST = 0.68, 1.18  # A child's breadth and a large adult's.

_ODD_MISFIT, _GIGANTIC = 5.5, 1.35  # The mean mm from the reference, and a breadth.

_MOST_POINTS = 20_000
# The search finds most faces from 0.75 to 1.25 times life size, so these steps leave few gaps.
_DISTANCES = np.geomspace(170, 1500, 7)  # mm to the nearest thing in a frame
_TRIED_UNITS = (0.1, 0.22, 1)
_RADII = np.geomspace(45, 600, 11)  # mm from a scan's middle within which half of it lies
_FOCAL_ERRORS = (0.45, 0.63, 1.6, 2.2)
_EFFORT = QUICK._replace(least_score=0.4)  # A face of slightly the wrong size scores low at first.
_LEAST_ODDS = -3.0  # In logs, of a guess that is worth a look in detail.
_NEARLY_RIGHT = 0.15  # In logs. At such a size, something else kept the face from being found.

Views = dict[bool, Floats]  # A sample as it is, and as if its depths were disparities.


class Guess(NamedTuple):
    across: float  # What x and y are multiplied by.
    along: float  # And z.
    is_disparity: bool = False


class Sighting(NamedTuple):
    guess: Guess
    proportions: Proportions  # Of the face as the scan has it.
    is_inside_out: bool


class Mended(NamedTuple):
    scan: Scan
    mm_per_count: float


def mended(scan: Scan, reference: Reference, scale: float | None) -> Mended | None:
    """A depth frame in its true unit, if it stated none and only one known unit can be right.

    Raises ScanError for any other cause that it finds, and returns None if it finds none.
    """
    if (how := scan.unprojection) is None or scale:
        _check_scale(scan, reference, scale)
    elif unit := _depth_unit(scan, how, reference):
        return Mended(Scan(scan.points * np.float32(unit / how.mm_per_count), units_per_mm=1.0), unit)
    return None


def _depth_unit(scan: Scan, how: Unprojection, reference: Reference) -> float | None:
    points = _thinned(scan.points, 3 * _MOST_POINTS)
    gains = [unit / how.mm_per_count for unit in _TRIED_UNITS if unit != how.mm_per_count]
    seen = _best_sighting({False: points}, [Guess(gain, gain) for gain in gains], reference)
    if seen is None:
        views = {False: _foreground(points), True: _foreground(_inverted(points))}
        seen = _best_sighting(views, list(_other_guesses(views)), reference)
    if seen is None:
        return None
    if seen.guess.is_disparity != seen.is_inside_out:
        raise disparity()
    breadth, relief = seen.proportions
    if abs(math.log(breadth)) < _NEARLY_RIGHT or seen.is_inside_out:
        return None
    possible = {unit for unit in _DEPTH_UNITS if _SMALLEST < breadth * unit / how.mm_per_count < _LARGEST}
    possible = (possible | _TWINS if possible & _TWINS else possible) - {how.mm_per_count}
    # A wrong focal length leaves the relief alone. It is also likelier than a unit that no camera has.
    if abs(math.log(relief)) < 0.65 * abs(math.log(breadth)) or (not possible and 0.4 < breadth < 2.5):
        raise _wrong_focal_length(how.camera.fx, breadth)
    if how.unit_is_assumed and len(possible) == 1:
        return possible.pop()
    raise _wrong_unit(how, breadth, sorted(possible))


def _check_scale(scan: Scan, reference: Reference, given: float | None) -> None:
    """Raise an error with the scale that makes a cloud or mesh a face of life size, if there is one."""
    middle, radius = sampling.middle_and_radius(scan.points)
    if not radius:
        return
    units_per_mm = radius / _RADII[3]
    points = _thinned(sampling.spread_over(scan, middle, units_per_mm, len(scan.points)), _MOST_POINTS)
    mesh = None if scan.triangles is None else Scan((scan.points - middle) / units_per_mm, scan.triangles)
    guesses = [Guess(gain, gain) for gain in _RADII / _RADII[3]]
    seen = _best_sighting({False: points}, guesses, reference, mesh)
    if seen is None:
        return
    scale = 1 / (units_per_mm * seen.proportions.breadth)
    tried = [given] if given else [1 / unit for unit in sampling.middle_and_units(scan)[1]]
    if all(abs(math.log(scale / other)) > _NEARLY_RIGHT for other in tried):
        raise ScanError(
            "no_face",
            f"there is a face, but it is life size only at about {_rounded(scale)} mm a unit. Set `scale` to "
            f"{_rounded(scale)} or, if you know it, to the true value: photogrammetry gives arbitrary units.",
        )


def is_gigantic(surface: Surface, reference: Reference) -> bool:
    """The search now and then accepts a face that is half as large again. Few real ones get measured."""
    misfit = np.abs(surface.depth - reference.depth)[surface.observed]
    return bool(misfit.sum() > _ODD_MISFIT * len(misfit) and proportions_of(surface).breadth > _GIGANTIC)


def is_inside_out(placement: Placement) -> bool:
    """Whether the camera, at the origin, is behind the face. Disparity makes such a hollow mask."""
    return bool(placement.rotation[2] @ placement.origin > HOLLOW * np.linalg.norm(placement.origin))


def disparity() -> ScanError:
    return ScanError(
        "not_depth",
        "nearer things have larger values, so this is disparity and not depth. Convert it: depth is "
        "1 / disparity on an iPhone, and focal length x baseline / disparity on a stereo camera.",
    )


def _other_guesses(views: Views) -> Iterator[Guess]:
    yield from (Guess(1 / error, 1) for error in _FOCAL_ERRORS)
    for is_disparity, points in views.items():
        yield from (Guess(gain, gain, is_disparity) for gain in _DISTANCES / np.quantile(points[:, 2], 0.05))


def _foreground(points: Floats) -> Floats:
    """A wall would cost most of each search."""
    return np.asarray(points[points[:, 2] <= 2 * np.quantile(points[:, 2], 0.02)])


def _best_sighting(
    views: Views, guesses: list[Guess], reference: Reference, mesh: Scan | None = None
) -> Sighting | None:
    """The face under one of the two guesses that the search believes most, if it stands a look in detail.

    That look is at the `mesh`, if the sample is of one: the sample has its inner surfaces too.
    """

    def as_if(guess: Guess) -> Floats:
        view = views[guess.is_disparity] * np.array([guess.across, guess.across, guess.along], np.float32)
        return _thinned(view[abs(view).max(axis=1) < 1e4], _MOST_POINTS)

    def in_detail(guess: Guess) -> tuple[Scan, float]:
        return (mesh, guess.along) if mesh else (Scan(as_if(guess)), 1)

    def fits() -> Iterator[tuple[float, Guess, Floats]]:
        for guess in guesses:
            if len(view := as_if(guess)):
                poses, odds, _ = find_faces(view, reference, _EFFORT, SURE, ANYWHERE)
                if odds.max(initial=-np.inf) > _LEAST_ODDS:
                    yield odds.max(), guess, poses[odds.argmax()]

    for _, rough_guess, pose in heapq.nlargest(2, fits(), key=lambda fit: fit[0]):
        with contextlib.suppress(ScanError):
            # The verifier knows only faces of life size, so a first measure corrects the guess.
            scan, scale = in_detail(rough_guess)
            rough = Placement(np.eye(3), np.zeros(3), 1 / scale).then(pose)
            size = proportions_of(aligned(cropped(scan, rough), rough, reference).surface).breadth
            across, along, is_disparity = rough_guess
            guess = Guess(across / size, along / size if along == across else along, is_disparity)
            scan, scale = in_detail(guess)
            exact = locate(scan, reference, scale, nearest=True).exact
            breadth, relief = proportions_of(exact.surface)
            seen = Proportions(breadth / guess.across, relief / guess.along)
            return Sighting(guess, seen, is_inside_out(exact.placement))
    return None


def _inverted(points: Floats) -> Floats:
    """Along the same rays, at distances of 1 / z."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(points * (1000 / points[:, 2:]) ** 2, nan=1e9, posinf=1e9, neginf=1e9)


def _thinned(points: Floats, most: int) -> Floats:
    return sampling.every_nth(points, len(points) // most + 1, np.zeros(3), 1.0)


def _wrong_focal_length(stated: float, breadth: float) -> ScanError:
    return ScanError(
        "camera",
        f"the face needs a focal length near {stated * breadth:.0f}, and the camera states {stated:.0f}, so "
        "most likely it is another stream's. Give the `camera` of this frame: depth that is aligned to "
        "colour needs the colour camera.",
    )


def _wrong_unit(how: Unprojection, breadth: float, possible: list[float]) -> ScanError:
    units = " or ".join(f"{unit:g} mm ({_DEPTH_UNITS[unit]})" for unit in possible)
    scales = " or ".join(f"{1000 / unit:g}" for unit in possible)
    life_size = how.mm_per_count / breadth
    return ScanError(
        "camera",
        f"the depth unit seems to be {units or f'about {_rounded(life_size)} mm'}, and not "
        f"{how.mm_per_count:g} mm. Set `depth_scale` to the camera's value: "
        f"{scales or f'near {_rounded(1000 / life_size)}'}.",
    )


def _rounded(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")
