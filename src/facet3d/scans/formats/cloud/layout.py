"""How a text file lays out its points: where they start, what separates them, which columns they are."""

import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import NamedTuple

from facet3d.errors import ScanError
from facet3d.scans.formats.file import text_start
from facet3d.scans.tables import cells_of, split_best

COMMENTS = ("#", "//", "%")
NUMBER = re.compile(
    r"[-+]?(?:(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:e[-+]?\d++)?|nan?|nan\(\w*\)|inf|infinity)", re.I | re.ASCII
)
COUNT = re.compile(r'\s*"?(\d{1,18})"?[\s,;|]*', re.ASCII)

SEPARATORS = ";|, "  # Blanks come last and lose a tie: "1, 2, 3" has three numbers either way.
MOST_COLUMNS = 64
_MOST_TITLE_LINES = 1000
_LONGEST_LINE = 4096
_SAMPLE_ROWS, _SAMPLE_BYTES = 100, 1 << 16
# Not a row of empty cells, with which an image of points may begin by the thousand.
_FILLED_LINE = re.compile(rb'(?m)^(?![ \t",;|]*+$|\d++[,;]{2,}+$).+')
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]")
_AXIS = re.compile(
    r"[\W_]*+(?:(?:position|point|pos|coord|vertex|world|p)[\W_]*+)?([xyz])[\W_]*+(?:mm|cm|m|coordinate|coord|pos)?",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"\d+(?:[.,]0*)?(?:e\+\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNDER_A_THOUSAND = re.compile(r"[-+]?\d{1,3}")


class TextLayout(NamedTuple):
    start: int
    separator: str
    decimal_comma: bool
    columns: list[int]  # Three, or four where no header tells whether the first holds row numbers.
    widths: range  # How many cells a row may have.
    order: str = "xyz"
    stated_count: int = 0  # From a line with the number of points, as in PTS.

    def describe(self) -> str:
        between = "blanks" if self.separator == " " else repr(self.separator)
        example = "-1234,5" if self.decimal_comma else "-1234.5"
        return f"{self.widths[0]} values like {example} (no thousands separator) with {between} between them"


def plain_text(content: bytes) -> bytes:
    """With the line ends, minus signs and spaces of ASCII."""
    content = content[text_start(content) :]
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.isascii():
        return content
    return content.replace("\N{MINUS SIGN}".encode(), b"-").replace("\N{NO-BREAK SPACE}".encode(), b" ")


def find_layout(content: bytes) -> TextLayout:
    """Study the top of a `plain_text`. Titles, comments and a header may come before the points."""
    above: dict[int, str] = {}
    for start, line in islice(_filled_lines(content, 0), _MOST_TITLE_LINES):
        separator, cells = split_best(line.partition("#")[0], lambda row: len(_numeric(row)), SEPARATORS)
        if not _is_comment(line) and _starts_table(cells, separator, content, start):
            break
        above[start] = line
    else:
        raise _no_points(list(above.values()))
    if len(cells) > MOST_COLUMNS:
        raise ScanError("unreadable", "the rows are too long to be points. Save one x, y, z to a line.")
    while above and _is_damaged_row(above[max(above)], cells, separator):
        start, _ = above.popitem()
    header = next(filter(None, (_axes(line, cells, separator) for line in reversed(above.values()))), [])
    columns, order = _columns(_without_gaps(cells, content, start, separator), header)
    _refuse_split_decimals(content[start : start + _SAMPLE_BYTES], separator, cells, header)
    widths = range(filled_width(cells), max(len(cells), len(header)) + 1)
    count = COUNT.fullmatch(above[max(above)]) if above else None
    decimal_comma = _has_decimal_comma(content, start, separator, cells)
    return TextLayout(start, separator, decimal_comma, columns, widths, order, int(count[1]) if count else 0)


def filled_width(cells: list[str]) -> int:
    """How many cells there are without the empty ones at the end."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _filled_lines(content: bytes, start: int) -> Iterator[tuple[int, str]]:
    for line in _FILLED_LINE.finditer(content, start):
        yield line.start(), line[0][:_LONGEST_LINE].decode(errors="replace")


def _rows(content: bytes, start: int, separator: str, most: int) -> list[list[str]]:
    lines = (line for _, line in islice(_filled_lines(content, start), _MOST_TITLE_LINES))
    return [cells_of(line, separator) for line in islice(filterfalse(_is_comment, lines), most)]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENTS)


def _numeric(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if NUMBER.fullmatch(cell)]


def _starts_table(cells: list[str], separator: str, content: bytes, start: int) -> bool:
    """A title can hold three numbers too, but the line below it looks different."""
    numeric, filled = _numeric(cells), list(filter(None, cells))
    if len(numeric) < 3:
        return False
    if filled == [str(index) for index in range(len(filled))] and separator != " ":
        return b"." not in content[start : start + 200]  # Or it is pandas's header for unnamed columns.
    if len(numeric) == len(filled):
        return True
    return all(_numeric(below)[:3] == numeric[:3] for below in _rows(content, start, separator, 2)[1:])


def _no_points(lines: list[str]) -> ScanError:
    example = next((line for line in reversed(lines[:20]) if re.search(r"\d", line)), None)
    if example is None and any(_axes(line, [], "") for line in lines):
        return ScanError("empty", "the file has a header and no points. Export it again.")
    seen = "" if example is None else f" (a line reads {example[:60]!a})"
    return ScanError(
        "unreadable", f"no rows of x, y and z were found{seen}. Save three plain numbers to a line."
    )


def _is_damaged_row(line: str, cells: list[str], separator: str) -> bool:
    """A first row that went wrong is no title: it is as wide as the table, with two numbers in place."""
    other = cells_of(line, separator)
    if _is_comment(line) or len(other) != len(cells):
        return False
    numbers = [other[index] for index in _numeric(cells)[:3] if NUMBER.fullmatch(other[index])]
    # A title such as "Resolution 640 480" has neither signs nor decimals.
    return len(numbers) == 2 and not all(number.isdecimal() for number in numbers)


def _axes(line: str, cells: list[str], separator: str) -> list[str]:
    """Each column's axis, or "" for another column, if the line names x, y and z."""

    def names(row: list[str]) -> list[str]:
        return [match[1].lower() if match else "" for match in map(_AXIS.fullmatch, row)]

    def has_axes(row: list[str]) -> bool:
        return sorted(filter(None, names(row))) == ["x", "y", "z"]

    mark, row = split_best(_UNIT.sub("", line).lstrip("#/% "), has_axes, f"{separator.strip()}\t{SEPARATORS}")
    # A sentence that mentions the axes has more words than the table has columns.
    fits = not cells or len(row) <= len(cells) or mark == separator != " "
    return names(row) if has_axes(row) and fits else []


def _without_gaps(cells: list[str], content: bytes, start: int, separator: str) -> list[str]:
    """The first row with its empty cells filled from below, so that a missing value shifts no column."""
    rows = [] if all(cells) else _rows(content, start, separator, _SAMPLE_ROWS)
    for row in rows:
        if len(row) == len(cells):
            cells = [
                cell or (below if NUMBER.fullmatch(below) else "")
                for cell, below in zip(cells, row, strict=True)
            ]
    return cells


def _columns(cells: list[str], header: list[str]) -> tuple[list[int], str]:
    numeric = _numeric(cells)
    # R leaves the column of row names out of its header, so a short header's places cannot be trusted.
    if len(header) > numeric[-1] and set(named := [header.index(axis) for axis in "xyz"]) <= set(numeric):
        return named, "xyz"
    may_be_numbered = _WHOLE.fullmatch(cells[numeric[0]])
    return numeric[: 4 if may_be_numbered else 3], "".join(header) or "xyz"


def _has_decimal_comma(content: bytes, start: int, separator: str, cells: list[str]) -> bool:
    numbers = "".join(cells[index] for index in _numeric(cells))
    if "." in numbers or "," in numbers:
        return "." not in numbers
    # The first row may be a hole, written as 0 0 0.
    return content.find(b".", start) < 0 and content.find(b'"' if separator == "," else b",", start) >= 0


def _refuse_split_decimals(sample: bytes, separator: str, cells: list[str], header: list[str]) -> None:
    """A comma used as both separator and decimal mark reads as twice as many whole numbers."""
    count = len(_numeric(cells))
    if separator != "," or count < 6 or b"." in sample or b'"' in sample:
        return
    if len(header) * 2 == count or re.search(rb"(?m)(?:^|,) ?(?:-0,|0\d)", sample):
        raise ScanError(
            "unreadable",
            "commas stand between the values and within them. Save it with semicolons or decimal points.",
        )


def refuse_thousands(content: bytes, layout: TextLayout, columns: list[int]) -> None:
    """Among whole numbers under a thousand, 1,234 is more likely a larger one than a fraction."""
    (first,) = _rows(content, layout.start, layout.separator, 1)
    if not any(_UNDER_A_THOUSAND.fullmatch(first[column]) for column in columns):
        return
    rows = _rows(content, layout.start, layout.separator, _SAMPLE_ROWS)
    values = [row[column] for row in rows if len(row) > max(columns) for column in columns]
    others = list(filterfalse(_UNDER_A_THOUSAND.fullmatch, values))
    whole = len(values) - len(others) - values.count("0")
    if others and whole >= 10 and all(map(_THOUSANDS.fullmatch, others)):
        raise ScanError(
            "unreadable",
            f"{others[0]} could be a fraction or have a thousands separator. Save the numbers without "
            "thousands separators, or all with decimals.",
        )
