"""Time every area, or those named, and rewrite their sections of docs/performance.md.

An area is a module beside this one with `rows(bench)`. Its docstring becomes its section's text.
"""

import argparse
import importlib
import inspect
import multiprocessing
import platform
import re
import secrets
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Bench, Row

from facet3d.parallel import core_count

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
INTRODUCTION = """\
# Performance

`python benchmarks/run.py [AREA...] [--baseline DIR]` writes this page. It needs the `benchmark` extra, on
Linux or macOS. `DIR` holds the Open3D baseline (`baseline.py`) and its simulator, which are not part of
this repository; without it their rows are skipped. The same command prints, and does not keep, the timings of
formats, methods, evaluation, commands, the service and clusters.

All faces are simulated. Times vary between machines, so go by the speed-up: the peer's time over ours,
in one run on the same cores.

"""
ON_THE_PAGE = ("gallery", "registration", "live")  # what users decide by; the other areas are only printed
COLUMNS = [
    "Feature",
    "Interface",
    "Size",
    "Time",
    "Peer",
    "Peer's time",
    "Speed-up",
    "Accuracy",
    "Peak memory",
]


def areas() -> list[str]:
    return sorted(
        path.stem for path in HERE.glob("*.py") if re.search(r"^def rows\(", path.read_text(), re.M)
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, size = next((u for u in [("s", 1), ("ms", 1e-3)] if seconds >= u[1]), ("µs", 1e-6))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def cells(row: Row) -> list[str]:
    ratio = (row.peer_seconds or 0) / row.seconds
    speed_up = f"{ratio:.{1 if ratio >= 1 else 2}f}x" if ratio else ""
    memory = f"{row.peak_bytes / 1e6:,.0f} MB" if row.peak_bytes else ""
    ours = [row.feature, row.interface, row.size, duration(row.seconds)]
    return [*ours, row.peer, duration(row.peer_seconds), speed_up, row.accuracy, memory]


def table_line(texts: list[str]) -> str:
    return "| " + " | ".join(text.replace("|", r"\|") for text in texts) + " |"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.machine()
    return f"{core_count()} cores of {processor}, {platform.system()}, Python {platform.python_version()}"


def measure(area: str, bench: Bench) -> str:
    """The area's section of the page, below its heading."""
    module = importlib.import_module(area)
    lines = [table_line(COLUMNS), table_line(["---"] * len(COLUMNS))]
    print(f"\n## {area}", *lines, sep="\n", flush=True)
    for row in module.rows(bench):
        lines.append(table_line(cells(row)))
        print(lines[-1], flush=True)
    table = "\n".join(lines)
    return f"\n{inspect.getdoc(module)}\n\n{table}\n\nSeed {bench.seed}; {machine()}.\n"


def write_section(area: str, section: str) -> None:
    _, *parts = re.split(r"\n*^## (.+)\n", PAGE.read_text("utf-8") if PAGE.exists() else "", flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True)) | {area.capitalize(): section}
    titles = [title for title in map(str.capitalize, ON_THE_PAGE) if title in sections]
    body = "\n".join(f"## {title}\n{sections[title].rstrip()}\n" for title in titles)
    PAGE.write_text(INTRODUCTION + body, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(areas())}; default: all")
    parser.add_argument("--baseline", type=Path, help="the folder with baseline.py and simulate.py")
    parser.add_argument(
        "--sets", type=Path, help="keep the baseline's datasets here, and use those already there"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--quick", action="store_true", help="small inputs; print only")
    given = parser.parse_args()
    if unknown := set(given.areas) - set(areas()):
        parser.error(f"no such area: {', '.join(unknown)}. Choose from {', '.join(areas())}.")

    with tempfile.TemporaryDirectory(prefix="facet3d-benchmark-") as folder:
        bench = Bench(given.seed, Path(folder), given.quick, given.baseline, given.sets)
        for area in given.areas or areas():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                section = process.submit(measure, area, bench).result()
            if not given.quick and area in ON_THE_PAGE:
                write_section(area, section)


if __name__ == "__main__":
    main()
