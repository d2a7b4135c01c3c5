"""The three steps of one scan. Only `work` may run on another machine, and it alone needs no disk there."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from facet3d.batch import cache
from facet3d.errors import ScanError
from facet3d.registration import Face, FaceSource, RegistrationOptions, register
from facet3d.scans import Upload
from facet3d.scans.camera import camera_file_content

Then = Callable[[Face], Any] | None


@dataclass
class Task:
    source: FaceSource | ScanError
    options: RegistrationOptions
    path: str | None
    # A string, because a worker may run another system than the one whose path this is.
    cache_at: str | None = None


class Done(NamedTuple):
    result: Any
    to_cache: tuple[str, Face] | None = None


def prepare(
    options: RegistrationOptions,
    faces: cache.FaceCache | None,
    source: FaceSource,
    portable: bool = False,
) -> Task:
    """Read the scan's files into memory, if the cache must see them or the worker cannot."""
    path = _path_of(source)
    if faces is None and not portable:
        return Task(source, options, path)
    if isinstance(camera := options.get("camera"), str | os.PathLike):
        # A missing camera file is for the reader to report, and only if the scan needs one.
        with contextlib.suppress(ScanError):
            options = options | {"camera": camera_file_content(camera)}
    if isinstance(source, str | os.PathLike):
        try:
            source = Upload.from_path(source)
        except ScanError as error:
            return Task(error, options, path)
    if faces is None or not isinstance(source, Upload):
        return Task(source, options, path)
    place = faces.place_of(source, options)
    if (face := cache.load(place)) is not None:
        return Task(face, options, path)
    return Task(source, options, path, str(place))


def work(then: Then, task: Task) -> Done:
    try:
        if isinstance(task.source, ScanError):
            raise task.source
        face = register(task.source, **task.options)
        return Done(then(face) if then else face, (task.cache_at, face) if task.cache_at else None)
    except ScanError as error:
        # A fresh error has no traceback, which would keep the whole scan in memory.
        return Done(error.at(task.path))


def finish(done: Done) -> Any:
    if done.to_cache:
        place, face = done.to_cache
        cache.store(Path(place), face)
    return done.result


def _path_of(source: FaceSource) -> str | None:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.name if isinstance(source, Upload) else getattr(source, "path", None)
