"""Writers for every format, which share no code with the readers. Each takes points and triangles."""

import base64
import gzip
import io
import json
import math
import struct
import zipfile
from functools import partial

import numpy as np
import tifffile
from PIL import Image

from facet3d.scans import Upload

CAMERA = {"width": 32, "height": 24, "intrinsic_matrix": [40, 0, 0, 0, 44, 0, 15.5, 11.5, 1]}
CAMERA_FILE = json.dumps(CAMERA).encode()


def lines(rows, before="", between=" ", after=""):
    """Seven digits, which whole numbers and multiples of 1/8 survive exactly."""
    rows = np.asarray(rows)
    line = before + between.join(["%.7g"] * (rows.shape[1] if len(rows) else 0)) + after + "\n"
    return line * len(rows) % tuple(rows.ravel().tolist())


def ply(points, triangles, encoding="binary_little_endian", kind="float"):
    header = f"ply\nformat {encoding} 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property {kind} {axis}\n" for axis in "xyz")
    header += f"element face {len(triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    if encoding == "ascii":
        return (header + lines(points) + lines(triangles, "3 ")).encode()
    order = "<" if "little" in encoding else ">"
    faces = np.empty(len(triangles), [("size", "u1"), ("corners", f"{order}i4", 3)])
    faces["size"], faces["corners"] = 3, triangles
    return header.encode() + points.astype(order + kind[0]).tobytes() + faces.tobytes()


def obj(points, triangles):
    return (lines(points, "v ") + lines(triangles + 1, "f ")).encode()


def off(points, triangles):
    return f"OFF\n{len(points)} {len(triangles)} 0\n{lines(points)}{lines(triangles, '3 ')}".encode()


def binary_stl(points, triangles):
    facets = np.zeros(len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    facets["corners"] = points[triangles]
    return bytes(80) + struct.pack("<I", len(facets)) + facets.tobytes()


def text_stl(points, triangles):
    facet = "facet normal 0 0 1\nouter loop\n" + "vertex %.7g %.7g %.7g\n" * 3 + "endloop\nendfacet\n"
    facets = facet * len(triangles) % tuple(points[triangles].ravel().tolist())
    return f"solid scan\n{facets}endsolid scan\n".encode()


def glb(points, triangles, edit=lambda tree: None):
    vertices, indices = points.astype("<f4").tobytes(), triangles.astype("<u4").tobytes()
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3"},
            {"bufferView": 1, "componentType": 5125, "count": triangles.size, "type": "SCALAR"},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": len(vertices)},
            {"buffer": 0, "byteOffset": len(vertices), "byteLength": len(indices)},
        ],
        "buffers": [{"byteLength": len(vertices) + len(indices)}],
    }
    edit(tree)
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(vertices) + len(indices), b"BIN\0") + vertices + indices
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def gltf(points, triangles, uri=None):
    """The description and its buffer, which it holds itself unless `uri` names a file."""
    content = glb(points, triangles)
    end = 20 + int.from_bytes(content[12:16], "little")
    tree, buffer = json.loads(content[20:end]), content[end + 8 :]
    tree["buffers"][0]["uri"] = (
        uri or f"data:application/octet-stream;base64,{base64.b64encode(buffer).decode()}"
    )
    return json.dumps(tree).encode(), buffer


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def npz(**arrays):
    return zipped({f"{name}.npy": npy(array) for name, array in arrays.items()})


def exr(channels):
    import OpenEXR

    content = io.BytesIO()
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(
        content
    )
    return content.getvalue()


def r3d(frames, **more):
    """Record3D states its camera for a photo of twice the size."""
    from imagecodecs import lzfse_encode

    metadata = {"w": 64, "h": 48, "K": [80, 0, 0, 0, 88, 0, 31.5, 23.5, 1], "fps": 20} | more
    depths = {
        f"rgbd/{n}.depth": lzfse_encode(frame.astype("<f4").tobytes()) for n, frame in enumerate(frames)
    }
    return zipped({"metadata": json.dumps(metadata), **dict(sorted(depths.items()))})


def pcd(points, triangles, data="binary"):
    count = len(points)
    header = "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
    header += f"WIDTH {count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA {data}\n"
    if data == "ascii":
        return (header + lines(points)).encode()
    if data == "binary":
        return header.encode() + points.astype("<f4").tobytes()
    import lzf

    planes = points.T.astype("<f4").tobytes()
    packed = lzf.compress(planes, 2 * len(planes) + 16)
    return header.encode() + struct.pack("<II", len(packed), len(planes)) + packed


def vrml(points, triangles, version=2):
    coordinates = f"{{ point [\n{lines(points, after=',')}] }}"
    indices = f"coordIndex [\n{lines(triangles, between=', ', after=', -1,')}]"
    if version == 1:
        body = f"V1.0 ascii\nSeparator {{\nCoordinate3 {coordinates}\nIndexedFaceSet {{ {indices} }}\n}}"
    else:
        body = (
            f"V2.0 utf8\nShape {{ geometry IndexedFaceSet {{\ncoord Coordinate {coordinates}\n{indices} }} }}"
        )
    return f"#VRML {body}\n".encode()


def xyz(points, triangles, between=" "):
    return lines(points, between=between).encode()


def pts(points, triangles):
    return f"{len(points)}\n{lines(points, after=' 128 128 128')}".encode()


def npy(points, triangles=None):
    content = io.BytesIO()
    np.save(content, points)
    return content.getvalue()


def frgc(points, triangles):
    """A row of the points above a row of background."""
    count = len(points)
    planes = np.hstack([np.vstack([np.ones(count), points.T]), np.tile([[0], *[[-999999]] * 3], count)])
    return f"2 rows\r\n{count} columns\r\npixels (flag X Y Z):\r\n{lines(planes)}".encode()


def bosphorus(points, triangles):
    count, name, background = len(points), b"bs000_N_N_0.png", -1e9
    planes = np.hstack([np.vstack([points.T, np.zeros((2, count))]), np.full((5, count), background)])
    columns = math.gcd(count, 1000)
    header = (
        struct.pack("<HHdH", 2 * count // columns, columns, background, len(name))
        + name
        + struct.pack("<I", planes.size)
    )
    return header + planes.astype("<f8").tobytes()


def rma(points, triangles, order="<"):
    stripes = np.array_split(points, 3)
    return b"".join(np.array([len(part), *part.ravel()]).astype(f"{order}i2").tobytes() for part in stripes)


def image(pixels, kind, **options):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, **options)
    return content.getvalue()


def tiff(pixels, **options):
    content = io.BytesIO()
    tifffile.imwrite(content, pixels, **options)
    return content.getvalue()


MESHES = {
    "little.ply": ply,
    "big.ply": partial(ply, encoding="binary_big_endian", kind="double"),
    "text.ply": partial(ply, encoding="ascii"),
    "scan.obj": obj,
    "scan.off": off,
    "binary.stl": binary_stl,
    "text.stl": text_stl,
    "scan.glb": glb,
    "scan.gltf": lambda *mesh: gltf(*mesh)[0],
    "scan.npz": lambda points, triangles: npz(vertices=points, faces=triangles),
    "one.wrl": partial(vrml, version=1),
    "two.wrl": vrml,
}
CLOUDS = {
    "text.pcd": partial(pcd, data="ascii"),
    "binary.pcd": pcd,
    "compressed.pcd": partial(pcd, data="binary_compressed"),
    "scan.xyz": xyz,
    "scan.csv": partial(xyz, between=","),
    "scan.pts": pts,
    "scan.npy": npy,
    "scan.abs": frgc,
    "scan.abs.gz": lambda *mesh: gzip.compress(frgc(*mesh), mtime=0),
    "scan.bnt": bosphorus,
    "little.xyz": rma,
    "big.xyz": partial(rma, order=">"),
}
# Each takes 16-bit depth in mm.
DEPTHS = {
    "depth.png": partial(image, kind="PNG"),
    "depth.tif": partial(image, kind="TIFF"),
    "lzw.tiff": partial(image, kind="TIFF", compression="tiff_lzw"),
    "metres.tif": lambda depth: image((depth / 1000).astype("f4"), "TIFF"),
    "double.tif": lambda depth: tiff(depth / 1000, compression="zlib"),
    "depth.raw": lambda depth: depth.astype("<u2").tobytes(),
    "floats.raw": lambda depth: depth.astype("<f4").tobytes(),
    "depth.pgm": lambda depth: b"P5\n# depth\n32 24\n4095\n" + depth.astype(">u2").tobytes(),
    "half.tif": lambda depth: tiff(depth.astype("f2")),
    "big.tif": lambda depth: tiff(depth.astype("f4"), byteorder=">", compression="zlib"),
    "depth.exr": lambda depth: exr({"Z": (depth / 1000).astype("f4")}),
    "depth.r3d": lambda depth: r3d([depth / 1000]),
    "depth.npz": lambda depth: npz(depth=depth, gain=2.0),
    "depth.npy": npy,
    "metres.npy": lambda depth: npy(np.where(depth, depth / 1000, np.nan)),
}


def random_mesh(seed, count=40, whole=False):
    random = np.random.default_rng(seed)
    points = random.integers(-7999, 8000, (count, 3)) / (1 if whole else 8)
    return points, random.integers(0, count, (count, 3))


def random_depth(seed):
    random = np.random.default_rng(seed)
    shape = CAMERA["height"], CAMERA["width"]
    return (random.integers(400, 900, shape) * (random.random(shape) > 0.2)).astype(np.uint16)


def sample(name, seed=0):
    """A small valid file of the kind that `name` stands for."""
    if name in DEPTHS:
        return Upload(name, DEPTHS[name](random_depth(seed)), CAMERA_FILE)
    mesh = random_mesh(seed, whole=name in ("little.xyz", "big.xyz"))
    return Upload(name, (MESHES | CLOUDS)[name](*mesh))
