"""One stream of depth frames from a `folder`, a `camera`, `realsense`, or any iterable."""

import math
import os
import re
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

from facet3d.errors import ScanError, SourceError, UsageError
from facet3d.live.sources import folder, realsense
from facet3d.live.sources.camera import LiveCamera, Picture, as_frame
from facet3d.scans import CameraSource
from facet3d.scans.camera import camera_file_content
from facet3d.scans.camera.unproject import counts_per_metre
from facet3d.scans.formats.depth import record3d
from facet3d.scans.frame import Frame

__all__ = ["LiveCamera", "Source", "frames_of"]

Source = str | os.PathLike[str] | LiveCamera | Iterable[Picture]

DEFAULT_FPS = 15

_REALSENSE = re.compile(r"realsense(?::(\w+))?", re.IGNORECASE)
_KINDS = "A source is realsense, realsense:SERIAL, a .db3, .bag or .r3d file, or a folder of depth frames."


def frames_of(
    source: Source,
    *,
    fps: float | None = None,
    camera: CameraSource | None = None,
    depth_scale: float | None = None,
    on_trouble: Callable[[str], None] = warnings.warn,
) -> Generator[Frame, None, None]:
    """The frames of a source, each with its time and number. Closing the generator releases the camera.

    A source that cannot be used raises SourceError at once. A live camera is opened for the first frame.

    Args:
        fps: the rate of frames that carry no time, and the most that are taken from a live camera.
        camera: in place of the source's own.
        depth_scale: in place of the source's own: counts per metre, or metres per count.
        on_trouble: is told of what does not end the stream, such as a damaged frame or an unplugged camera.
    """
    fps = DEFAULT_FPS if fps is None else fps
    if not 0 < fps < math.inf:
        raise UsageError(f"`fps` is a number of frames a second, such as {DEFAULT_FPS}, and not {fps}.")
    scale = None if depth_scale is None else counts_per_metre(depth_scale)
    if isinstance(camera, str | os.PathLike):
        camera = camera_file_content(camera)

    if isinstance(source, str) and (named := _REALSENSE.fullmatch(source)):
        source = realsense.camera(named[1])
    if isinstance(source, LiveCamera):
        frames = source.frames(fps, camera, on_trouble)
    elif isinstance(source, str | os.PathLike):
        try:
            frames = _stored(source, camera, scale, on_trouble)
        except ScanError as error:
            raise SourceError(str(error.at(error.path or os.fspath(source)))) from error
    elif isinstance(source, Iterable):
        frames = (as_frame(picture, camera) for picture in source)
    else:
        raise UsageError(f"A {type(source).__name__} gives no frames. Give a path, or an iterable of frames.")
    return _completed(frames, fps, scale)


def _stored(
    source: str | os.PathLike[str],
    camera: CameraSource | None,
    scale: float | None,
    on_trouble: Callable[[str], None],
) -> Generator[Frame, None, None]:
    path = Path(source)
    if not (source and path.exists()):
        raise SourceError(f"There is no file or folder {os.fspath(source)!r}. {_KINDS}")
    if path.is_dir():
        return folder.frames(path, camera, scale, on_trouble)
    if path.is_file() and path.suffix.lower() in realsense.SUFFIXES:
        return _seen_by(camera, realsense.recording(path, on_trouble))
    if path.is_file() and path.suffix.lower() == ".r3d":
        with closing(record3d.frames(path, lambda _: None)) as trial:
            next(trial)
        return _seen_by(camera, record3d.frames(path, lambda what: on_trouble(f"{path}: {what}")))
    raise SourceError(f"{path} is not a recording. {_KINDS}")


def _seen_by(
    camera: CameraSource | None, frames: Generator[Frame, None, None]
) -> Generator[Frame, None, None]:
    with closing(frames):
        yield from (as_frame(frame, camera) for frame in frames)


def _completed(
    frames: Generator[Frame, None, None], fps: float, scale: float | None
) -> Generator[Frame, None, None]:
    number, time, offset = -1, -1 / fps, None
    with closing(frames):
        for frame in frames:
            number = number + 1 if frame.number is None else frame.number
            stated = number / fps if frame.time is None else frame.time
            if offset is None or not stated + offset > time:  # A clock may stop or step back.
                offset = time + 1 / fps - stated
            time = stated + offset
            yield frame.scaled(scale)._replace(time=time, number=number)
