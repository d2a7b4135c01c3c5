"""What each benchmark module uses: rows, inputs from fresh seeds, and stopwatches."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

FACET3D = (sys.executable, "-m", "facet3d")

_DEVELOPMENT_SETS = {
    "stripes": "stripes --scans 617",
    "laser": "laser --subjects 150 --sessions 4",
    "depthcam": "depthcam --subjects 100 --sessions 4",
    "anyframe": "laser --subjects 50 --sessions 4 --any-frame --pose 3",
}
_QUICK_SET = "--subjects 8 --sessions 5"
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

# A child's peak memory starts at its parent's size, so a small process stands between them.
_STOPWATCH = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([done.returncode, seconds, peak, done.stdout]))
"""


@dataclass
class Row:
    """One timing. `interface` is "Python", "CLI" or "HTTP"; the peer did the same job in the same run."""

    feature: str
    interface: str
    size: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    accuracy: str = ""
    peak_bytes: int | None = None


@dataclass
class Bench:
    """The settings of one run, and inputs that are made once for all its areas."""

    seed: int
    folder: Path
    quick: bool = False
    baseline: Path | None = None
    sets: Path | None = None

    def dataset(self, sensor: str, *, people: int, sessions: int) -> Path:
        """A dataset from the project's own simulator."""
        folder = self.folder / f"{sensor}-{people}x{sessions}"
        if not folder.exists():
            size = ["--people", people, "--sessions", sessions]
            run_command(*FACET3D, "simulate", folder, "--sensor", sensor, *size, "--seed", self.seed)
        return folder

    def development_set(self, name: str) -> Path:
        """A dataset from the baseline's simulator. Ask only when `baseline` is set."""
        folder = (self.sets or self.folder) / name
        if not folder.exists():
            sensor, *size = _DEVELOPMENT_SETS[name].split()
            if self.quick:
                size = [*size[4:], *_QUICK_SET.split()]
            run_command(
                sys.executable, self.baseline / "simulate.py", sensor, folder, *size, "--seed", self.seed
            )
        return folder


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    stdout: str


def run_command(*arguments: object) -> Finished:
    """Run a program to its end. Finding no match (1) and refusing a scan (3) are not failures of facet3d."""
    command = [str(argument) for argument in arguments]
    watch = subprocess.run(
        [sys.executable, "-c", _STOPWATCH, *command], capture_output=True, text=True, check=True
    )
    status, seconds, peak, stdout = json.loads(watch.stdout)
    if status not in ((0, 1, 3) if arguments[: len(FACET3D)] == FACET3D else (0,)):
        raise RuntimeError(f"{command} ended with status {status}:\n{watch.stderr}")
    return Finished(seconds, peak * _RSS_UNIT, stdout)


def best_time(function: Callable[[], object], repeat: int = 5, *, warm_up: bool = True) -> float:
    """The shortest of `repeat` calls in seconds, after one that warms the caches."""
    if warm_up:
        function()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory() -> int:
    """The most memory, in bytes, that this process has held. Each area runs in a process of its own."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT
