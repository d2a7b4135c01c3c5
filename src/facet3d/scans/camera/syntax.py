"""The text of a camera file as a tree: from JSON, from YAML, or from lines of names and numbers."""

import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from facet3d.errors import ScanError
from facet3d.scans.tables import split_best

MAX_CAMERA_BYTES = 4 << 20  # Record3D's JSON holds a pose for every frame.
_LONGEST_YAML, _LONGEST_LINES = 1 << 17, 1 << 15  # These are slow to parse.

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_AROUND_NUMBERS = re.compile(
    r"""[\s;|\[\]()"']+|(?<=\d)[xX\xd7]|\s[x\xd7]\s|p(?:ixels?|x)\b|(?:np\.)?array(?:\('[df]')?"""
)
_REMARK = re.compile(
    r"^[ \t]*(?:%|//|```).*", re.MULTILINE
)  # Such as OpenCV's "%YAML:1.0", which is not YAML.
_TITLE = re.compile(r"\A(?:(?!.*\d[.,]\d)[^:{\[\n]*+\n)++")
# As in [ 640x480  p[320 240]  f[615 615]  Brown Conrady [0 0 0 0 0] ]
_REALSENSE_PRINT = re.compile(
    r"\[ *+(\d++x\d++) ++p(\[[^]]{,80}]) ++f(\[[^]]{,80}])([\w ]{,40})(\[[^]]{,200}]) *+]", re.IGNORECASE
)
_NAME_AND_SIGN = re.compile(r"(?<![\w.])([a-z][\w.]*+)\s*+[:=]", re.IGNORECASE)
_SEPARATORS = ":=;\t|, "
_LOOK_ALIKES = str.maketrans("\u2212\u201c\u201d", '-""')


class Pairs(list[tuple[str, Any]]):
    """A mapping that keeps repeated names, which two cameras in one file have."""


def trees(content: bytes, is_name: Callable[[str], bool]) -> Iterator[Any]:
    """Each way of reading the file, likeliest first."""
    if len(content) > MAX_CAMERA_BYTES:
        raise not_a_camera("is too large to be one")
    text = content.decode(json.detect_encoding(content), errors="replace")
    text = _REMARK.sub(
        "", "\n".join(unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES).splitlines())
    )
    if not text.strip():
        raise not_a_camera("is empty")
    if text.lstrip().startswith(("<?xml", "<opencv")):
        raise ScanError("camera", "the camera file is XML. Have OpenCV write it as .yml or .json.")
    try:
        yield json.loads(text, object_pairs_hook=Pairs)
        return
    except (ValueError, RecursionError) as error:
        fault = not_a_camera(f"is not valid JSON ({error})")
    if len(text) > _LONGEST_YAML:
        raise not_a_camera("is too large to be one")
    import yaml

    text = _REALSENSE_PRINT.sub(r"{size: \1, principal_point: \2, f: \3, lens_model: \4, coeffs: \5}", text)
    untitled = _TITLE.sub(lambda title: "\n" * title[0].count("\n"), text)
    try:
        # Composing runs no constructor, so OpenCV's tags pass and Python's do nothing.
        documents = yaml.compose_all(untitled.expandtabs(4), yaml.BaseLoader)
        counter = itertools.count()
        yield [
            _of_node(document, counter)
            for document in list(documents)
            if isinstance(document, yaml.CollectionNode)
        ]
    except (yaml.YAMLError, RecursionError) as error:
        if untitled.lstrip().startswith("{"):
            raise fault from error
        fault = not_a_camera(f"is not valid YAML{_line_of(error)}")
        if re.search(r"^\s+data\s*:|^\s*- ", text, re.MULTILINE):  # Lines alone would lose its nesting.
            raise fault from error
    if len(text) <= _LONGEST_LINES:
        yield _of_lines(text, is_name)


def _line_of(error: Exception) -> str:
    mark = getattr(error, "problem_mark", None)
    return f" at line {mark.line + 1}: look at its indentation and brackets" if mark else ""


def _of_node(node: Any, counter: Iterator[int]) -> Any:
    if next(counter) > _LONGEST_YAML:  # Aliases can unfold a small file into a huge tree.
        raise not_a_camera("is too large to be one")
    if node.id == "mapping":
        return Pairs(
            (key.value if key.id == "scalar" else "?", _of_node(value, counter)) for key, value in node.value
        )
    return [_of_node(item, counter) for item in node.value] if node.id == "sequence" else node.value


def _of_lines(text: str, is_name: Callable[[str], bool]) -> Pairs:
    """`name, value` lines, a header above rows, or rows of numbers below a name or alone."""
    header: list[str] = []
    rows: list[str] = []  # Those below the last name.
    pairs = Pairs([("", rows)])
    for line in text.splitlines():
        line = re.split(r"(?:^|\s)#", line)[0].strip(" \t,;|")
        if not re.search(r"\w", line):
            continue
        _, cells = split_best(line, lambda cells: sum(map(is_name, cells)) * (len(cells) > 1), _SEPARATORS)
        cells = list(filter(None, cells)) or [line]
        if len(cells) > 3 and sum(map(is_name, cells)) > len(cells) / 2:
            header = cells
        elif row := _row_under(header, line):
            pairs.append(("", row))
        elif numbers_in(line):
            rows.append(line)
        elif len(parts := _NAME_AND_SIGN.split(line)) > 3:
            pairs += zip(parts[1::2], parts[2::2], strict=True)
        else:
            name, *rows = cells[::-1] if len(cells) == 2 and numbers_in(cells[0]) else cells
            if is_name(line) and not re.search(r"\W\d", line):  # A name of several words.
                name, rows = line, []
            elif len(rows) > 1:
                rest = line.partition(name)[2].lstrip(_SEPARATORS + '"')
                rows = [rest] if numbers_in(rest) else rows[:1]  # Or the others are remarks.
            pairs.append((name if rows or is_name(name) else "", rows))
    return pairs


def _row_under(header: list[str], line: str) -> Pairs | None:
    _, cells = split_best(line, lambda cells: len(cells) == len(header), _SEPARATORS[2:])
    return Pairs(zip(header, cells, strict=True)) if len(cells) == len(header) else None


def numbers_in(text: str) -> list[float] | None:
    """The numbers that `text` lists, or None if it holds anything else."""
    if re.fullmatch(r"\([\d.]+\)", text):  # A spreadsheet may write a negative number so.
        return None
    words = [word.strip(",") for word in _AROUND_NUMBERS.split(text)]
    has_decimal_comma = "." not in text and all(word.count(",") < 2 for word in words)
    cells = " ".join(words).replace(",", "." if has_decimal_comma else " ").split()
    return list(map(float, cells)) if all(map(_NUMBER.fullmatch, cells)) else None


def not_a_camera(cause: str) -> ScanError:
    return ScanError(
        "camera",
        f"the camera file {cause}. It needs width, height and either intrinsic_matrix or fx, fy, cx and cy.",
    )
