"""`facet3d serve` on loopback, beside the same library calls on the same scans, so a speed-up of 0.8x means
that the service keeps 80% of the library's speed. The clients run on the same cores as the service.

A route's time is the median for one client on a connection that stays open. Under load, 32 clients send
requests back to back, every twentieth an enrolment, and the time is the run's length over the answers. The
library does the same work on one thread a core, on the gallery as it was before and after. Each load ends
with SIGKILL; the gallery is then searched for every enrolment that was acknowledged.
"""

import itertools
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median

import uvloop
from harness import Bench, Row
from http_load import Client, Load, Request, request, serving, upload

from facet3d import Gallery, ScanError, compare, load_dataset
from facet3d.parallel import ordered_map
from facet3d.scans import Upload

CLIENTS = 32
ENROL_EVERY = 20
LOAD_SECONDS = {"laser": 60, "depthcam": 6, "stripes": 6}
REPEATS = 15


def rows(bench: Bench) -> Iterator[Row]:
    for sensor, seconds in LOAD_SECONDS.items():
        gallery, scans = prepare(bench, sensor)
        size = f"{sensor}, {fmean(len(scan.content) for scan in scans) / 1e3:,.0f} kB"
        yield from route_rows(gallery, scans, size, every_route=sensor == "laser")
        yield load_row(gallery, scans, size, 3 if bench.quick else seconds)


def prepare(bench: Bench, sensor: str) -> tuple[Path, list[Upload]]:
    """A gallery of each person's first scan, and those of their second scans that register."""
    people = load_dataset(bench.dataset(sensor, people=REPEATS + 5, sessions=2)).by_person()
    scans = []
    with Gallery(bench.folder / f"service-{sensor}.db") as gallery:
        for name, (first, second) in people.items():
            with suppress(ScanError):
                gallery.enroll(name, first.path)
                gallery.identify(second.path)
                scans.append(Upload.from_path(second.path))
    return gallery.path, scans


def copy_of(gallery: Path, label: str) -> Path:
    return shutil.copy(gallery, gallery.with_stem(f"{gallery.stem}-{label}"))


def route_rows(path: Path, scans: list[Upload], size: str, every_route: bool) -> Iterator[Row]:
    with Gallery(path) as gallery:
        who, device = gallery.people(), gallery.keys.add("door", per_minute=1000)
    with Gallery(copy_of(path, "library")) as gallery, serving(copy_of(path, "routes")) as served:
        routes: dict[str, tuple[Callable[[int], Request], Callable[[int], object]]] = {
            "Identify": (lambda n: upload("/v1/identify", scans[n]), lambda n: gallery.identify(scans[n])),
            "Identify, device's key": (
                lambda n: upload("/v1/identify", scans[n], key=device),
                lambda n: gallery.identify(scans[n]),
            ),
            "Verify": (
                lambda n: upload("/v1/verify", scans[n], name=who[n].name),
                lambda n: gallery.verify(who[n].name, scans[n]),
            ),
            "Verify, device's key (delayed on purpose)": (
                lambda n: upload("/v1/verify", scans[n], name=who[n].name, key=device),
                lambda n: gallery.verify(who[n].name, scans[n]),
            ),
            "Compare": (
                lambda n: upload("/v1/compare", scans[n], scans[n - 1]),
                lambda n: compare(scans[n], scans[n - 1]),
            ),
            "Enrol": (
                lambda n: upload("/v1/people", scans[n], name=f"new {n}", force="true"),
                lambda n: gallery.enroll(f"new {n}", scans[n], force=True),
            ),
            "Add a scan": (
                lambda n: upload(f"/v1/people/{who[n].id}/scans", scans[n], force="true"),
                lambda n: gallery.enroll(who[n], scans[n], force=True),
            ),
            "List people": (
                lambda n: request("GET", "/v1/people"),
                lambda n: [person.to_json() for person in gallery.people()],
            ),
            "Rename": (
                lambda n: request(
                    "PATCH", f"/v1/people/{who[n].id}", [json.dumps({"name": f"{n}"}).encode()]
                ),
                lambda n: gallery.rename(who[n], f"{n}"),
            ),
            "Remove": (
                lambda n: request("DELETE", f"/v1/people/{who[n].id}"),
                lambda n: gallery.remove(who[n]),
            ),
        }
        for feature, (message, call) in itertools.islice(routes.items(), None if every_route else 1):
            ours, library = uvloop.run(time_in_turns(served.port, message, call, min(REPEATS, len(scans))))
            sent = size if message(0)[0].startswith(b"POST") else f"{len(gallery)} people"
            yield Row(feature, "HTTP", sent, ours, "the library", library)


async def time_in_turns(
    port: int, message: Callable[[int], Request], call: Callable[[int], object], count: int
) -> tuple[float, float]:
    ours, library = [], []
    async with Client(port) as client:
        for number in range(count):
            begun = time.perf_counter()
            status, reply = await client.ask(message(number))
            ours.append(time.perf_counter() - begun)
            if status >= 300:
                raise RuntimeError(reply)
            begun = time.perf_counter()
            call(number)
            library.append(time.perf_counter() - begun)
    return median(ours), median(library)


def library_seconds(path: Path, scans: list[Upload], seconds: float) -> float:
    """The time for each request of the load, without HTTP."""
    with Gallery(copy_of(path, "library")) as gallery:

        def work(number: int) -> object:
            scan = scans[number % len(scans)]
            if number % ENROL_EVERY:
                return gallery.identify(scan)
            return gallery.enroll(f"guest {number}", scan, force=True)

        begun = time.perf_counter()
        numbers = itertools.takewhile(lambda _: time.perf_counter() < begun + seconds, itertools.count())
        done = sum(1 for _ in ordered_map(work, numbers))
        return (time.perf_counter() - begun) / done


def load_row(path: Path, scans: list[Upload], size: str, seconds: float) -> Row:
    searches = [upload("/v1/identify", scan) for scan in scans]

    def message(number: int) -> Request:
        if number % ENROL_EVERY:
            return searches[number % len(scans)]
        return upload("/v1/people", scans[number % len(scans)], name=f"visitor {number}", force="true")

    library, load, loaded = [library_seconds(path, scans, min(seconds / 2, 8))], Load(), copy_of(path, "load")
    with serving(loaded) as served:
        uvloop.run(load.run(served, message, CLIENTS, seconds))
    with Gallery(loaded) as gallery:
        kept = len({person.id for person in gallery.people()}.intersection(load.enrolled))
    library.append(library_seconds(loaded, scans, min(seconds / 2, 8)))

    answered, quarter = load.statuses[200] + load.statuses[201], len(load.memory) // 4
    errors = load.statuses.total() - answered - load.statuses[503]
    early, late = fmean(load.memory[quarter : 2 * quarter]), fmean(load.memory[-quarter:])
    findings = [
        f"{answered / seconds:.0f} a second, {fmean(library) * answered / seconds:.0%} of the library's rate",
        f"{errors} errors and {load.statuses[503]} 503s",
        f"/health within {1e3 * max(load.health_seconds):.0f} ms",
        f"{early / 1e6:.0f} MB in the second quarter and {late / 1e6:.0f} MB in the last",
        f"{kept} of {len(load.enrolled)} enrolments kept",
    ]
    feature = f"{CLIENTS} clients for {seconds} s"
    return Row(
        feature,
        "HTTP",
        size,
        seconds / answered,
        "the library",
        fmean(library),
        "; ".join(findings),
        max(load.memory),
    )
