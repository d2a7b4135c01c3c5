"""A command replaces its own kind of file and no other, so that a mistyped name costs no scan or gallery."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from facet3d.errors import UsageError


def check_destination(file: Path, kind: str, is_that_kind: Callable[[Path], bool]) -> None:
    """Call this before the long work."""
    if file.is_dir() or (file.is_file() and file.stat().st_size and not is_that_kind(file)):
        raise UsageError(f"{file} exists and is not {kind}. Choose another name, or remove it.")


def begins_with(pattern: bytes) -> Callable[[Path], bool]:
    def matches(file: Path) -> bool:
        with file.open("rb") as stream:
            return re.match(pattern, stream.read(64).removeprefix(codecs.BOM_UTF8), re.DOTALL) is not None

    return matches
