"""Write simulated scans as a dataset folder, in the files that each kind of sensor gives."""

import csv
import os
from pathlib import Path

import numpy as np

from facet3d.errors import UsageError
from facet3d.facemodel.sensors import Sensor
from facet3d.facemodel.simulator import CAMERA_FROM_UPRIGHT, SimulatedScan, sensor_named, simulate_scan
from facet3d.parallel import Progress, ordered_map, with_progress
from facet3d.scans import writing

TRUTH_FILE = "truth.csv"

_MOST_POINTS_AS_TEXT = 20_000


def simulate(
    folder: str | os.PathLike[str],
    *,
    people: int = 20,
    sessions: int = 6,
    sensor: str | Sensor = "stripes",
    seed: int = 0,
    progress: Progress | None = None,
) -> Path:
    """Write `folder/p0000/1.xyz` and so on, and a manifest with the truth. Returns the manifest's path.

    `progress` is called with the scans done and the scans in all.
    """
    folder, device = Path(folder), sensor_named(sensor)
    if min(people, sessions) < 1 or seed < 0:
        raise UsageError("Simulate at least one person and one session, with a seed of 0 or more.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder. Name a new one, so that nothing is overwritten.")

    def write(number: int) -> dict[str, object]:
        person, session = divmod(number, sessions)
        simulated = simulate_scan(person, session, sensor=device, seed=seed)
        return _write_scan(folder, f"p{person:04}", session + 1, simulated, device)

    scans = people * sessions
    truth = list(with_progress(ordered_map(write, range(scans)), scans, progress))
    if device.wall:
        writing.write_camera(folder / "intrinsics.json", device.camera)
    with (folder / TRUTH_FILE).open("w", newline="") as file:
        table = csv.DictWriter(file, truth[0])
        table.writeheader()
        table.writerows(truth)
    return folder / TRUTH_FILE


def _write_scan(
    folder: Path, person: str, session: int, simulated: SimulatedScan, sensor: Sensor
) -> dict[str, object]:
    """A camera saves its whole frame. A scanner saves points, with y up and z towards itself."""
    (folder / person).mkdir(parents=True, exist_ok=True)
    if sensor.wall:
        path, file_from_camera = f"{person}/{session}.png", np.eye(3)
        writing.write_depth_png(folder / path, simulated.depth)
    else:
        as_text = simulated.depth.size <= _MOST_POINTS_AS_TEXT
        path, file_from_camera = f"{person}/{session}.{'xyz' if as_text else 'ply'}", CAMERA_FROM_UPRIGHT.T
        points = (simulated.scan.points @ file_from_camera).astype(np.float32)
        (writing.write_xyz if as_text else writing.write_ply)(folder / path, points)
    numbers = {
        **dict(zip(("yaw", "pitch", "roll"), simulated.angles, strict=True)),
        **dict(zip(("nose_x", "nose_y", "nose_z"), file_from_camera @ simulated.nose_tip, strict=True)),
        **{f"r{i}{j}": value for (i, j), value in np.ndenumerate(file_from_camera @ simulated.rotation.T)},
    }
    labels = {"path": path, "person": person, "session": session, "expression": simulated.expression}
    return {
        **labels,
        "glasses": int(simulated.glasses),
        **{key: round(value, 4) for key, value in numbers.items()},
    }
