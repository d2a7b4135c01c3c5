"""Input past the limits is refused quickly, and a header's claim allocates nothing."""

import gzip
import struct
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from scans.encoders import CAMERA_FILE, CLOUDS, DEPTHS, MESHES, glb, npy, random_mesh, sample

from facet3d.errors import ScanError
from facet3d.scans import Upload, as_scan, limits, read_scan


def claiming(count):
    """Files of 40 points whose headers say `count`."""

    def edited(name, old, new):
        content = sample(name).content
        assert old in content
        return content.replace(old, new, 1)

    number = str(count).encode()
    png_header = b"IHDR" + struct.pack(">IIBBBBB", 1000, count // 1000, 16, 0, 0, 0, 0)
    png = sample("depth.png").content
    tag = struct.pack("<HHI", 257, 4, 1)
    return {
        **{name: edited(name, b"vertex 40", b"vertex " + number) for name in ("little.ply", "text.ply")},
        **{name: edited(name, b"POINTS 40", b"POINTS " + number) for name in CLOUDS if name.endswith(".pcd")},
        "scan.off": edited("scan.off", b"40 40", number + b" 40"),
        "scan.pts": edited("scan.pts", b"40\n", number + b"\n"),
        "scan.abs": edited("scan.abs", b"2 rows", b"%d rows" % (count // 40)),
        "scan.npy": edited("scan.npy", b"(40, 3), }" + b" " * 10, (b"(%d, 3), }" % count).ljust(20)),
        "scan.glb": glb(*random_mesh(0), lambda tree: tree["accessors"][0].update(count=count)),
        "depth.png": png[:12] + png_header + struct.pack(">I", zlib.crc32(png_header)) + png[33:],
        "depth.tif": edited("depth.tif", tag + struct.pack("<I", 24), tag + struct.pack("<I", count // 32)),
    }


@pytest.mark.parametrize("name", claiming(1000))
@pytest.mark.parametrize(("count", "code"), [(19_000_000, "unreadable"), (2_000_000_000, "too_large")])
def test_a_claim_allocates_nothing(name, count, code):
    upload = Upload(name, claiming(count)[name], CAMERA_FILE)
    as_scan(sample(name))  # Loads the reader.
    tracemalloc.start()
    try:
        with pytest.raises(ScanError) as refusal:
            as_scan(upload)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
    assert refusal.value.code == code


@pytest.mark.parametrize("name", MESHES | CLOUDS | DEPTHS)
def test_every_reader_stops_at_the_limit(name, monkeypatch):
    count = (
        32 * 24
        if name in DEPTHS
        else 120
        if name.endswith(".stl")
        else 80
        if ".abs" in name or ".bnt" in name
        else 40
    )
    monkeypatch.setattr(limits, "MAX_POINTS", count)
    as_scan(sample(name))
    monkeypatch.setattr(limits, "MAX_POINTS", count - 1)
    with pytest.raises(ScanError) as refusal:
        as_scan(sample(name))
    assert refusal.value.code == "too_large"


def test_a_scene_cannot_multiply_itself():
    levels = "".join(
        f"DEF n{level + 1} Group {{ children [ USE n{level} USE n{level} ] }}\n" for level in range(40)
    )
    with pytest.raises(ScanError) as refusal:
        as_scan(Upload("scan.wrl", f"#VRML V2.0\nDEF n0 Group {{ }}\n{levels}".encode()))
    assert refusal.value.code == "too_large"


def test_an_oversized_file_is_refused_unread(tmp_path, monkeypatch):
    (tmp_path / "scan.npy").write_bytes(npy(np.ones((1000, 3))))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    monkeypatch.setattr(type(tmp_path), "read_bytes", None)
    with pytest.raises(ScanError, match="over the limit of 1,000 bytes"):
        read_scan(tmp_path / "scan.npy")


CAPPED_READ = """
import resource, sys
from facet3d.errors import ScanError
from facet3d.scans import read_scan
read_scan(sys.argv[1])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (128 << 20),) * 2)
spent = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]))
resource.setrlimit(resource.RLIMIT_CPU, (spent + 20,) * 2)
for path in sys.argv[2:]:
    try:
        read_scan(path)
    except ScanError as error:
        print(error.code, error.reason)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_huge_input_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "small.xyz").write_bytes(sample("scan.xyz").content)
    (tmp_path / "bomb.abs.gz").write_bytes(gzip.compress(b"0 " * (8 << 20)) * 600)
    for name, size in ("huge.xyz", 5 << 30), ("large.xyz", 500 << 20):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
    paths = [tmp_path / name for name in ("small.xyz", "bomb.abs.gz", "huge.xyz", "large.xyz")]
    run = subprocess.run(
        [sys.executable, "-c", CAPPED_READ, *paths], capture_output=True, text=True, check=True
    )
    bomb, huge, large = run.stdout.splitlines()
    assert bomb == huge
    assert bomb.startswith("too_large the scan is over the limit of 1,073,741,824 bytes")
    assert large.startswith("too_large the scan is over the limit of this machine's memory")
