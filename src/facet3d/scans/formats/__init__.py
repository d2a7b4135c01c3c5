"""The table of readers. Each is a function from a `ScanFile` to a `Scan` or, for depth, a `Frame`."""

import gzip
import io
import pkgutil
import re
import zlib
from dataclasses import replace
from typing import NamedTuple

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, cut_off
from facet3d.scans.frame import Frame
from facet3d.scans.scan import Scan


class Reader(NamedTuple):
    function: str  # Imported on first use, since most need numba or another large library.
    suffixes: tuple[str, ...]
    signature: bytes | None = None  # A pattern for the start of the file, which outranks its name.


TEXT_SUFFIXES = (".xyz", ".xyzn", ".xyzrgb", ".pts", ".asc", ".csv", ".tsv", ".txt")
READERS = (
    Reader("mesh.ply:read", (".ply",), rb"ply\s+(format|comment)"),
    Reader("mesh.obj:read", (".obj",)),
    Reader("mesh.off:read", (".off",), rb"[CN]*OFF\s*\d"),
    Reader("mesh.stl:read", (".stl",)),
    Reader("mesh.gltf:read", (".glb", ".gltf"), rb"glTF\x02\x00"),
    Reader("cloud.pcd:read", (".pcd",), rb"# \.PCD|VERSION [\d.]+\s+FIELDS"),
    Reader("mesh.vrml:read", (".wrl", ".wrz", ".vrml"), rb"#VRML"),
    Reader("databases:read_frgc", (".abs",), rb"\d+ rows\s+\d+ columns\s+pixels"),
    Reader("databases:read_bosphorus", (".bnt",)),
    Reader("depth.frames:read_raw", (".raw",)),
    Reader("cloud.arrays:read", (".npy",), rb"\x93NUMPY"),
    Reader("cloud.text:read", TEXT_SUFFIXES),
    Reader("depth.images:read", (".png", ".tif", ".tiff"), rb"\x89PNG"),
    Reader("depth.images:read_pgm", (".pgm",), rb"P[25]\s+[#\d]"),
    Reader("depth.exr:read", (".exr",), rb"v/1\x01"),
    Reader("depth.record3d:read", (".r3d",)),
    Reader("mesh.draco:read", (".drc",), rb"DRACO\x02"),
    Reader("mesh.usd:read", (".usdz", ".usdc", ".usda", ".usd"), rb"PXR-USDC|#usda "),
    Reader("cloud.named:read_npz", (".npz",)),
    Reader("cloud.named:read_mat", (".mat",), rb"MATLAB \d\.\d MAT"),
)
SUFFIXES = tuple(suffix for reader in READERS for suffix in reader.suffixes)
IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".pgm")
FRAME_SUFFIXES = (*IMAGE_SUFFIXES, ".exr", ".raw")
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")  # These, and text, may hold a frame or points.
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".heic", ".ppm")

# What is not read, and what to do with it.
_OTHER_KINDS = {
    (".las", ".laz", ".e57"): "a survey scanner's file. Open it in CloudCompare, and save the head as PLY",
    (".zip", ".7z", ".rar", ".tar", ".tgz"): "an archive. Unpack it, and give the scan inside",
    (
        ".fbx",
        ".dae",
        ".3ds",
        ".blend",
        ".3mf",
    ): "a modelling program's file. Export it from Blender as GLB or PLY",
    (
        ".bag",
        ".db3",
    ): "a recording. Give it to `facet3d watch` or `facet3d enroll --live`, or save one frame of it",
    (".mkv",): "a recording. Take out its depth track as 16-bit PNG, and its calibration.json, with ffmpeg",
    (".bin",): "bare numbers. Give the .gltf that they belong to or, for a depth frame, name it .raw",
    (".json", ".yaml", ".yml"): "no scan. If it is a camera file, give it as the `camera` of a depth image",
}
_HEIC = (
    "this is a photo. A portrait's depth is relative disparity, too coarse for a face. "
    "Record with an app such as Record3D, and export .r3d or EXR."
)

_GZIP = b"\x1f\x8b\x08"
_UNPACKED_AT_ONCE = 32 << 20


def read(file: ScanFile) -> Scan | Frame:
    """Read a file in memory with the reader that fits it. A refusal names the file."""
    try:
        limits.check_bytes(len(file.content) + sum(map(len, file.buffers.values())))
        # A headerless frame can begin with any bytes at all.
        headerless = file.name.lower().endswith(".raw")
        if file.content.startswith(_GZIP) and not headerless:
            file = replace(file, content=_unpack(file.content))
        if not file.content or file.content.isspace():
            raise ScanError("empty", "the file is empty. Copy or export it again.")
        reader = _reader_for(split_suffix(file.name)[1], b"" if headerless else file.content)
        content: Scan | Frame = pkgutil.resolve_name(f"{__name__}.{reader.function}")(file)
    except ScanError as error:
        raise error.at(file.name) from error.__cause__
    except MemoryError:
        raise limits.too_large("this machine's memory").at(file.name) from None
    return content


def split_suffix(name: str) -> tuple[str, str]:
    """The name without its suffix, and the suffix in lower case. A final .gz is neither."""
    name = name[:-3] if name.lower().endswith(".gz") else name
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if dot else (name, "")


def _reader_for(suffix: str, content: bytes) -> Reader:
    for reader in READERS:
        if reader.signature and re.match(reader.signature, content[:256]):
            return reader
    if suffix in (".heic", ".heif"):
        raise ScanError("not_depth", _HEIC)
    if suffix in PICTURE_SUFFIXES or content.startswith(b"\xff\xd8\xff\xe0"):
        raise ScanError(
            "not_depth", "this is a picture, which holds no depth. Give a 3D scan or a depth image."
        )
    for reader in READERS:
        if suffix in reader.suffixes:
            return reader
    for suffixes, advice in _OTHER_KINDS.items():
        if suffix in suffixes:
            raise ScanError("unreadable", f"this is {advice}.")
    raise ScanError(
        "unreadable", f"this is not a known kind of scan. Export it as one of {' '.join(SUFFIXES)}."
    )


def _unpack(content: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            start = file.read(_UNPACKED_AT_ONCE)
            if len(start) < _UNPACKED_AT_ONCE:
                return start
            # The rest is measured without being kept, so that a small file cannot fill the memory.
            while file.read(1 << 18):
                limits.check_bytes(file.tell())
            size = file.tell()
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise cut_off("its compressed data is damaged or ends early") from error
