"""How a text file lays out its points: where they start, what separates them, which columns they are."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from facet3d.errors import ScanError
from facet3d.scans.formats.cells import COMMENTS, Row, as_header, as_point_row, lines_from, split

_SAMPLE_BYTES = 1 << 16
_MOST_COLUMNS = 64
_COUNT = re.compile(rb'\s*"?(\d{1,18})"?[\s,;|]*')
_EMPTY_ROWS = re.compile(rb"(?<![^\n])(?:\d*+[,;]{2,}+\r?\n){100,}+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNDER_A_THOUSAND = re.compile(r"[-+]?\d{1,3}")


class Dialect(NamedTuple):
    start: int
    separator: str
    decimal_comma: bool
    columns: tuple[int, int, int]
    widths: tuple[int, int]  # The fewest cells that a row may have, and the most that it may fill.
    stated_count: int  # From a line with the number of points, as in PTS; 0 without one.

    def describe(self) -> str:
        between = "blanks" if self.separator == " " else repr(self.separator)
        example = "-1234,5" if self.decimal_comma else "-1234.5"
        return f"{self.widths[0]} values like {example} (no thousands separator) with {between} between them"


def find_dialect(content: bytes, start: int = 0) -> Dialect:
    """Study the top of a file. Titles, comments and a header may come before the points."""
    sample, start = _sample(content, start)
    above, row, at = _find_table(sample)
    table = sample[at:]
    if len(row.cells) > _MOST_COLUMNS:
        raise ScanError("unreadable", "the rows are too long to be points. Save one x, y, z to a line.")
    # A first row that went wrong is not a title.
    while above and _is_damaged_row(above[-1][0], row):
        at = above.pop().start()
    header = next(filter(None, (as_header(line[0], row) for line in reversed(above))), None)
    columns = _columns(row, header, table)
    _refuse_split_decimals(row, header, table)
    _refuse_thousands(row, columns, table)
    filled = max(index for index, cell in enumerate(row.cells) if cell) + 1
    widths = filled, max(len(row.cells), len(header or ()))
    count = stated_count(above[-1][0].encode("latin-1")) if above else None
    return Dialect(
        start + at, row.separator, _has_decimal_comma(row, content, start + at), columns, widths, count or 0
    )


def stated_count(line: bytes) -> int | None:
    match = _COUNT.fullmatch(line[:100])
    return int(match[1]) if match else None


def is_remark(line: bytes, dialect: Dialect) -> bool:
    """A comment, a repeated header or a closing note, as opposed to a row that went wrong."""
    text = line.decode(errors="replace").removeprefix("\ufeff")
    if text.startswith((*COMMENTS, "```", "---", "===", "\x1a")):
        return True
    is_labelled = min(dialect.columns) > 0
    numbers = len(split(text, dialect.separator).numeric)
    return text.lstrip('"')[:1].isalpha() and numbers < (1 if is_labelled else 2)


def _sample(content: bytes, start: int) -> tuple[str, int]:
    """The top of the file, and what to add to a position among its points to get one in the file."""
    top, titles = content[start : start + 4096], b""
    # An image of points may begin with more holes, written as empty cells, than a sample would hold.
    holes = _EMPTY_ROWS.search(top) if b",," in top or b";;" in top else None
    if holes and (run := _EMPTY_ROWS.match(content, start + holes.start())):
        titles = top[: holes.start()]
        if any(map(as_point_row, titles.decode("latin-1").splitlines())):
            titles = b""
        else:
            start = run.end()
    # Latin-1 keeps one character to a byte, so positions hold.
    return (titles + content[start : start + _SAMPLE_BYTES]).decode("latin-1"), start - len(titles)


def _find_table(sample: str) -> tuple[list[re.Match[str]], Row, int]:
    """The lines above the first row of points, that row, and where it starts."""
    above: list[re.Match[str]] = []
    for line in lines_from(sample):
        row = as_point_row(line[0])
        if row is not None and _starts_table(row, sample, line.end()):
            return above, row, line.start()
        above.append(line)
    example = next((line[0] for line in reversed(above[:20]) if re.search(r"\d", line[0])), None)
    if example is None and any(as_header(line[0]) for line in above):
        raise ScanError("empty", "the file has a header and no points. Export it again.")
    seen = "" if example is None else f" (a line reads {example[:60]!a})"
    raise ScanError(
        "unreadable", f"no rows of x, y and z were found{seen}. Save three plain numbers to a line."
    )


def _rows(text: str, separator: str, most: int, start: int = 0) -> list[Row]:
    lines = (line[0] for line in lines_from(text, start) if not line[0].lstrip().startswith(COMMENTS))
    return [split(line, separator) for line in islice(lines, most)]


def _starts_table(row: Row, sample: str, end: int) -> bool:
    """A title can hold three numbers too, but the line below it looks different."""
    filled = [cell for cell in row.cells if cell]
    if filled == [str(index) for index in range(len(filled))] and row.separator != " ":
        return "." not in sample[end : end + 200]  # Or it is the header that pandas gives to unnamed columns.
    if len(row.numeric) == len(filled):
        return True
    return all(below.numeric[:3] == row.numeric[:3] for below in _rows(sample, row.separator, 1, end))


def _is_damaged_row(line: str, row: Row) -> bool:
    """As wide as the table, with two of its first three numbers in place."""
    other = split(line, row.separator)
    if line.lstrip().startswith(COMMENTS) or len(other.cells) != len(row.cells) or as_point_row(line):
        return False
    numbers = [other.cells[index] for index in row.numeric[:3] if index in other.numeric]
    # A title such as "Resolution 640 480" has neither signs nor decimals.
    return len(numbers) == 2 and not all(number.isdecimal() for number in numbers)


def _columns(row: Row, header: list[str] | None, table: str) -> tuple[int, int, int]:
    numeric = row.numeric
    # R leaves the column of row names out of its header, so a short header's places cannot be trusted.
    if header and len(header) > numeric[-1]:
        x, y, z = (header.index(axis) for axis in "xyz")
        if {x, y, z} <= set(numeric):
            return x, y, z
    if len(numeric) > 3 and _is_row_number(_rows(table, row.separator, 8), numeric[0]):
        numeric = numeric[1:]
    order = list(filter(None, header or "xyz"))
    return numeric[order.index("x")], numeric[order.index("y")], numeric[order.index("z")]


def _is_row_number(rows: list[Row], column: int) -> bool:
    """Whole numbers that count up, beside a column that does not stand still as a grid's would."""
    cells = [row.cells[column : column + 2] for row in rows if len(row.cells) > column + 1]
    if len(cells) < 2 or not all(first.isdecimal() and len(first) < 10 for first, _ in cells):
        return False
    counts_up = all(int(after[0]) == int(before[0]) + 1 for before, after in pairwise(cells))
    is_grid = cells[0][1].lstrip("-").isdecimal() and cells[0][1] != "0" and len({y for _, y in cells}) == 1
    return counts_up and not is_grid


def _has_decimal_comma(row: Row, content: bytes, start: int) -> bool:
    numbers = "".join(row.cells[index] for index in row.numeric)
    if "." in numbers or "," in numbers:
        return "." not in numbers
    # The first row may be a hole, written as 0 0 0.
    mark = b'"' if row.separator == "," else b","
    return content.find(b".", start) < 0 and content.find(mark, start) >= 0


def _refuse_split_decimals(row: Row, header: list[str] | None, table: str) -> None:
    """A comma used as both separator and decimal mark reads as twice as many whole numbers."""
    if row.separator != "," or len(row.numeric) < 6 or "." in table or '"' in table:
        return
    if (header and len(header) * 2 == len(row.numeric)) or re.search(r"(?m)(?:^|,) ?(?:-0,|0\d)", table):
        raise ScanError(
            "unreadable",
            "commas stand between the values and within them. Save it with semicolons or decimal points.",
        )


def _refuse_thousands(row: Row, columns: tuple[int, int, int], table: str) -> None:
    """Among whole numbers under a thousand, 1,234 is more likely a larger one than a fraction."""
    if not any(_UNDER_A_THOUSAND.fullmatch(row.cells[column]) for column in columns):
        return
    rows = (row for row in _rows(table, row.separator, 100) if len(row.cells) > max(columns))
    values = [row.cells[column] for row in rows for column in columns]
    others = [value for value in values if not _UNDER_A_THOUSAND.fullmatch(value)]
    whole = len(values) - len(others) - values.count("0")
    if others and whole >= 10 and all(map(_THOUSANDS.fullmatch, others)):
        raise ScanError(
            "unreadable",
            f"{others[0]} could be a fraction or have a thousands separator. Save the numbers without "
            "thousands separators, or all with decimals.",
        )
