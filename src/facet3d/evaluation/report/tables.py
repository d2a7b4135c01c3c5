"""The results as tables of text, which the terminal, the report and LaTeX all show."""

from collections.abc import Callable, Iterator, Sequence

from facet3d.evaluation.report.formatting import (
    NOTHING,
    TOO_FEW,
    Cell,
    Table,
    percent,
    rate_cell,
    without_empty_columns,
)
from facet3d.evaluation.result import HEADLINE_FMR, Estimate, Result, Results
from facet3d.evaluation.scoring.degradations import DEGRADATIONS

_PAPER = (
    "Paper, 3D-RMA: the rank-1 that the paper reports on the real scans of the 3D-RMA database. It was not "
    "measured on these scans, and does not compare with the other columns."
)


def main_table(evaluation: Results) -> Table:
    """Methods by protocols, or for one protocol the methods' rates."""
    if len(evaluation.protocols) > 1:
        return _by_protocol(evaluation)
    at, results = f"at FMR {percent(HEADLINE_FMR)}", evaluation.results
    reading = "In brackets: 95% intervals over people. Refused probes count as errors in rank-1 and FRR only."
    table = _by_method(
        "Results",
        f"{reading} {_PAPER}" if any(result.paper_rank1 for result in results) else reading,
        results,
        {
            "Features": lambda r: Cell(NOTHING if r.features is None else str(r.features)),
            "Rank-1": lambda r: rate_cell(r.estimates["rank1"]),
            "Paper, 3D-RMA": lambda r: rate_cell(r.paper_rank1),
            "EER": lambda r: rate_cell(r.estimates["eer"]),
            f"FNMR {at}": lambda r: _at(r, "fmr", HEADLINE_FMR, r.fnmr[HEADLINE_FMR]),
            f"FRR {at}": lambda r: _at(r, "fmr", HEADLINE_FMR, r.frr_at_fmr[HEADLINE_FMR]),
        },
    )
    for result, row in zip(results, table.rows, strict=True):
        if _is_best(result, evaluation):
            row[:] = [
                cell._replace(best=name not in ("Features", "Paper, 3D-RMA"))
                for name, cell in zip(table.header, row, strict=True)
            ]
    return table


def tables(evaluation: Results) -> list[Table]:
    """For one protocol: the main table, and those that the protocol and the options call for."""
    results = evaluation.results
    found = [main_table(evaluation), _open_set(results), _decisions(results), *_breakdowns(results)]
    found += [_differences(evaluation)] if len(results) == 2 else []
    found += [_held_out(results)] if len(results) <= 2 and not results[0].decisions else []
    return [table for table in [*found, *_robustness(results)] if table.rows]


def further_tables(evaluation: Results) -> list[Table]:
    shown = tables(evaluation)
    found = _differences(evaluation), _held_out(evaluation.results), _more_rates(evaluation.results)
    return [table for table in found if table.rows and table not in shown]


def _is_best(result: Result, among: Results) -> bool:
    return len(among) > 1 and result in among.best()


def _by_protocol(evaluation: Results) -> Table:
    cells: dict[tuple[str, str], dict[str, Cell]] = {}
    for part in evaluation.by_protocol():
        for result in part:
            for label, rate in {"Rank-1": result.rank1, "EER": result.eer}.items():
                cell = rate_cell(rate)._replace(best=_is_best(result, part))
                cells.setdefault((result.method, label), {})[result.protocol] = cell
    protocols = list(dict.fromkeys(result.protocol for result in evaluation))
    rows = [
        [
            Cell(method if label == "Rank-1" else ""),
            Cell(label),
            *(own.get(one, Cell(NOTHING)) for one in protocols),
        ]
        for (method, label), own in cells.items()
    ]
    reading = "Refused probes are misses in rank-1, and are left out of the EER. A dash: not measured."
    return Table("Methods by protocols", reading, ["Method", "Rate", *protocols], rows)


def _robustness(results: Sequence[Result]) -> Iterator[Table]:
    studied = [result for result in results if result.robustness]
    for kind, first in studied[0].robustness.items() if studied else ():
        known = DEGRADATIONS[kind]
        rows = [
            [
                Cell(result.method),
                *(rate_cell(one.rates["rank1"].value, 1) for one in result.robustness[kind].values()),
            ]
            for result in studied
        ]
        rows.append([Cell("(low quality)"), *(rate_cell(one.low_quality, 1) for one in first.values())])
        yield Table(
            f"Rank-1 by {known.label.lower()}",
            "Only probes are degraded, and all are scored. The last row: those that would be refused.",
            ["Method", *(f"{level:g}{known.unit}" for level in first)],
            rows,
        )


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
        return lambda r: rate_cell(r.decisions.rates.get(name) if r.decisions else None, digits)

    decided = [result for result in results if result.decisions]
    asked = next((result.decisions for result in decided), None)
    promise = (
        f" for FMR {percent(asked.promised_fmr)} and FPIR {percent(asked.promised_fpir)}" if asked else ""
    )
    columns = {"FMR": rate("fmr", 4), "FNMR": rate("fnmr"), "FPIR": rate("fpir")}
    return _by_method(
        f"At the model's own thresholds{promise}",
        "Named: probes of enrolled people that get their name. Misnamed: those that get another's.",
        decided,
        columns | {"Named": rate("named"), "Misnamed": rate("misnamed")},
    )


def _breakdowns(results: Sequence[Result]) -> Iterator[Table]:
    for column in results[0].by:
        rows = [
            [
                *map(Cell, (result.method, value, f"{group.probes:,}", f"{group.refused:,}")),
                rate_cell(group.rates["rank1"]),
                _at(result, "fmr", HEADLINE_FMR, group.rates["fnmr"]),
                rate_cell(group.rates.get("named")),
                rate_cell(group.rates.get("fpir")),
            ]
            for result in results
            for value, group in result.by[column].items()
        ]
        header = ["Method", column.capitalize(), "Probes", "Refused", "Rank-1", "FNMR", "Named", "FPIR"]
        reading = (
            f"FNMR is at the one threshold that gives an FMR of {percent(HEADLINE_FMR)} over all probes."
        )
        yield without_empty_columns(Table(f"By the probe's {column}", reading, header, rows))


def _differences(evaluation: Results) -> Table:
    def difference(name: str) -> Callable[[Result], Cell]:
        return lambda r: rate_cell(evaluation.difference(r.method)[name], signed=True)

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
            "Rank-5": lambda r: rate_cell(r.cmc(5)[-1]),
            "Rank-10": lambda r: rate_cell(r.cmc(10)[-1]),
            **{
                f"FNMR at FMR {percent(rate)}": fnmr(rate) for rate in results[0].fnmr if rate != HEADLINE_FMR
            },
            "FTA": lambda r: rate_cell(r.estimates["fta"]),
            "FTE": lambda r: rate_cell(r.estimates["fte"]),
        },
    )


def _held_out(results: Sequence[Result]) -> Table:
    rows = [
        [Cell(result.method), Cell(percent(target)), rate_cell(rates.fmr, 3), rate_cell(rates.fnmr)]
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
    return without_empty_columns(Table(title, reading, ["Method", *columns], rows))


def _at(result: Result, kind: str, rate: float, value: Estimate | float) -> Cell:
    return rate_cell(value) if result.supports(kind, rate) else Cell(TOO_FEW)
