"""Damaged files raise ScanError and nothing else.

For a long run, with every index in the kernels checked:
FUZZ_ROUNDS=20000 NUMBA_BOUNDSCHECK=1 FACET3D_KERNEL_CACHE=$(mktemp -d) pytest tests/scans/test_damage.py
"""

import os
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from scans.encoders import CAMERA_FILE, CLOUDS, DEPTHS, MESHES, lines, random_mesh, sample

from facet3d.errors import DatasetError, ScanError
from facet3d.scans import Upload, as_scan, load_dataset, read_camera

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
NAMES = [*MESHES, *CLOUDS, *DEPTHS]
# These state no length, so a cut between two lines, or stripes, leaves a valid smaller file.
OPEN_ENDED = ["scan.obj", "scan.xyz", "scan.csv", "little.xyz", "big.xyz"]
WORDS = [
    b"-1",
    b"0",
    b"4294967295",
    b"9" * 30,
    b"1e999",
    b"nan",
    b"0.5",
    b"",
    b"[",
    b"}",
    b'"',
    b"#",
    b"\r",
    b"\xb2",
]
WORDS += [
    b"null",
    b"[]",
    b"{}",
    b"list",
    b"double",
    b"USE x",
    b"DEF x",
    b"\0",
    b"\\\n",
    b";",
    b",",
    b"\n",
    b"true",
]

# Pillow remarks on odd TIFF tags. A warning from NumPy would be a fault of ours.
pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def mutate(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(min(len(data), rng.choice([200, 800, len(data)])) + 1)
        span = slice(at, at + rng.choice([1, 1, 2, 4, 30]))
        match rng.randrange(6):
            case 0:
                data[span] = rng.randbytes(len(data[span]))
            case 1:
                data[span] = bytes([rng.choice([0, 127, 255])]) * len(data[span])
            case 2:
                del data[span]
            case 3:
                data[at:at] = data[rng.randrange(len(data) + 1) :][: rng.randrange(60)]
            case _:
                word = re.compile(rb"[-\w.]+").search(bytes(data), at)
                if word:
                    other = rng.choice(WORDS)
                    data[word.start() : word.end()] = (
                        other.ljust(len(word[0])) if rng.random() < 0.7 else other
                    )
    return bytes(data)


def read_or_refuse(upload):
    try:
        scan = as_scan(upload)
    except ScanError as error:
        assert str(error).startswith(f"{upload.name}: ")
        return None
    assert len(scan.points) and np.isfinite(scan.points).all()
    assert scan.triangles is None or 0 <= scan.triangles.min() <= scan.triangles.max() < len(scan.points)
    return scan


@pytest.mark.parametrize("name", NAMES)
def test_mutated_files(name):
    upload, rng = sample(name), random.Random(name)
    for _ in range(ROUNDS):
        read_or_refuse(replace(upload, content=mutate(upload.content, rng)))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in OPEN_ENDED])
def test_a_cut_never_gives_part_of_the_cloud(name):
    upload = sample(name)
    whole = as_scan(upload).points
    size = len(upload.content)
    for length in sorted({*range(0, size, max(1, size // ROUNDS)), *range(size - 20, size)}):
        scan = read_or_refuse(replace(upload, content=upload.content[:length]))
        if scan is not None:
            assert size - length < 20
            np.testing.assert_array_equal(scan.points[:-1], whole[:-1])


@pytest.mark.parametrize(
    ("name", "before", "between"), [("a.xyz", "", " "), ("a.csv", "", ","), ("a.obj", "v ", " ")]
)
def test_a_cut_within_a_line_is_noticed(name, before, between):
    rows = "".join(
        before + between.join(f"{value:.3f}" for value in row) + "\n" for row in random_mesh(0, 200)[0]
    )
    for length in range(rows.rindex("\n", 0, -1) + 2, len(rows) - 1):
        with pytest.raises(ScanError, match="cut off") as refusal:
            as_scan(Upload(name, rows[:length].encode()))
        assert refusal.value.code == "unreadable"
    assert len(as_scan(Upload(name, rows[:-1].encode())).points) == 200


@pytest.mark.parametrize(("name", "before"), [("a.xyz", ""), ("a.obj", "v ")])
def test_an_interrupted_download_ends_in_zeros(name, before):
    with pytest.raises(ScanError, match="cut off"):
        as_scan(Upload(name, lines(random_mesh(0, 500)[0], before).encode() + bytes(500)))


def test_mutated_camera_files():
    rng, frame = random.Random(0), sample("depth.png")
    table = b"Resolution x,32\nResolution y,24\nFx,40.0\nFy,44.0\nPPx,15.5\nPPy,11.5\n"
    with_scale = CAMERA_FILE.replace(b"}", b', "depth_scale": 1000}')
    assert read_camera(table) == read_camera(CAMERA_FILE)
    for _ in range(ROUNDS):
        read_or_refuse(replace(frame, camera=mutate(rng.choice([table, with_scale]), rng)))


def test_mutated_manifests(tmp_path):
    (tmp_path / "a.ply").touch()
    content = b'path,person,session,pose\na.ply,007,1,up\nb.ply,"Ng, Zoe",2024-01-02,down\nc/d.ply,007,2.0,\n'
    rng = random.Random(0)
    for _ in range(ROUNDS):
        (tmp_path / "manifest.csv").write_bytes(mutate(content, rng))
        try:
            dataset = load_dataset(tmp_path / "manifest.csv")
        except DatasetError:
            continue
        assert all(entry.person and entry.session for entry in dataset)
