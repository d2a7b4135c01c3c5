"""The ICT face model, read from a checkout of ICT-VGL/ICT-FaceKit.

ICT-FaceKit (MIT, copyright 2020 USC Institute for Creative Technologies) holds the principal components of
light-stage scans of real people. None of its shapes is part of facet3d.
"""

from pathlib import Path

import numpy as np
from scipy import sparse

from facet3d.arrays import Floats, Ints
from facet3d.facemodel.model import HeadModel
from facet3d.registration import register
from facet3d.scans import Scan

# Vertex numbers, from the table in its README.
_SKIN, _TEETH, _EYEBALLS = range(11248), range(17039, 21451), (range(21451, 23021), range(23021, 24591))
_NOSE_TIP = 4857
_MM_PER_UNIT = 10


def ict_model(checkout: Path) -> HeadModel:
    """The parts of the head that a sensor before it can see, in face axes."""
    folder = checkout / "FaceXModel"
    neutral_file = folder / "generic_neutral_mesh.obj"
    neutral, triangles = _vertices(neutral_file), _triangles(neutral_file)
    face = register(Scan(neutral, triangles[(triangles < _SKIN.stop).all(axis=1)], units_per_mm=1.0))
    mean = (neutral - face.origin) @ face.rotation.T

    depth = mean[:, 2]
    shown = np.zeros(len(mean), bool)
    for part, thickness in (_SKIN, 150), (_TEETH, 9), *((eyeball, 7) for eyeball in _EYEBALLS):
        shown[part] = depth[part] > depth[part].max() - thickness
    number = np.cumsum(shown) - 1

    def shifts(files: list[Path]) -> Floats:
        return np.array([(_vertices(file) - neutral)[shown] @ face.rotation.T for file in files], np.float32)

    identities = sorted(folder.glob("identity*.obj"))
    expressions = sorted(set(folder.glob("*.obj")) - {neutral_file, *identities})
    # The rim of what is kept of an eyeball, since glasses are placed from about its middle.
    rims = [
        eyeball.start + np.argsort(-depth[eyeball])[shown[eyeball].sum() - 64 :][:64] for eyeball in _EYEBALLS
    ]
    return HeadModel(
        mean=mean[shown].astype(np.float32),
        identity=shifts(identities),
        expression=shifts(expressions),
        units=[file.stem for file in expressions],
        nose_tip=int(number[_NOSE_TIP]),
        eyeballs=number[np.array(rims)],
        subdivision=sparse.eye_array(shown.sum(), dtype=np.float32, format="csr"),
        triangles=number[triangles[shown[triangles].all(axis=1)]].astype(np.int32),
    )


def _vertices(file: Path) -> Floats:
    """In the file's order, which is what makes one shape comparable with another."""
    lines = [line for line in file.read_text().splitlines() if line.startswith("v ")]
    return np.loadtxt(lines, usecols=(1, 2, 3)) * _MM_PER_UNIT


def _triangles(file: Path) -> Ints:
    lines = (line.split()[1:] for line in file.read_text().splitlines() if line.startswith("f "))
    polygons = ([int(corner.partition("/")[0]) - 1 for corner in line] for line in lines)
    return np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)], np.int32)
