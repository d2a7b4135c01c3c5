"""VRML 1.0 and 2.0: every face set and point set, in its place. Inlined files are never opened."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, malformed, text_start
from facet3d.scans.formats.mesh.parts import MOST_PARTS, Part, assemble, placement, triangulate
from facet3d.scans.formats.mesh.vrml_syntax import Node, parse
from facet3d.scans.scan import Scan

_COORDINATES = (b"Coordinate", b"Coordinate3")
_MOVES = (b"Transform", b"MatrixTransform", b"Translation", b"Rotation", b"Scale")
_NO_TURN = (0, 0, 1, 0)


def read(file: ScanFile) -> Scan:
    start = text_start(file.content)
    first_line = file.content[start : start + 64].lstrip().upper()
    if not first_line.startswith(b"#VRML"):
        raise malformed("VRML", "it does not begin with #VRML")
    scene = _Scene(is_version_1=first_line.startswith(b"#VRML V1"))
    try:
        with np.errstate(all="ignore"):
            scene.visit(parse(file.content, start), _State(np.eye(4)))
            return assemble(scene.parts())
    except RecursionError:
        raise malformed("VRML", "its nodes are nested too deeply") from None


@dataclass
class _State:
    """What a node inherits. In VRML 1.0 that includes what its elder siblings set."""

    scene_from_node: Floats
    points: Floats | None = None


class _Scene:
    def __init__(self, is_version_1: bool):
        self.is_version_1 = is_version_1
        self.visits = 0
        # Many face sets may share one list of points, which then counts once.
        self.placed: dict[tuple[int, bytes], tuple[Floats, Floats, list[Floats]]] = {}

    def visit(self, node: Node, state: _State) -> None:
        self.visits += 1
        if self.visits > MOST_PARTS:
            raise limits.too_large(f"{MOST_PARTS:,} nodes")
        if node.kind in _MOVES:
            state.scene_from_node = state.scene_from_node @ _parent_from_node(node)
        elif node.kind in _COORDINATES and b"point" in node.numbers:
            state.points = node.numbers[b"point"]
        for child in _shown_children(node):
            keeps_to_itself = (
                child.kind.endswith(b"Separator") if self.is_version_1 else child.kind not in _COORDINATES
            )
            self.visit(child, replace(state) if keeps_to_itself else state)
        if state.points is not None and node.kind.endswith(b"Set"):
            key = id(state.points), state.scene_from_node.tobytes()
            _, _, faces = self.placed.setdefault(key, (state.points, state.scene_from_node, []))
            if node.kind == b"IndexedFaceSet" and b"coordIndex" in node.numbers:
                faces.append(node.numbers[b"coordIndex"])

    def parts(self) -> Iterator[Part]:
        for values, scene_from_part, faces in self.placed.values():
            if len(values) % 3:
                raise malformed("VRML", "a list of points does not divide into x, y and z")
            limits.check_triangles(sum(map(len, faces)) // 4)
            triangles = np.concatenate([_triangles(indices) for indices in faces]) if faces else None
            yield Part(values.reshape(-1, 3), triangles, scene_from_part)


def _shown_children(node: Node) -> list[Node]:
    if node.kind == b"LOD":
        return node.children[:1]
    if node.kind != b"Switch":
        return node.children
    (choice,) = _field(node, b"whichChoice", _field(node, b"whichChild", (-1,)))
    every_child = choice == -3
    return [child for index, child in enumerate(node.children) if every_child or index == choice]


def _triangles(indices: Floats) -> Ints:
    """Each polygon ends with -1, though the last may not."""
    corners = np.clip(indices, -2, 2**31 - 1).astype(np.int32)
    if (
        len(corners) % 4 == 0
        and (corners[3::4] == -1).all()
        and np.count_nonzero(corners < 0) * 4 == len(corners)
    ):
        return corners.reshape(-1, 4)[:, :3]
    ends = np.flatnonzero(corners == -1)
    return triangulate(np.diff(ends, prepend=-1, append=len(corners)) - 1, corners[corners != -1])


def _parent_from_node(node: Node) -> Floats:
    if b"matrix" in node.numbers:
        return _field(node, b"matrix", np.zeros(16)).reshape(4, 4).T
    zeros, ones = np.zeros(3), np.ones(3)
    centre = _field(node, b"center", zeros)
    scale = _field(node, b"scale", _field(node, b"scaleFactor", ones))
    scale_axes = _quaternion(_field(node, b"scaleOrientation", _NO_TURN))
    turn = _quaternion(_field(node, b"rotation", _NO_TURN))
    return (
        placement(_field(node, b"translation", zeros) + centre, turn, ones)
        @ placement(zeros, scale_axes, scale)
        @ placement(zeros, scale_axes, ones).T
        @ placement(-centre, _quaternion(np.array(_NO_TURN)), ones)
    )


def _field(node: Node, name: bytes, default: Floats | tuple[float, ...]) -> Floats:
    values = node.numbers.get(name, np.array(default, float))
    if len(values) != len(default):
        raise malformed("VRML", f"a {name.decode()} does not have {len(default)} numbers")
    return values


def _quaternion(axis_and_angle: Floats) -> Floats:
    axis, half_angle = axis_and_angle[:3], axis_and_angle[3] / 2
    return np.append(axis / (np.linalg.norm(axis) or 1) * np.sin(half_angle), np.cos(half_angle))
