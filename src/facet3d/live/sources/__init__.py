"""Whatever gives depth frames, as one stream of them: a `folder`, a `camera`, or any iterable."""

import math
import os
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

from facet3d.errors import ScanError, UsageError
from facet3d.live.sources import folder
from facet3d.live.sources.camera import LiveCamera, Picture, as_frame
from facet3d.scans import CameraSource
from facet3d.scans.camera import camera_file_content
from facet3d.scans.camera.unproject import counts_per_metre
from facet3d.scans.frame import Frame

__all__ = ["LiveCamera", "Source", "frames_of"]

Source = str | os.PathLike[str] | LiveCamera | Iterable[Picture]

DEFAULT_FPS = 15


def frames_of(
    source: Source,
    *,
    fps: float | None = None,
    camera: CameraSource | None = None,
    depth_scale: float | None = None,
    on_trouble: Callable[[str], None] = warnings.warn,
) -> Generator[Frame, None, None]:
    """The frames of a source, each with its time and number. Closing the generator releases the camera.

    A source that cannot be used is refused by this call. A live camera is opened for the first frame.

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

    if isinstance(source, LiveCamera):
        frames = source.frames(fps, camera, on_trouble)
    elif isinstance(source, str | os.PathLike):
        frames = _stored(Path(source), camera, scale, on_trouble)
    elif isinstance(source, Iterable):
        frames = (as_frame(picture, camera) for picture in source)
    else:
        raise UsageError(f"A {type(source).__name__} gives no frames. Give a path, or an iterable of frames.")
    return _completed(frames, fps, scale)


def _stored(
    path: Path, camera: CameraSource | None, scale: float | None, on_trouble: Callable[[str], None]
) -> Generator[Frame, None, None]:
    if path.is_dir():
        return folder.frames(path, camera, scale, on_trouble)
    raise ScanError("unreadable", "there is no such folder.", path=str(path))


def _completed(
    frames: Generator[Frame, None, None], fps: float, scale: float | None
) -> Generator[Frame, None, None]:
    number, start = -1, None
    with closing(frames):
        for frame in frames:
            number = number + 1 if frame.number is None else frame.number
            time = number / fps if frame.time is None else frame.time
            start = time if start is None else start
            yield frame.scaled(scale)._replace(time=time - start, number=number)
