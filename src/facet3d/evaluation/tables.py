"""The results as tables of text, which the terminal, the report and LaTeX all show."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from facet3d.evaluation.bootstrap import Estimate
from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.result import HEADLINE_FMR, Result
from facet3d.metrics import trials_needed
from facet3d.text import counted, printable

TOO_FEW, NOTHING = "too few", "-"


class Cell(NamedTuple):
    text: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


class Table(NamedTuple):
    """`title` is short, and `reading` says how to read the table."""

    title: str
    reading: str
    header: list[str]
    rows: list[list[Cell]]


def summary(evaluation: Evaluation) -> str:
    """One line on what was done."""
    first = evaluation[0]
    splits = f" over {counted(len(first.splits), 'split')}" if len(first.splits) > 1 else ""
    strangers = int(first.searches.stranger.sum())
    of_them = f" ({strangers:,} by strangers)" if strangers else ""
    what = "Score file" if first.protocol == "scores" else f"Protocol {first.protocol}"
    return (
        f"{what}: {counted(first.people, 'person', 'people')} enrolled, {counted(first.probes, 'probe')}"
        f"{splits}{of_them}, {counted(first.refused, 'scan')} refused."
    )


def notes(evaluation: Evaluation) -> list[str]:
    found = list(evaluation.notes)
    for result in evaluation:
        if not result.supports("fmr", HEADLINE_FMR):
            found.append(
                f"Too few data for an FMR of {percent(HEADLINE_FMR)}: it takes {trials_needed(HEADLINE_FMR):,} "
                f"comparisons of different people, and there are {result.impostor:,}."
            )
        if short := [rate for rate in result.fnir if not result.supports("fpir", rate)]:
            found.append(
                f"Too few data for an FPIR of {percent(short[0])}: it takes {trials_needed(short[0]):,} "
                f"searches by strangers, and there are {result.search_errors.impostor:,}."
            )
    return list(dict.fromkeys(found))


def main_table(evaluation: Evaluation) -> Table:
    at = f"at FMR {percent(HEADLINE_FMR)}"
    return _by_method(
        "Results",
        "Percentages, with 95% intervals over people. Rank-1 and FRR count refused probes as errors; "
        "EER and FNMR leave them out.",
        evaluation.results,
        {
            "Features": lambda r: Cell(NOTHING if r.features is None else str(r.features)),
            "Rank-1": lambda r: _cell(r.estimates["rank1"]),
            "Paper, 3D-RMA": lambda r: _cell(r.paper_rank1),
            "EER": lambda r: _cell(r.estimates["eer"]),
            f"FNMR {at}": lambda r: _at(r, "fmr", HEADLINE_FMR, r.fnmr[HEADLINE_FMR]),
            f"FRR {at}": lambda r: _at(r, "fmr", HEADLINE_FMR, r.frr_at_fmr[HEADLINE_FMR]),
        },
    )


def tables(evaluation: Evaluation, *, everything: bool = False) -> Iterator[Table]:
    """The main table, those that the protocol and options call for and, with `everything`, the finer points."""
    results = evaluation.results
    found = [main_table(evaluation), _open_set(results), _decisions(results), *_breakdowns(results)]
    if everything or len(results) == 2:
        found.append(_differences(evaluation))
    if everything:
        found += [_more_rates(results), _held_out(results)]
    return (table for table in found if table.rows)


def as_text(evaluation: Evaluation) -> str:
    lines = [summary(evaluation)]
    for table in tables(evaluation):
        rows = [[printable(str(cell)) for cell in row] for row in (table.header, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", table.title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    return "\n".join([*lines, "", *notes(evaluation)]).rstrip()


def percent(rate: float) -> str:
    return f"{100 * rate:.10f}".rstrip("0").rstrip(".") + "%"


def _open_set(results: Sequence[Result]) -> Table:
    def fnir(rate: float) -> Callable[[Result], Cell]:
        return lambda r: _at(r, "fpir", rate, r.fnir[rate])

    open_set = [result for result in results if result.fnir]
    return _by_method(
        "Turning strangers away",
        "FNIR: searches by enrolled people that do not return them first, refusals included. "
        "FPIR: searches by strangers that return anyone.",
        open_set,
        {f"FNIR at FPIR {percent(rate)}": fnir(rate) for result in open_set for rate in result.fnir},
    )


def _decisions(results: Sequence[Result]) -> Table:
    def rate(name: str, digits: int = 2) -> Callable[[Result], Cell]:
        return lambda r: _cell(r.decisions.rates.get(name) if r.decisions else None, digits)

    decided = [result for result in results if result.decisions]
    asked = next((result.decisions for result in decided), None)
    promise = (
        f" for FMR {percent(asked.promised_fmr)} and FPIR {percent(asked.promised_fpir)}" if asked else ""
    )
    columns = {"FMR": rate("fmr", 4), "FNMR": rate("fnmr"), "FPIR": rate("fpir")}
    return _by_method(
        f"At the model's own thresholds{promise}",
        "These were set before the model met the scans. Named: probes of enrolled people that get their name. "
        "Misnamed: those that get another's.",
        decided,
        columns | {"Named": rate("named"), "Misnamed": rate("misnamed")},
    )


def _breakdowns(results: Sequence[Result]) -> Iterator[Table]:
    for column in results[0].by:
        rows = [
            [
                *map(Cell, (result.method, value, f"{group.probes:,}", f"{group.refused:,}")),
                _cell(group.rates["rank1"]),
                _at(result, "fmr", HEADLINE_FMR, group.rates["fnmr"]),
                _cell(group.rates.get("named")),
                _cell(group.rates.get("fpir")),
            ]
            for result in results
            for value, group in result.by[column].items()
        ]
        header = ["Method", column.capitalize(), "Probes", "Refused", "Rank-1", "FNMR", "Named", "FPIR"]
        reading = (
            f"FNMR is at the one threshold that gives an FMR of {percent(HEADLINE_FMR)} over all probes."
        )
        yield _without_empty_columns(Table(f"By the probe's {column}", reading, header, rows))


def _differences(evaluation: Evaluation) -> Table:
    def difference(name: str) -> Callable[[Result], Cell]:
        return lambda r: _cell(evaluation.difference(r.method)[name], signed=True)

    def fnmr(result: Result) -> Cell:
        return difference("fnmr")(result) if result.supports("fmr", HEADLINE_FMR) else Cell(TOO_FEW)

    return _by_method(
        f"Difference from {evaluation[0].method}",
        "Percentage points, with both methods resampled on the same people. "
        "Where an interval includes 0, these data do not tell the two apart.",
        evaluation.results[1:],
        {
            "Rank-1": difference("rank1"),
            "EER": difference("eer"),
            f"FNMR at FMR {percent(HEADLINE_FMR)}": fnmr,
        },
    )


def _more_rates(results: Sequence[Result]) -> Table:
    def fnmr(rate: float) -> Callable[[Result], Cell]:
        return lambda r: _at(r, "fmr", rate, r.fnmr[rate])

    return _by_method(
        "More rates",
        "FTA: probes that were refused. FTE: enrolments that were.",
        results,
        {
            "Rank-5": lambda r: _cell(r.cmc(5)[-1]),
            "Rank-10": lambda r: _cell(r.cmc(10)[-1]),
            **{
                f"FNMR at FMR {percent(rate)}": fnmr(rate) for rate in results[0].fnmr if rate != HEADLINE_FMR
            },
            "FTA": lambda r: _cell(r.estimates["fta"]),
            "FTE": lambda r: _cell(r.estimates["fte"]),
        },
    )


def _held_out(results: Sequence[Result]) -> Table:
    rows = [
        [Cell(result.method), Cell(percent(target)), _cell(rates.fmr, 3), _cell(rates.fnmr)]
        for result in results
        for target, rates in list(result.held_out.items())[:2][-1:]
    ]
    return Table(
        "With the threshold chosen on other people",
        "Each half of the people is measured at the threshold that gave the target on the other half.",
        ["Method", "Target FMR", "FMR", "FNMR"],
        rows,
    )


def _by_method(
    title: str, reading: str, results: Sequence[Result], columns: dict[str, Callable[[Result], Cell]]
) -> Table:
    rows = [[Cell(result.method), *(cell(result) for cell in columns.values())] for result in results]
    return _without_empty_columns(Table(title, reading, ["Method", *columns], rows))


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i].text != NOTHING for row in table.rows)]
    return table._replace(
        header=[table.header[i] for i in kept], rows=[[row[i] for i in kept] for row in table.rows]
    )


def _at(result: Result, kind: str, rate: float, value: Estimate | float) -> Cell:
    return _cell(value) if result.supports(kind, rate) else Cell(TOO_FEW)


def _cell(rate: Estimate | float | None, digits: int = 2, *, signed: bool = False) -> Cell:
    value = rate.value if isinstance(rate, Estimate) else rate
    if value is None or math.isnan(value):
        return Cell(NOTHING)
    form = f"{'+' if signed else ''}z.{digits}f"
    if not isinstance(rate, Estimate):
        return Cell(f"{100 * value:{form}}")
    return Cell(f"{100 * value:{form}}", f"{100 * rate.low:{form}} to {100 * rate.high:{form}}")
