"""A real `dask scheduler` and two one-thread `dask worker` processes on loopback, sharing the client's cores.

A set of simulated files is registered over and over, and whole faces come back. "CPU" rows give each
party's processor time for one scan. Memory is resident size after a fifth of the scans and at the end.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from harness import Bench, Row

from facet3d import ScanError, load_dataset, register_all
from facet3d.batch import connect

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback_cluster import LoopbackCluster

COUNTS = {"stripes": 20_000, "laser": 2_000}


def fingerprint(result: object) -> object:
    return result.code if isinstance(result, ScanError) else hash(result.to_bytes())


def usage(parties: dict[str, list[psutil.Process]]) -> dict[str, tuple[float, int]]:
    """Each party's processor time, and the memory of its largest process."""
    return {
        party: (sum(sum(p.cpu_times()[:2]) for p in members), max(p.memory_info().rss for p in members))
        for party, members in parties.items()
    }


def rows(bench: Bench) -> Iterator[Row]:
    with LoopbackCluster(bench.folder) as cluster:
        cluster.start(workers=2)
        for sensor, count in COUNTS.items():
            paths = [entry.path for entry in load_dataset(bench.dataset(sensor, people=20, sessions=5))]
            yield from stream(cluster, paths, sensor, count // 20 if bench.quick else count)


def stream(cluster: LoopbackCluster, paths: list[Path], sensor: str, count: int) -> Iterator[Row]:
    expected = [fingerprint(result) for result in register_all(paths)]
    start = time.perf_counter()
    sum(1 for _ in register_all(paths * 5))
    local = (time.perf_counter() - start) / (5 * len(paths))

    with connect(cluster.address) as executor:
        sum(1 for _ in register_all(paths * 3, executor=executor))
        parties = {
            "client": [psutil.Process()],
            "scheduler": [cluster.scheduler],
            "workers": [child for worker in cluster.workers for child in worker.children()],
        }
        before, start, differing, returned = usage(parties), time.perf_counter(), 0, 0
        results = register_all(itertools.islice(itertools.cycle(paths), count), executor=executor)
        for number, result in enumerate(results):
            differing += fingerprint(result) != expected[number % len(paths)]
            returned += 0 if isinstance(result, ScanError) else result.points.nbytes + result.depth.nbytes
            if number == count // 5:
                early = usage(parties)
        seconds, after = time.perf_counter() - start, usage(parties)

    sent = sum(path.stat().st_size for path in paths) / len(paths)
    size = f"{count:,} {sensor} scans, {sent / 1e3:,.0f} kB out and {returned / count / 1e3:,.0f} kB back"
    same = f"{differing} differ from local results"
    yield Row("Register, per scan", "Python", size, seconds / count, "local threads", local, same)
    for party, (cpu, memory) in after.items():
        growth = f"memory {early[party][1] / 1e6:.0f} MB, then {memory / 1e6:.0f} MB"
        yield Row(f"CPU of the {party}", "Python", sensor, (cpu - before[party][0]) / count, accuracy=growth)
