"""How the files beside this one were made, from simulated people. Never make them again: they stand
for what users of the first release hold. A new format gets a new folder.
"""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from facet3d.batch import register_all
from facet3d.facemodel import simulate_scan
from facet3d.gallery import Gallery
from facet3d.matching import train_model
from facet3d.registration import Face, register
from facet3d.scans import Upload
from facet3d.scans.writing import ply_bytes

HERE = Path(__file__).parent


def scan(person, session):
    points = simulate_scan(person, session, sensor="stripes", seed=5, expression="neutral").scan.points
    return Upload(f"{person}-{session}.ply", ply_bytes(points.astype(np.float32)))


people = np.repeat(np.arange(10, 310), 3).tolist()
results = register_all(scan(person, i % 3) for i, person in enumerate(people))
kept = [(face, person) for face, person in zip(results, people, strict=True) if isinstance(face, Face)]
train_model(*zip(*kept, strict=True), "depth-dct:k=8").save(HERE / "model.safetensors")

(HERE / "gallery.db").unlink(missing_ok=True)
with Gallery(HERE / "gallery.db", HERE / "model.safetensors") as gallery:
    gallery.enroll("first", scan(0, 0), scan(0, 1), notes="Agreed to a test")
    gallery.enroll("removed", scan(4, 0))
    gallery.enroll("второй", scan(1, 0), expires=datetime(2999, 1, 1, tzinfo=UTC))
    gallery.enroll("third", scan(2, 0))
    gallery.remove("removed")
    gallery.rename("third", "=third")
    gallery.keys.add("door", per_minute=30)

records = [register(scan(*which)).points for which in [(0, 0), (0, 1), (1, 0), (2, 0)]]
summaries = [[len(points), *points.mean(axis=0), *points[-1]] for points in records]
np.savetxt(HERE / "records.txt", summaries, "%.4f", header="of each scan: points, their mean, the last one")
for person in range(3):
    (HERE / f"probe-{person}.ply").write_bytes(scan(person, 2).content)
