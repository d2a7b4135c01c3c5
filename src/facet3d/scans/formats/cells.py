"""One line of a text scan, split into cells."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

SEPARATORS = ";|, "  # A space stands for any run of spaces and tabs.
COMMENTS = ("#", "//", "%")

_LONGEST_LINE = 4096
_LINE = re.compile(r"[^\r\n]+")
_BLANK_SEPARATED = re.compile(r'"([^"]*)"|([^ \t]+)')
_NUMBER = re.compile(
    r"[-+]?(?:(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:e[-+]?\d++)?|nan?|nan\(\w*\)|inf|infinity)",
    re.IGNORECASE | re.ASCII,
)
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]")
_AXIS = re.compile(
    r"[\W_]*+(?:(?:position|point|pos|coord|vertex|world|p)[\W_]*+)?([xyz])[\W_]*+(?:mm|cm|m|coordinate|coord|pos)?",
    re.IGNORECASE,
)


class Row(NamedTuple):
    separator: str
    cells: list[str]
    numeric: list[int]  # Which of the cells are numbers.


def lines_from(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The lines that hold more than separators."""
    return (line for line in _LINE.finditer(text, start) if line[0].strip(' \t",;|'))


def split(line: str, separator: str) -> Row:
    line = line[:_LONGEST_LINE]
    if separator == " ":
        cells = [(quoted or bare).strip() for quoted, bare in _BLANK_SEPARATED.findall(line)]
    else:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    return Row(separator, cells, [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)])


def as_point_row(line: str) -> Row | None:
    """The line split by whichever separator gives it the most numbers, if that is three or more."""
    if line.lstrip().startswith(COMMENTS):
        return None
    line = line.partition("#")[0]
    # Blanks come last and lose a tie: "1, 2, 3" has three numbers either way.
    rows = [split(line, separator) for separator in SEPARATORS if separator in line or separator == " "]
    best = max(rows, key=lambda row: len(row.numeric))
    return best if len(best.numeric) >= 3 else None


def as_header(line: str, row: Row | None = None) -> list[str] | None:
    """Each column's axis, or "" for another column, if the line names x, y and z."""
    line = _UNIT.sub("", line[:_LONGEST_LINE]).lstrip("#/% ")
    for separator in (row.separator if row else ",", "\t", *SEPARATORS):
        matches = map(_AXIS.fullmatch, split(line, separator).cells)
        names = [match[1].lower() if match else "" for match in matches]
        if sorted(filter(None, names)) != ["x", "y", "z"]:
            continue
        # A sentence that mentions the axes has more words than the table has columns.
        if row is None or len(names) <= len(row.cells) or separator == row.separator != " ":
            return names
    return None
