"""The tables and the settings, as files for a spreadsheet and a second run."""

import math
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import facet3d
from facet3d.evaluation.result import RANKS, Result, rate_key
from facet3d.registration import REGISTRATION_VERSION
from facet3d.representations import REPRESENTATION_VERSION
from facet3d.text import write_csv


def write_table(path: Path, results: Sequence[Result]) -> None:
    """A row for each method, with rates as fractions. A rate that the data are too few for is left empty."""
    rows = [_row(result) for result in results]
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, header, ([_known(row.get(name)) for name in header] for row in rows))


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


def write_robustness(path: Path, results: Sequence[Result]) -> None:
    """A row for each method, degradation and level."""
    ends = [f"{name}{end}" for name in ("rank1", "eer") for end in ("", "_low", "_high")]
    rows = (
        [
            *(result.method, result.protocol, kind, level),
            *(_known(number) for one in point.rates.values() for number in (one.value, one.low, one.high)),
            _known(point.low_quality),
        ]
        for result in results
        for kind, curve in result.robustness.items()
        for level, point in curve.items()
    )
    write_csv(path, ["method", "protocol", "degradation", "level", *ends, "low_quality"], rows)


def _known(cell: object) -> object:
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def versions() -> dict[str, str]:
    return {
        "facet3d": facet3d.__version__,
        "registration": str(REGISTRATION_VERSION),
        "representations": str(REPRESENTATION_VERSION),
        "python": platform.python_version(),
        **{package: version(package) for package in ("numpy", "numba", "matplotlib")},
        "system": f"{platform.system()} {platform.machine()}",
    }
