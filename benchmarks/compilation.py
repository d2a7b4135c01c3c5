"""The first run after an install: the whole demo, from an empty kernel cache."""

import os
from collections.abc import Iterator

from harness import FACET3D, Bench, Row, run_command


def rows(bench: Bench) -> Iterator[Row]:
    os.environ["FACET3D_KERNEL_CACHE"] = str(bench.folder / "kernels")
    done = run_command(*FACET3D, "demo", "--out", bench.folder / "first-demo")
    yield Row("`demo`, first run", "CLI", "", done.seconds, peak_bytes=done.peak_bytes)
