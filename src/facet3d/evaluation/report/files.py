"""The table and the settings, as files for a spreadsheet, a paper and a second run."""

import math
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import facet3d
from facet3d.evaluation.report.formatting import Table
from facet3d.evaluation.result import RANKS, Result, rate_key
from facet3d.registration import REGISTRATION_VERSION
from facet3d.representations import REPRESENTATION_VERSION
from facet3d.text import printable, write_csv

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}


def write_table(path: Path, results: Sequence[Result]) -> None:
    """A row for each method, with rates as fractions. A rate that the data are too few for is left empty."""
    rows = [_row(result) for result in results]
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([row.get(name) for name in header] for row in rows)
    write_csv(
        path, header, ([None if isinstance(c, float) and math.isnan(c) else c for c in row] for row in cells)
    )


def _row(result: Result) -> dict[str, object]:
    row: dict[str, object] = {
        name: getattr(result, name)
        for name in ("method", "protocol", "features", "people", "probes", "refused")
    }
    fnmr = {fmr: estimate for fmr, estimate in result.fnmr.items() if result.supports("fmr", fmr)}
    estimates = {
        **result.estimates,
        **{f"fnmr_at_fmr_{rate_key(fmr)}": estimate for fmr, estimate in fnmr.items()},
        **{
            f"fnir_at_fpir_{rate_key(rate)}": one
            for rate, one in result.fnir.items()
            if result.supports("fpir", rate)
        },
        **{
            f"model_{name}": one for name, one in (result.decisions.rates if result.decisions else {}).items()
        },
    }
    for name, estimate in estimates.items():
        row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    row |= {f"frr_at_fmr_{rate_key(fmr)}": result.frr_at_fmr[fmr] for fmr in fnmr}
    row |= {f"rank{rank}": float(result.cmc(rank)[-1]) for rank in RANKS[1:]}
    return row | {"paper_rank1_on_3d_rma": result.paper_rank1}


def latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    body = [
        line(
            [
                _escaped(cell.text) + (rf" {{\scriptsize ({cell.interval})}}" if cell.interval else "")
                for cell in row
            ]
        )
        for row in table.rows
    ]
    return "\n".join(
        [
            rf"% Needs \usepackage{{booktabs}}. {table.reading}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", line([_escaped(name) for name in table.header]), r"\midrule"),
            *body,
            *(r"\bottomrule", r"\end{tabular}", ""),
        ]
    )


def _escaped(text: str) -> str:
    return re.sub(".", lambda found: _LATEX.get(found[0], found[0]), printable(text))


def versions() -> dict[str, str]:
    return {
        "facet3d": facet3d.__version__,
        "registration": str(REGISTRATION_VERSION),
        "representations": str(REPRESENTATION_VERSION),
        "python": platform.python_version(),
        **{package: version(package) for package in ("numpy", "numba", "matplotlib")},
        "system": f"{platform.system()} {platform.machine()}",
    }
