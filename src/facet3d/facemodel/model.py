"""The head model: a mean, identity modes and expression units on a coarse mesh of quads."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from facet3d import tensorfile
from facet3d.arrays import Floats, Ints

HEAD_MODEL_FILE = tensorfile.DATA / "head.safetensors"


@dataclass(frozen=True, eq=False)
class HeadModel:
    """All in face axes and mm. Shapes are mixed on the V coarse vertices, and then smoothed."""

    mean: Floats  # (V, 3)
    identity: Floats  # (modes, V, 3), each one standard deviation
    expression: Floats  # (units, V, 3), each at full strength
    units: list[str]
    nose_tip: int  # these vertices keep their numbers on the smooth mesh
    eyeballs: Ints  # (2, n)
    subdivision: sparse.csr_array
    triangles: Ints  # of the smooth mesh

    def smooth(self, coarse: Floats) -> Floats:
        """Carry values from the coarse vertices to those of the smooth mesh."""
        return np.asarray(self.subdivision @ coarse)


@functools.cache
def head_model() -> HeadModel:
    arrays, header = tensorfile.unpack(HEAD_MODEL_FILE.read_bytes())
    subdivision, quads = _catmull_clark(arrays["quads"].astype(np.int32))
    return HeadModel(
        mean=arrays["mean"],
        identity=arrays["identity"] * arrays["identity_step"],
        expression=arrays["expression"] * arrays["expression_step"],
        units=header["units"],
        nose_tip=header["nose_tip"],
        eyeballs=arrays["eyeballs"],
        subdivision=subdivision,
        triangles=triangulate(quads),
    )


@functools.cache
def outwards(model: HeadModel) -> Floats:
    """Per vertex, the factors that turn a shift on the right of the face into the shift there."""
    factors = np.ones_like(model.mean)
    factors[:, 0] = np.tanh(model.mean[:, 0] / 12)
    return factors


def triangulate(quads: Ints) -> Ints:
    return np.ascontiguousarray(np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]), np.int32)


def _catmull_clark(quads: Ints) -> tuple[sparse.csr_array, Ints]:
    """One subdivision, as a matrix on the vertices (old ones first) and the new quads."""
    count = int(quads.max()) + 1
    sides = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], -1), axis=-1).reshape(-1, 2)
    edges, edge_of_side = np.unique(sides, axis=0, return_inverse=True)
    edge_of_side = edge_of_side.reshape(-1, 4)

    corners, ends = _members(quads, count), _members(edges, count)
    centres, midpoints = _averaging(corners), _averaging(ends)
    new_edges = (midpoints + _averaging(_members(edge_of_side, len(edges)).T) @ centres) / 2
    pull = _averaging(corners.T) @ centres + 2 * _averaging(ends.T) @ midpoints
    valence = ends.sum(axis=0)
    moved = sparse.diags_array(1 / valence) @ pull + sparse.diags_array(1 - 3 / valence)

    on_edge = edge_of_side + count
    in_middle = np.broadcast_to(np.arange(len(quads))[:, None] + count + len(edges), quads.shape)
    finer = np.stack([quads, on_edge, in_middle, np.roll(on_edge, 1, axis=1)], -1).reshape(-1, 4)
    return sparse.csr_array(sparse.vstack([moved, new_edges, centres]), dtype=np.float32), finer


def _members(groups: Ints, count: int) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(groups)), groups.shape[1])
    return sparse.csr_array((np.ones(groups.size), (rows, groups.ravel())), shape=(len(groups), count))


def _averaging(members: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / members.sum(axis=1)) @ members
