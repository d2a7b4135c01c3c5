"""How the gallery beside this file was made by release 0.1.0, with the model that it shipped, from simulated
people. Never make it again: it stands for what users of that release hold.
"""

from pathlib import Path

import numpy as np

from facet3d import Gallery, register
from facet3d.facemodel import simulate_scan
from facet3d.scans import Upload
from facet3d.scans.writing import ply_bytes


def face(person, session=0):
    return register(simulate_scan(person, session, sensor="laser", seed=1, expression="neutral").scan)


with Gallery(Path(__file__).parent / "gallery.db") as gallery:
    gallery.enroll("p0", face(0), face(0, 2), notes="Agreed to a test")
    gallery.enroll("removed", face(9))
    for person in range(1, 5):
        gallery.enroll(f"p{person}", face(person))
    # In the user's own alignment, which is 6 mm above facet3d's and 4 mm in front.
    own = Upload("own.ply", ply_bytes(face(5).points + np.float32([0, 6, 4])))
    gallery.enroll("p5", own, registered=True, force=True)
    gallery.remove("removed")
    gallery.keys.add("door")
    gallery.calibrate(fmr=0.002, fpir=0.02, force=True)
