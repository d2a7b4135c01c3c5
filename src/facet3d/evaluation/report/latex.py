"""The main table in LaTeX, narrow enough for the text of a standard article page (345 pt)."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

from facet3d.evaluation.report.formatting import Cell, Table
from facet3d.text import printable

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}
_HEADER_LETTERS = 9
# A long name goes on in the next line, if it can after one of these marks.
_NAME_LINE = re.compile(r".{1,15}(?:$|(?<=[-+:,_/ ]))|.{13}")


def latex(table: Table, note: str = "") -> str:
    """Each interval stands below its rate. `note` and the table's reading follow in small print."""
    header = [textwrap.wrap(name, _HEADER_LETTERS, break_long_words=False) for name in table.header]
    stacked = [r"\\".join(map(_escaped, lines)) for lines in header]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\noindent\begin{minipage}{\linewidth}\footnotesize\setlength{\tabcolsep}{2pt}",
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}l{'r' * (len(header) - 1)}@{{}}}}",
            r"\toprule",
            _line([rf"\shortstack[r]{{{name}}}" for name in stacked]),
            r"\midrule",
            *(line for row in table.rows for line in _lines(row)),
            r"\bottomrule",
            r"\end{tabular*}",
            rf"\par\smallskip\noindent{{\scriptsize {_escaped(f'{note} {table.reading}'.strip())}\par}}",
            r"\end{minipage}",
            "",
        ]
    )


def _lines(row: Sequence[Cell]) -> Iterator[str]:
    name, *rates = row
    columns = [[_marked(name, part) for part in _NAME_LINE.findall(name.text)]]
    for cell in rates:
        rate, ends = (
            text.replace("100.00", "100").replace(" to ", "--") for text in (cell.text, cell.interval)
        )
        columns.append([_marked(cell, rate), *([rf"{{\scriptsize ({ends})}}"] if ends else [])])
    return map(_line, itertools.zip_longest(*columns, fillvalue=""))


def _marked(cell: Cell, text: str) -> str:
    return rf"\textbf{{{_escaped(text)}}}" if cell.best else _escaped(text)


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    return re.sub(".", lambda found: _ESCAPES.get(found[0], found[0]), printable(text))
