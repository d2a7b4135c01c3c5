import shutil

import pytest

from facet3d.errors import ScanError
from facet3d.facemodel import simulate


@pytest.fixture(scope="session")
def mixed_scans(stripes_dataset, tmp_path_factory):
    """Clouds and a depth image whose camera file is one folder above, with three bad files among them."""
    folder = tmp_path_factory.mktemp("mixed")
    simulate(folder / "frames", people=1, sessions=1, sensor="depthcam", seed=1)
    shutil.copy(folder / "frames/p0000/1.png", folder / "no-camera.png")
    (folder / "empty.ply").touch()
    clouds = sorted(stripes_dataset.glob("*/1.xyz"))
    bad = [folder / name for name in ("empty.ply", "absent.ply", "no-camera.png")]
    return [*clouds[:2], *bad, folder / "frames/p0000/1.png", *clouds[2:6]]


@pytest.fixture(scope="session")
def outcomes():
    """Turns results into values that compare equal only if they are exactly the same."""
    return lambda results: [
        (result.path, result.to_json()) if isinstance(result, ScanError) else result.to_bytes()
        for result in results
    ]
