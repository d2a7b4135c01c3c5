"""What every reader is given, and the refusals that they share."""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

from facet3d.errors import ScanError
from facet3d.extras import how_to_install
from facet3d.scans.camera import CameraSource

# What libraries raise on a damaged file. None of them keeps to one kind.
DECODING_ERRORS = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, AssertionError),
    *(RuntimeError, OSError, EOFError, SyntaxError, struct.error),
)

_LINE_END = re.compile(rb"[\r\n]")
_PADDING = re.compile(rb"[\s\0\x1a]*+")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_NUMBER = re.compile(rb"-?\d++(?:\.(\d*+))?")
_LINES_THAT_SET_A_FORMAT = 150  # A writer that drops final zeros would have shown it by then.


@dataclass(frozen=True)
class ScanFile:
    name: str
    content: bytes
    camera: CameraSource | None = None
    buffers: Mapping[str, bytes] = field(default_factory=dict)  # A glTF's .bin files, by name.


def require_formats(what: str, module: str) -> None:
    """A refusal of this scan alone, so that a batch goes on."""
    if find_spec(module) is None:
        raise ScanError("unreadable", f"{what} needs the formats extra. {how_to_install('formats')}")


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
    """The refusal of the line at `start`, quoting it."""
    end = _LINE_END.search(content, start)
    shown = ascii(content[start : end.start() if end else None][:60].decode(errors="replace"))
    if end is None:
        return cut_off(f"its last line, {shown}, is not {expected}")
    number = 1 + (content.count(b"\n", 0, start) or content.count(b"\r", 0, start))
    return ScanError(
        "unreadable", f"line {number}, {shown}, is not {expected}. Correct it, or export the scan again."
    )


def is_padding(content: bytes, start: int) -> bool:
    """Whether nothing of meaning follows `start`."""
    return _PADDING.fullmatch(content, start) is not None


def text_start(content: bytes) -> int:
    """Where the text of a file begins, past the mark that Windows programs put first."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ScanError("unreadable", "the file is UTF-16 text. Save it as UTF-8.")
    return len(_BYTE_ORDER_MARK) if content.startswith(_BYTE_ORDER_MARK) else 0


def check_last_number(content: bytes) -> None:
    """Refuse text whose last line is written like all those above, but for the decimals that end it."""
    if content[-1:] not in b"0123456789.":
        return
    lines = content[-16384:].splitlines()[-_LINES_THAT_SET_A_FORMAT:]
    *above, last = ([len(match[1] or b"") for match in _NUMBER.finditer(line)] for line in lines)
    if len(lines) < _LINES_THAT_SET_A_FORMAT or any(decimals != above[0] for decimals in above):
        return
    # A hole such as 0 0 0 is often written without the decimals of a measurement.
    values = [match[0] for match in _NUMBER.finditer(lines[-1])]
    is_hole = len(values) >= 3 and len(set(values[:3])) == 1
    if last[:-1] == above[0][:-1] and last < above[0] and not is_hole:
        raise ScanError(
            "unreadable",
            "the file seems cut off: its last number has fewer decimals than those above. "
            "Copy or export it again, or if it is whole, end it with a line break.",
        )
