"""Folders of simulated frames."""

from PIL import Image

from facet3d.facemodel.hall import Hall
from facet3d.scans.writing import write_camera


def saved(folder, *scripts):
    hall = Hall(width=320, height=320, noise=2)
    folder.mkdir(exist_ok=True)
    write_camera(folder / "intrinsics.json", hall.camera)
    for frame in hall.film(*scripts):
        Image.fromarray(frame.depth).save(folder / f"{frame.number}.tif")
    return folder
