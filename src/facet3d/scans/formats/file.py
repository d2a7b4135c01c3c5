"""What every reader is given, and the refusals that they share."""

import re
from dataclasses import dataclass

from facet3d.errors import ScanError
from facet3d.scans.camera import CameraSource

_LINE_END = re.compile(rb"\r\n?|\n|\Z")
_PADDING = re.compile(rb"[\s\0\x1a]*+")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_LINES_THAT_SET_A_HABIT = 150  # A writer that drops final zeros would have shown it by then.


@dataclass(frozen=True)
class ScanFile:
    name: str
    content: bytes
    camera: CameraSource | None = None
    depth_scale: float | None = None


def cut_off(sign: str) -> ScanError:
    return ScanError("unreadable", f"the file is cut off or damaged: {sign}. Copy or export it again.")


def malformed(kind: str, cause: str) -> ScanError:
    return ScanError("unreadable", f"this is not a valid {kind} file: {cause}. Export it again.")


def not_depth(what: str) -> ScanError:
    return ScanError(
        "not_depth",
        f"this is {what}, not a depth image. Save the depth itself, as 16-bit grey or as floats "
        "(from RealSense Viewer, use the .raw file).",
    )


def bad_line(content: bytes, start: int, expected: str) -> ScanError:
    """The refusal of the text at `start`, quoting it."""
    line, after = line_at(content, start)
    number = 1 + (content.count(b"\n", 0, start) or content.count(b"\r", 0, start))
    shown = ascii(line[:60].decode(errors="replace"))
    if start + len(line) == after:
        return cut_off(f"its last line, {shown}, is not {expected}")
    return ScanError(
        "unreadable", f"line {number}, {shown}, is not {expected}. Correct it, or export the scan again."
    )


def is_padding(content: bytes, start: int) -> bool:
    """Whether nothing of meaning follows `start`."""
    return _PADDING.fullmatch(content, start) is not None


def line_at(content: bytes, start: int) -> tuple[bytes, int]:
    """The line from `start`, and where the next one begins."""
    end = _LINE_END.search(content, start)
    assert end is not None
    return content[start : end.start()], end.end()


def text_start(content: bytes) -> int:
    """Where the text of a file begins, past the mark that Windows programs put first."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ScanError("unreadable", "the file is UTF-16 text. Save it as UTF-8.")
    return len(_BYTE_ORDER_MARK) if content.startswith(_BYTE_ORDER_MARK) else 0


def check_last_number(content: bytes) -> None:
    """Refuse text that stops within a number: one with fewer decimals than all the lines above end in."""
    if content[-1:] not in b"0123456789.":
        return
    *above, last = content[-16384:].splitlines()[-_LINES_THAT_SET_A_HABIT:]
    habits = {_decimals(line) for line in above}
    if len(above) + 1 == _LINES_THAT_SET_A_HABIT and len(habits) == 1 and _decimals(last) < habits.pop():
        raise cut_off("it stops in the middle of a number")


def _decimals(line: bytes) -> int:
    line = line.rstrip()
    before = line.rstrip(b"0123456789")
    return len(line) - len(before) if before.endswith(b".") else 0
