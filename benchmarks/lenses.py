"""How many people are named through a wide lens, on its axis and off it.

    python benchmarks/lenses.py [DATASET]

Frames from a pinhole camera that points at each person are redrawn as an Azure Kinect that is turned aside
would see them, with rays from OpenCV. Each person's first is enrolled on the axis. The others are searched
for at the default thresholds, on the axis and to either side. Without a dataset of depth frames in mm, 150
people are simulated.
"""

import functools
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

import facet3d
from facet3d.facemodel import simulate_scan
from facet3d.scans import Camera, Lens, Scan, Upload, read_camera

WIDE = Camera(
    640, 576, 504, 504, 319.5, 287.5, 1000, Lens("brown_conrady", (4.7, 3.2, 0, 0, 0.17, 5.03, 4.76, 0.88))
)
CASES = {
    "on the axis": ([0], WIDE),
    # Frames at one angle are redrawn from the same pixels, which favours the first case.
    "1 degree off": ([-1, 1], WIDE),
    "25 degrees off": ([-25, 25], WIDE),
    "25 degrees off, with the lens left out": ([25], replace(WIDE, lens=None)),
}


@functools.cache
def rays(degrees: float) -> np.ndarray:
    """Of each of the wide camera's pixels, in the axes of the camera that points at the person."""
    pixels = np.mgrid[: WIDE.height, : WIDE.width][::-1].reshape(2, -1).T.astype(float)
    matrix = np.array([[WIDE.fx, 0, WIDE.cx], [0, WIDE.fy, WIDE.cy], [0, 0, 1]])
    stop = (cv2.TERM_CRITERIA_COUNT, 50, 0)
    flat = cv2.undistortPoints(pixels[:, None], matrix, np.array(WIDE.lens.coefficients), criteria=stop)[:, 0]
    return Rotation.from_euler("y", -degrees, degrees=True).apply(np.c_[flat, np.ones(len(flat))]).T


def redrawn(depth: np.ndarray, camera: Camera, degrees: float) -> np.ndarray:
    x, y, z = rays(degrees)
    seen = map_coordinates(depth, [y / z * camera.fy + camera.cy, x / z * camera.fx + camera.cx], order=0)
    return np.rint(seen / z).astype(np.uint16).reshape(WIDE.height, WIDE.width)


def frames_by_person():
    if len(sys.argv) == 1:
        for person in range(150):
            frames = [simulate_scan(person, session, sensor="depthcam", seed=7) for session in range(3)]
            yield str(person), [(frame.depth, frame.camera) for frame in frames]
        return
    paths: dict[str, list[Path]] = {}
    for entry in facet3d.load_dataset(sys.argv[1]):
        paths.setdefault(entry.person, []).append(entry.path)
    for person, theirs in paths.items():
        yield (
            person,
            [(cv2.imread(str(path), -1), read_camera(Upload.from_path(path).camera)) for path in theirs],
        )


def face(frame, degrees: float, camera: Camera):
    try:
        return facet3d.register(Scan.from_depth(redrawn(*frame, degrees), camera))
    except facet3d.ScanError:
        return None


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, facet3d.Gallery(Path(folder) / "people.db") as gallery:
        probes = []
        for person, (first, *others) in frames_by_person():
            if enrolled := face(first, 0, WIDE):
                gallery.enroll(person, enrolled, force=True)
                probes += [(person, frame) for frame in others]
        for case, (angles, camera) in CASES.items():
            faces = ((person, face(frame, angle, camera)) for person, frame in probes for angle in angles)
            named = [found is not None and gallery.identify(found).name == person for person, found in faces]
            print(f"{case}: {sum(named)} of {len(named)} searches name their person ({np.mean(named):.1%})")


if __name__ == "__main__":
    main()
