"""The corners of the mesh formats that real exporters reach into."""

import struct

import numpy as np
import pytest
from scans.encoders import binary_stl, glb, lines, ply, random_mesh
from scipy.spatial.transform import Rotation

from facet3d.errors import ScanError
from facet3d.scans import Upload, as_scan

SQUARE = np.array([[0.0, 0, 1], [2, 0, 1], [2, 3, 1], [0, 3, 1]])
HALVES = [[0, 1, 2], [0, 2, 3]]
CODES = {"uchar": "B", "short": "h", "ushort": "H", "int": "i", "float": "f", "double": "d"}


def read(name, content):
    return as_scan(Upload(name, content.encode() if isinstance(content, str) else content))


def any_ply(encoding, elements):
    """From {name: (properties, rows)}, where a property is such as "float x" or "list uchar int name"."""
    header, body = f"ply\nformat {encoding} 1.0\ncomment no end_header here\n", b""
    order = "<" if "little" in encoding else ">"
    for name, (properties, rows) in elements.items():
        header += f"element {name} {len(rows)}\n" + "".join(f"property {item}\n" for item in properties)
        for row in rows:
            values = []
            for words, value in zip(map(str.split, properties), row, strict=True):
                is_list = words[0] == "list"
                values += (
                    [(words[1], len(value)), *((words[2], v) for v in value)]
                    if is_list
                    else [(words[0], value)]
                )
            text = " ".join(str(value) for _, value in values).encode() + b"\n"
            packed = b"".join(struct.pack(order + CODES[kind], value) for kind, value in values)
            body += text if encoding == "ascii" else packed
    return f"{header}end_header\n".encode() + body


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("vertex_list", [[], ["list uchar short seen_by"]])
def test_ply_with_any_properties_in_any_order(encoding, vertex_list):
    properties = ["uchar red", "double z", *vertex_list, "short y", "float nx", "float x"]
    vertices = [
        [9, z, *[[7] * n] * len(vertex_list), int(y), 0.5, x] for n, (x, y, z) in enumerate(SQUARE.tolist())
    ]
    faces = [[1, [0.5] * 8, [0, 1, 2, 3]], [2, [], [3, 2, 1]], [3, [], [0, 1]], [4, [], [0, 1, 2, 3] * 3]]
    elements = {
        "camera": (["float x", "list int float lens"], [[1.0, [2.0, 3.0]]]),
        "face": (["uchar flags", "list uchar float texcoord", "list ushort int vertex_index"], faces),
        "vertex": (properties, vertices),
        "material": (["int index"], [[1], [2]]),
    }
    scan = read("scan.ply", any_ply(encoding, elements))
    np.testing.assert_array_equal(scan.points, SQUARE)
    assert scan.triangles[:3].tolist() == [*HALVES, [3, 2, 1]]
    assert len(scan.triangles) == 13


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_binary_ply_whose_data_begins_like_a_line_end(line_end):
    points = np.frombuffer(b"\n\r\n\x40" * 3, "<f4").reshape(1, 3)
    header, data = ply(points, np.empty((0, 3))).split(b"end_header\n")
    np.testing.assert_array_equal(
        read("a.ply", (header + b"end_header\n").replace(b"\n", line_end) + data).points, points
    )


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_ply_with_more_points_than_it_says_is_refused(encoding):
    content = ply(SQUARE, np.empty((0, 3)), encoding).replace(b"vertex 4", b"vertex 3")
    with pytest.raises(ScanError, match="more data than its header"):
        read("scan.ply", content)


def test_a_short_row_does_not_shift_the_rest_of_a_ply():
    with pytest.raises(ScanError, match="line 11, '2 0'"):
        read("scan.ply", ply(SQUARE, np.array(HALVES), "ascii").replace(b"2 0 1\n", b"2 0\n"))


def test_obj_as_exporters_write_it():
    text = (
        "mtllib ../a b.mtl\no v 1 2 3\nv 0 0 1 0.5 0.5 0.5\nvn 0 0 1\nvt 0.5 0.5\n\tv\t2,0  0,0 1,0 # comma\n"
        "v 2 3 \\\n 1\nv 0 3e0 +1\ng f\nusemtl v\nf 1/1/1 2//1 \\\r\n 3/1\nl 1 2\nf -4 -2 -1"
    )
    scan = read("scan.obj", text)
    np.testing.assert_array_equal(scan.points, SQUARE)
    assert scan.triangles.tolist() == HALVES


@pytest.mark.parametrize("face", ["f 1 2 5", "f 0 1 2", "f -5 1 2", "f 1 2 4294967299", "f 1 2 x"])
def test_obj_faces_must_name_real_points(face):
    with pytest.raises(ScanError) as refusal:
        read("scan.obj", f"{lines(SQUARE, 'v ')}{face}\n")
    assert refusal.value.code == "unreadable"


@pytest.mark.parametrize(
    "header", ["OFF\n4 1 0", "COFF4 1", "# made by\n OFF # it\n\n4 1 4 # counts", "4 1 0"]
)
def test_off_headers(header):
    scan = read(
        "scan.off", f"{header}\n{lines(SQUARE, after=' 255 0 0 255')}# faces\n4 0 1 2 3 0.5 0.5 0.5\n"
    )
    np.testing.assert_array_equal(scan.points, SQUARE)
    assert scan.triangles.tolist() == HALVES


def test_off_with_polygons_of_several_sizes_and_without_faces():
    scan = read("scan.off", f"OFF\n4 2 0\n{lines(SQUARE)}3 0 1 2\n5 0 1 2 3 1# five\n")
    assert scan.triangles.tolist() == [[0, 1, 2], *HALVES, [0, 3, 1]]
    np.testing.assert_array_equal(read("scan.off", f"OFF\n4 0 0\n{lines(SQUARE)}").points, SQUARE)


def test_pcd_of_an_early_version_with_blanks_after_its_rows():
    header = "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 4\nHEIGHT 1\nPOINTS 4\nDATA ascii\n"
    np.testing.assert_array_equal(read("scan.pcd", header + lines(SQUARE, after=" ")).points, SQUARE)


def test_binary_stl_that_begins_with_solid():
    content = b"solid face".ljust(80) + binary_stl(SQUARE, np.array(HALVES))[80:]
    np.testing.assert_array_equal(read("scan.stl", content).points, SQUARE[HALVES].reshape(-1, 3))


def test_organised_pcd_with_padding_and_holes():
    records = np.zeros(6, [("normal", "<f4", 3), ("x", "<f4"), ("pad", "u1", 4), ("y", "<f4"), ("z", "<f8")])
    for axis, column in zip("xyz", np.insert(SQUARE, [0, 2], np.nan, axis=0).T, strict=True):
        records[axis] = column
    header = b"VERSION .7\nFIELDS normal x _ y z\nSIZE 4 4 1 4 8\nTYPE F F U F F\nCOUNT 3 1 4 1 1\n"
    content = header + b"WIDTH 3\nHEIGHT 2\nDATA binary\n" + records.tobytes() + bytes(100)
    np.testing.assert_array_equal(read("scan.pcd", content).points, SQUARE)


def test_glb_nodes_place_their_meshes():
    turn = Rotation.from_rotvec([0.3, -0.8, 0.5])
    shift = np.eye(4)
    shift[:3, 3] = 10, 20, 30
    child = {"mesh": 0, "rotation": turn.as_quat().tolist(), "scale": [1, 2, -3], "translation": [1, 0, 0]}
    nodes = [{"mesh": 0, "matrix": shift.T.ravel().tolist(), "children": [1]}, child, {"mesh": 0}]
    scan = read("scan.glb", glb(SQUARE, np.array(HALVES), lambda tree: tree.update(nodes=nodes)))
    expected = np.vstack([SQUARE, turn.apply(SQUARE * [1, 2, -3]) + np.array([1, 0, 0])]) + shift[:3, 3]
    np.testing.assert_allclose(scan.points, expected, atol=1e-5)
    assert scan.triangles.tolist() == [*HALVES, [6, 5, 4], [7, 6, 4]]  # The mirrored copy still faces out.


@pytest.mark.parametrize(
    ("mode", "triangles"), [(0, None), (3, None), (5, [[0, 1, 2], [3, 2, 1]]), (6, HALVES)]
)
def test_glb_points_lines_strips_and_fans(mode, triangles):
    primitives = [{"attributes": {"POSITION": 0}, "mode": mode}]
    scan = read(
        "scan.glb",
        glb(SQUARE, np.array(HALVES), lambda tree: tree["meshes"][0].update(primitives=primitives)),
    )
    np.testing.assert_array_equal(scan.triangles, triangles)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda tree: tree["buffers"][0].update(uri="points.bin"), "in another file"),
        (lambda tree: tree.update(extensionsRequired=["EXT_meshopt_compression"]), "meshopt"),
        (lambda tree: tree.update(nodes=[{"children": [0, 0]}]), "form a loop"),
        (lambda tree: tree["accessors"][0].update(count=41), "does not hold together"),
        (lambda tree: tree["accessors"][0].pop("bufferView"), "left out"),
        (lambda tree: tree["accessors"][0].update(sparse={}), "sparse"),
        (lambda tree: tree["accessors"].append({"count": 2**31, "type": "VEC3"}), "over the limit"),
        (lambda tree: tree["meshes"].extend(tree["meshes"] * 20_000), "over the limit"),
    ],
)
def test_glb_refusals(edit, cause):
    with pytest.raises(ScanError, match=cause):
        read("scan.glb", glb(*random_mesh(0), edit))


def test_glb_nodes_may_be_nested_deeply():
    nodes = [{"translation": [1, 0, 0], "children": [index + 1]} for index in range(3000)] + [{"mesh": 0}]
    scan = read("scan.glb", glb(SQUARE, np.array(HALVES), lambda tree: tree.update(nodes=nodes)))
    np.testing.assert_array_equal(scan.points, SQUARE + np.array([3000, 0, 0]))


def test_glb_without_a_scene_or_with_a_texture_elsewhere():
    def edit(tree):
        del tree["scenes"], tree["nodes"]
        tree.update(images=[{"uri": "skin.png"}], textures=[{"source": 0}])
        tree.update(materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}])
        tree["meshes"][0]["primitives"][0].update(material=0)

    np.testing.assert_array_equal(read("scan.glb", glb(SQUARE, np.array(HALVES), edit)).points, SQUARE)


def test_glb_with_normalised_positions():
    def edit(tree):
        tree["accessors"][0].update(componentType=5122, normalized=True)
        tree["bufferViews"][0].update(byteStride=12)

    counts = np.array([[32767, 0, -32767, 0, 0, 0], [0, 16384, 0, 0, 0, 0], [1, 2, 3, 0, 0, 0]], "<i2")
    scan = read("scan.glb", glb(counts.view("<f4"), np.array([[0, 1, 2]]), edit))
    np.testing.assert_allclose(scan.points, counts[:, :3] / 32767)


@pytest.mark.parametrize("proxy", ["Shape { geometry %s }", "DEF box Shape { geometry %s }", "NULL #%s"])
def test_a_vrml_collision_proxy_is_no_geometry(proxy):
    cloud = "PointSet { coord Coordinate { point [ %s ] } }"
    text = f"""#VRML V2.0 utf8
    Collision {{ proxy {proxy % (cloud % "9 9 9")}
      children Shape {{ geometry {cloud % "1 2 3"} }} }}
    Collision {{ proxy USE box }}"""
    assert read("scan.wrl", text).points.tolist() == [[1, 2, 3]]


def test_vrml_2_scene():
    text = f"""#VRML V2.0 utf8
    WorldInfo {{ title "point [ 9 9 9 ] }} \\" #" }}
    PROTO Unused [ field SFVec3f at 1 2 3 ] {{ PointSet {{ coord Coordinate {{ point [ 8 8 8 ] }} }} }}
    Inline {{ url [ "other.wrl" ] }}
    DEF outer Transform {{
      children [
        DEF face Shape {{
          appearance Appearance {{ texture PixelTexture {{ image 1 2 3 0xFF0000 0x00FF00 }} }}
          geometry IndexedFaceSet {{
            coordIndex [ 0 1 2 3 ] texCoordIndex [ 0 1 1 0 -1 ]
            texCoord TextureCoordinate {{ point [ 0 0, # a ] in a comment
              1 1 ] }}
            coord DEF corners Coordinate {{ point [ # four of them
              {lines(SQUARE, after=",")} ] }} }} }}
        Shape {{ geometry IndexedFaceSet {{ coord USE corners coordIndex [ 3, 2, 1, -1 ] }} }}
      ]
      rotation 0 2 0 0.5 translation 10 20 30 center 1 1 1 scale 1 2 3 scaleOrientation 1 0 0 0.25
    }}
    Switch {{ choice [ USE outer ] }}
    Transform {{ translation 0 0 -5 children USE face }}
    """
    scan = read("scan.wrl", text)
    axes = Rotation.from_rotvec([0.25, 0, 0])
    scaled = axes.apply(axes.inv().apply(SQUARE - 1) * [1, 2, 3])
    moved = Rotation.from_rotvec([0, 0.5, 0]).apply(scaled) + np.array([11, 21, 31])
    np.testing.assert_allclose(scan.points, np.vstack([moved, SQUARE - [0, 0, 5]]), atol=1e-12)
    assert scan.triangles.tolist() == [*HALVES, [3, 2, 1], [4, 5, 6], [4, 6, 7]]


def test_vrml_1_state_reaches_younger_siblings_only():
    text = f"""#VRML V1.0 ascii
    Separator {{
      Separator {{ Translation {{ translation 100 0 0 }} }}
      MatrixTransform {{ matrix 1 0 0 0  0 1 0 0  0 0 1 0  5 6 7 1 }}
      Scale {{ scaleFactor 2 2 2 }}
      Texture2 {{ filename "skin.jpg" }}
      TextureCoordinate2 {{ point [ 0 0, 1 1 ] }}
      Coordinate3 {{ point [ {lines(SQUARE, after=",")} ] }}
      Separator {{ IndexedFaceSet {{ coordIndex [ 0, 1, 2, -1, 0, 2, 3 ] }} }}
    }}"""
    scan = read("scan.wrl", text)
    np.testing.assert_array_equal(scan.points, 2 * SQUARE + [5, 6, 7])
    assert scan.triangles.tolist() == HALVES


def test_a_word_among_vrml_points_is_refused():
    with pytest.raises(ScanError, match="other than numbers"):
        read("scan.wrl", "#VRML V2.0\nPointSet { coord Coordinate { point [ 1 2 3, oops 4 5 6 ] } }")
