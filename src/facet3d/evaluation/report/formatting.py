"""Rates as text, and tables of them."""

import math
from typing import NamedTuple

from facet3d.evaluation.result import Estimate

TOO_FEW, NOTHING = "too few", "-"


class Cell(NamedTuple):
    text: str
    interval: str = ""
    best: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


class Table(NamedTuple):
    """`title` is short, and `reading` says how to read the table."""

    title: str
    reading: str
    header: list[str]
    rows: list[list[Cell]]


def percent(rate: float) -> str:
    return f"{100 * rate:.10f}".rstrip("0").rstrip(".") + "%"


def rate_cell(rate: Estimate | float | None, digits: int = 2, *, signed: bool = False) -> Cell:
    value = rate.value if isinstance(rate, Estimate) else rate
    if value is None or math.isnan(value):
        return Cell(NOTHING)
    form = f"{'+' if signed else ''}z.{digits}f"
    text = f"{100 * value:{form}}{'' if signed else '%'}"
    if not isinstance(rate, Estimate) or math.isnan(rate.low):
        return Cell(text)
    return Cell(text, f"{100 * rate.low:{form}} to {100 * rate.high:{form}}")


def without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i].text != NOTHING for row in table.rows)]
    return table._replace(
        header=[table.header[i] for i in kept], rows=[[row[i] for i in kept] for row in table.rows]
    )
