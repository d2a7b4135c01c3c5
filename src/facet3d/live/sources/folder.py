"""A folder of depth frames."""

import contextlib
import math
from collections.abc import Callable, Generator
from pathlib import Path

import numpy as np

from facet3d.errors import ScanError, SourceError
from facet3d.registration import diagnosis
from facet3d.registration.find.locate import locate
from facet3d.registration.reference import reference_face
from facet3d.scans import CameraSource, Scan, find_scans
from facet3d.scans.formats import ARRAY_SUFFIXES, FRAME_SUFFIXES, TEXT_SUFFIXES, split_suffix
from facet3d.scans.frame import Frame
from facet3d.scans.reading import read_frame

_SUFFIXES = (*FRAME_SUFFIXES, *ARRAY_SUFFIXES, *TEXT_SUFFIXES)
_SAMPLED, _SEARCHED = 12, 4  # frames, to check the depth unit
_NEAREST, _FARTHEST = 150, 1300  # mm at which somebody may stand, so that the unit is likely to be right
_BEYOND_ANY_ROOM = 8000  # mm


def frames(
    folder: Path, camera: CameraSource | None, scale: float | None, on_trouble: Callable[[str], None]
) -> Generator[Frame, None, None]:
    """Every frame that can be read, in natural order. A folder with none is refused by this call."""
    paths = _paths_in(folder)
    sample = [frame.scaled(scale) for frame in _sample(paths, camera)]
    inferred = _true_scale(sample, lambda doubt: on_trouble(f"{folder}: {doubt}"))
    return _read(paths, camera, inferred, on_trouble)


def _read(
    paths: list[Path], camera: CameraSource | None, scale: float | None, on_trouble: Callable[[str], None]
) -> Generator[Frame, None, None]:
    reported = None
    for number, path in enumerate(paths):
        try:
            frame, reported = read_frame(path, camera), None
        except ScanError as error:
            if error.reason != reported:
                on_trouble(f"{error} It is left out, as are any like it that follow.")
            reported = error.reason
        else:
            yield frame.scaled(scale)._replace(number=number)


def _paths_in(folder: Path) -> list[Path]:
    """The folder's own frames or, if it has none, those of the one folder inside it that has some."""
    by_kind: dict[str, list[Path]] = {suffix: [] for suffix in _SUFFIXES}
    for path in find_scans(folder)[0]:
        by_kind.get(split_suffix(path.name)[1], []).append(path)
    found = max(by_kind.values(), key=len)  # Others are the same frames again, or a table of their times.
    found = [path for path in found if path.parent == folder] or found
    places = list(dict.fromkeys(path.parent for path in found))
    if not places:
        raise SourceError(f"{folder} holds no depth frames, such as 16-bit PNG files. Check the path.")
    if len(places) > 1:
        raise SourceError(f"{folder} has frames in {len(places)} folders. Give one, such as {places[0]}.")
    return found


def _sample(paths: list[Path], camera: CameraSource | None) -> list[Frame]:
    sample, refusals = [], []
    for index in np.unique(np.linspace(0, len(paths) - 1, _SAMPLED, dtype=int)):
        try:
            sample.append(read_frame(paths[index], camera))
        except ScanError as error:
            refusals.append(error)
    if not sample:
        raise refusals[0]
    return sample


def _true_scale(sample: list[Frame], on_doubt: Callable[[str], None]) -> float | None:
    """The depth scale, if none is stated and it is not mm. In a wrong unit, nobody would ever be seen.

    Raises ScanError if faces show only in another unit than the stated one.
    """
    scans, reference = [], reference_face()
    for frame in sorted(sample, key=_nearest_in_the_middle)[:_SEARCHED]:
        with contextlib.suppress(ScanError):
            scans.append(Scan.from_depth(frame.depth, frame.camera))
            locate(scans[-1], reference, None, nearest=True)
            return None
    if not scans:
        return None
    nearest = np.quantile(scans[0].points[:, 2], 0.01)
    try:
        mended = next(filter(None, (diagnosis.mended(scan, reference, None) for scan in scans)), None)
    except ScanError as cause:
        if not _NEAREST < nearest < _FARTHEST:
            raise
        # Somebody far away or masked is now and then taken for a sign of a wrong camera.
        on_doubt(f"no face was found in a sample of its frames. If that is wrong, {cause.reason}")
        return None
    if mended is None:
        if nearest > _BEYOND_ANY_ROOM:
            on_doubt(
                f"a sample of its frames shows nothing within {nearest / 1000:.0f} m. Check `depth_scale`."
            )
        return None
    on_doubt(
        f"the depth unit is not stated. It was taken as {mended.mm_per_count:g} mm a count, the only known "
        f"one that gives a face of human size. Set `depth_scale` to {1000 / mended.mm_per_count:g}."
    )
    return 1000 / mended.mm_per_count


def _nearest_in_the_middle(frame: Frame) -> float:
    """It is least where somebody stands before the camera, whatever the unit."""
    height, width = frame.depth.shape
    middle = frame.depth[height // 4 : -height // 4 : 4, width // 4 : -width // 4 : 4]
    seen = middle[(middle > 0) & np.isfinite(middle)]
    return float(np.quantile(seen, 0.1)) if len(seen) else math.inf
