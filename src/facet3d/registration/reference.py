"""The reference face that every scan is aligned to. `tools/build_reference.py` makes it."""

import functools
from typing import NamedTuple

from facet3d import tensorfile
from facet3d.arrays import Floats, Ints

REFERENCE_FILE = tensorfile.DATA / "reference.safetensors"


class Reference(NamedTuple):
    """A mean face as M small planes, and the K ways in which faces most often stand off them.

    Attributes:
        planes: (M, 8) rows of x, y, z; the unit normal; the spread of faces about the mean; and
            the spread that is left when the modes are fitted. All in face axes and mm.
        modes: (M, K) distances along each normal, for one standard deviation of each mode.
        nearest: (X, Y, Z) the plane nearest to each cell of a lattice around the face, or -1 where
            the face is far. It takes the place of a tree search in ICP.
        lattice: x, y, z of that lattice's corner, and the size of a cell.
        depth: (88, 72) the mean face on `registration.grid`.
        depth_modes: (K, 88, 72) what each mode adds to it.
        critic: the weights with which `find.classifier.log_odds` tells a face from clutter.
    """

    planes: Floats
    modes: Floats
    nearest: Ints
    lattice: Floats
    depth: Floats
    depth_modes: Floats
    critic: Floats


@functools.cache
def reference_face() -> Reference:
    return Reference(**tensorfile.unpack(REFERENCE_FILE.read_bytes())[0])
