"""How a text file lays out its points: where they start, what separates them, which columns they are."""

import csv
import re
from itertools import pairwise
from typing import NamedTuple

from facet3d.errors import ScanError

_SEPARATORS = " ;|,"  # A space stands for any run of spaces and tabs.
_SAMPLE_BYTES = 1 << 16
_LONGEST_LINE = 4096
_MOST_COLUMNS = 64
_LINE = re.compile(r"[^\r\n]+")
_NUMBER = re.compile(
    r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan(?:\(\w*\))?|inf(?:inity)?)", re.I | re.A
)
_BLANK_SEPARATED = re.compile(r'"([^"]*)"|([^ \t]+)')
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]")
_AXIS = re.compile(
    r"[\W_]*(?:(?:pos|position|point|p|coord|vertex|world)[\W_]*)?([xyz])[\W_]*(?:mm|cm|m|coord|coordinate|pos)?",
    re.I,
)
_COUNT = re.compile(rb'"?(\d{1,18})"?[\s,;|]*')


class Dialect(NamedTuple):
    start: int
    separator: str
    decimal_comma: bool
    columns: tuple[int, int, int]
    widths: tuple[int, int]  # The fewest cells that a row may have, and the most that it may fill.
    stated_count: int  # From a line with the number of points, as in PTS; 0 without one.

    def describe(self) -> str:
        between = "blanks" if self.separator == " " else repr(self.separator)
        mark = "comma" if self.decimal_comma else "point"
        return f"{self.widths[0]} values separated by {between}, with a decimal {mark}"


class _Row(NamedTuple):
    separator: str
    cells: list[str]
    numeric: list[int]


def find_dialect(content: bytes, start: int = 0) -> Dialect:
    """Study the top of a file. Titles, comments and a header may come before the points."""
    # Latin-1 keeps one character to a byte, so positions hold.
    sample = content[start : start + _SAMPLE_BYTES].decode("latin-1")
    above: list[str] = []
    lines = (line for line in _LINE.finditer(sample) if line[0].strip(' \t",;|'))
    for line in lines:
        row = _as_row(line[0])
        if row is None or not _starts_table(row, sample, line.end()):
            above.append(line[0])
            continue
        if len(row.cells) > _MOST_COLUMNS:
            raise ScanError("unreadable", "the rows are too long to be points. Save one x, y, z to a line.")
        header = next(filter(None, (_header(title, row) for title in reversed(above))), None)
        if row.separator == "," and len(row.numeric) >= 6:
            _refuse_split_decimals(sample[line.start() :], row, header)
        filled = max(index for index, cell in enumerate(row.cells) if cell) + 1
        return Dialect(
            start + line.start(),
            row.separator,
            _has_decimal_comma(row, content, start + line.start()),
            _columns(row, header, sample, line.end()),
            (filled, max(len(row.cells), len(header or ()) if row.separator != " " else 0)),
            (stated_count(above[-1].encode("latin-1").strip()) or 0) if above else 0,
        )
    if not any(character.isdigit() for character in sample) and any(_header(title, None) for title in above):
        raise ScanError("empty", "the file has a header and no points. Export it again.")
    raise ScanError("unreadable", "no rows of x, y and z were found. Save three numbers to a line.")


def stated_count(line: bytes) -> int | None:
    match = _COUNT.fullmatch(line)
    return int(match[1]) if match else None


def is_remark(line: bytes, dialect: Dialect) -> bool:
    """A comment, a repeated header or a closing note, as opposed to a row that went wrong."""
    text = line[:_LONGEST_LINE].decode("latin-1").removeprefix("\xef\xbb\xbf")
    if text.startswith(("//", "%")) or text == "\x1a":
        return True
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in _cells(text, dialect.separator))
    is_labelled = dialect.columns[0] > 0
    return text.lstrip('"')[:1].isalpha() and numbers < (1 if is_labelled else 2)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [(quoted or bare).strip() for quoted, bare in _BLANK_SEPARATED.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _as_row(line: str) -> _Row | None:
    """The line split by whichever separator gives it the most numbers, if that is three or more."""
    line = line[:_LONGEST_LINE].partition("#")[0]
    if line.lstrip().startswith(("//", "%")):
        return None
    rows = []
    # Blanks come last: "1, 2, 3" has three numbers either way.
    for separator in (*(mark for mark in _SEPARATORS[1:] if mark in line), " "):
        cells = _cells(line, separator)
        rows.append(
            _Row(separator, cells, [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)])
        )
    best = max(rows, key=lambda row: len(row.numeric))
    return best if len(best.numeric) >= 3 else None


def _rows_after(sample: str, at: int, most: int) -> list[_Row | None]:
    rows: list[_Row | None] = []
    for line in _LINE.finditer(sample, at):
        if line[0].strip(' \t",;|') and not line[0].lstrip().startswith(("#", "//")):
            rows.append(_as_row(line[0]))
        if len(rows) == most:
            break
    return rows


def _starts_table(row: _Row, sample: str, end: int) -> bool:
    """A title can hold three numbers too, but the line below it looks different."""
    numbered = [cell for cell in row.cells if cell] == [str(index) for index in range(len(row.numeric))]
    if numbered and row.separator != " ":  # The header that pandas gives to unnamed columns.
        return not any(mark in sample[end : end + 200] for mark in ".e")
    if len(row.numeric) == sum(map(bool, row.cells)):
        return True
    return all(
        below is not None and below.numeric[:3] == row.numeric[:3] for below in _rows_after(sample, end, 1)
    )


def _header(line: str, row: _Row | None) -> list[str] | None:
    """Each column's axis, or "" for another column, if the line names x, y and z."""
    line = _UNIT.sub("", line[:_LONGEST_LINE]).lstrip("#/% ")
    for separator in (row.separator if row else ",", "\t", *_SEPARATORS):
        names = [
            match[1].lower() if (match := _AXIS.fullmatch(cell)) else "" for cell in _cells(line, separator)
        ]
        if sorted(filter(None, names)) != ["x", "y", "z"]:
            continue
        # A sentence that mentions the axes has more words than the table has columns.
        if row is None or len(names) <= len(row.cells) or separator == row.separator != " ":
            return names
    return None


def _columns(row: _Row, header: list[str] | None, sample: str, end: int) -> tuple[int, int, int]:
    numeric = row.numeric
    # R leaves the column of row names out of its header, so a short header's places cannot be trusted.
    if header and len(header) > numeric[-1]:
        x, y, z = (header.index(axis) for axis in "xyz")
        if {x, y, z} <= set(numeric):
            return x, y, z
    if len(numeric) > 3 and _is_row_number([row, *_rows_after(sample, end, 8)], numeric[0]):
        numeric = numeric[1:]
    order = list(filter(None, header or "xyz"))
    return numeric[order.index("x")], numeric[order.index("y")], numeric[order.index("z")]


def _is_row_number(rows: list[_Row | None], column: int) -> bool:
    """Counting up from 0 or 1 beside a column that does not stand still, as a grid's would."""
    cells = [row.cells[column : column + 2] for row in rows if row and len(row.cells) > column + 1]
    if len(cells) < 2 or not all(first.isdecimal() and len(first) < 10 for first, _ in cells):
        return False
    counts_up = all(int(after[0]) == int(before[0]) + 1 for before, after in pairwise(cells))
    return counts_up and not all(second.isdecimal() and second == cells[0][1] for _, second in cells)


def _has_decimal_comma(row: _Row, content: bytes, start: int) -> bool:
    numbers = "".join(row.cells[index] for index in row.numeric)
    if "." in numbers or "," in numbers:
        return "." not in numbers
    # The first row may be a hole, written as 0 0 0.
    return content.find(b".", start) < 0 and (row.separator != "," or content.find(b'"', start) >= 0)


def _refuse_split_decimals(table: str, row: _Row, header: list[str] | None) -> None:
    """A comma used as both separator and decimal mark reads as twice as many whole numbers."""
    if "." in table or '"' in table:
        return
    if (header and len(header) * 2 == len(row.numeric)) or re.search(r"(?m)(?:^|,) ?(?:-0,|0\d)", table):
        raise ScanError(
            "unreadable",
            "commas stand between the values and within them. Save it with semicolons or decimal points.",
        )
