"""The demo's folder: a simulated dataset, scans to try, and a gallery."""

import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from facet3d.errors import UsageError
from facet3d.facemodel import SENSORS, SimulatedScan, simulate, simulate_scan
from facet3d.gallery import Gallery
from facet3d.parallel import Progress
from facet3d.scans import load_dataset
from facet3d.scans.writing import write_ply

PEOPLE, SESSIONS, SEED = 40, 6, 0

# Who walks up to the simulated camera, by their number in the simulator. Those with a name are enrolled.
VISITORS = {2000: "grace", 2001: None, 2002: "alan", 2003: None}

_MARK = ".facet3d-demo"
_BELOW_CHIN_MM = 100


def posed_people(sessions: int) -> Iterator[list[SimulatedScan]]:
    """Scans of people outside the dataset who pose as asked: facing the scanner, neutral, without glasses."""
    for person in itertools.count(1000):
        scans = [_posed(person, session) for session in range(sessions)]
        if not any(scan.glasses for scan in scans):
            yield scans


def _posed(person: int, session: int) -> SimulatedScan:
    sensor = replace(SENSORS["laser"], turn=3)
    return simulate_scan(person, session, sensor=sensor, seed=SEED, expression="neutral")


class DemoFolder:
    """A later run uses what an earlier one made, and removes nothing that the user has added."""

    def __init__(self, root: Path):
        self.dataset, self.samples, self.report = root / "dataset", root / "samples", root / "report"
        self.gallery = root / "people.db"
        if not (root / _MARK).exists():
            for path in filter(Path.exists, (self.dataset, self.samples, self.report, self.gallery)):
                raise UsageError(f"{path} is in the way. Give the demo another folder with --out.")
            root.mkdir(parents=True, exist_ok=True)
            (root / _MARK).touch()

    def write_dataset(self, progress: Progress) -> None:
        if self.dataset.exists():
            return
        # An interrupted run must not leave half a dataset that looks whole.
        with tempfile.TemporaryDirectory(dir=self.dataset.parent) as drafts:
            draft = Path(drafts, "dataset")
            simulate(draft, people=PEOPLE, sessions=SESSIONS, seed=SEED, progress=progress)
            draft.rename(self.dataset)

    def write_samples(self) -> None:
        (ada, again), (stranger, _) = itertools.islice(posed_people(sessions=2), 2)
        shoulders = ada.scan.points[ada.scan.points[:, 1] > ada.nose_tip[1] + _BELOW_CHIN_MM]
        self.samples.mkdir(exist_ok=True)
        for name, simulated in {"ada": ada, "ada-again": again, "stranger": stranger}.items():
            write_ply(self.samples / f"{name}.ply", simulated.scan.points)
        write_ply(self.samples / "no-face.ply", shoulders)

    def enroll_dataset(self, progress: Progress) -> None:
        """Enrol each person's first scan."""
        firsts = [(name, entries[0].path) for name, entries in load_dataset(self.dataset).by_person().items()]
        with Gallery(self.gallery, interface="cli") as gallery:
            list(gallery.enroll_many(firsts, progress=progress))

    def enroll_visitors(self) -> int:
        """Returns the number of a person whom an earlier run is unlikely to have enrolled."""
        named = [(name, _posed(person, 0).scan) for person, name in VISITORS.items() if name]
        with Gallery(self.gallery, interface="cli") as gallery:
            gallery.enroll_many(named)
            return max(VISITORS) + len(gallery.changes())
