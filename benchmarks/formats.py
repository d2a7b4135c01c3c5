"""Reading a scan, from a file in the page cache to points and triangles.

The surface is a noisy dome of 100,000 points and, in the mesh formats, 200,000 triangles; depth frames are
640 x 480. Each peer reads the same file with its checks and merging switched off. Few other libraries
read the databases' formats, VRML or raw frames; NumPy stands in where a user would write a few lines.
facet3d itself reads GLB with trimesh and text with NumPy, so those rows show what its checks cost.

pyminiply is faster on a plain binary cloud. It drops no holes, reads only from a path, and allocates what a
header claims, so it is not used. The growth rows come from a fresh process each, whose peak memory includes
Python and numba; beyond about 30 MB, each read also pays for fresh pages from the system.
"""

import gzip
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyminiply
import trimesh
from harness import Row, best_time, run_command
from pypcd4 import PointCloud

from facet3d.scans import Camera, read_scan, writing

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scans import encoders

try:
    import open3d
except ImportError:
    open3d = None

CAMERA = Camera(640, 480, 600, 600, 319.5, 239.5)
MESH_FORMATS = {
    "little.ply": "binary PLY mesh",
    "text.ply": "text PLY mesh",
    "scan.obj": "OBJ",
    "scan.off": "OFF",
    "binary.stl": "binary STL",
    "text.stl": "text STL",
    "scan.glb": "GLB",
    "two.wrl": "VRML",
}
CLOUD_FORMATS = {
    "cloud.ply": "binary PLY cloud",
    "text.pcd": "text PCD",
    "binary.pcd": "binary PCD",
    "compressed.pcd": "compressed PCD",
    "scan.xyz": "XYZ",
    "scan.pts": "PTS",
    "scan.npy": ".npy",
    "scan.abs.gz": "FRGC .abs.gz",
    "scan.bnt": "Bosphorus .bnt",
}
DEPTH_FORMATS = {"depth.png": "depth PNG", "depth.tif": "depth TIFF", "depth.raw": "RealSense .raw"}
ENCODERS = encoders.MESHES | encoders.CLOUDS | {"cloud.ply": lambda points, _: writing.ply_bytes(points)}

TIMED_READ = """
import sys, time
from facet3d.scans import read_scan
read_scan(sys.argv[1])
times = []
for _ in range(3):
    start = time.perf_counter()
    count = len(read_scan(sys.argv[2]).points)
    times.append(time.perf_counter() - start)
print(min(times), count)
"""


def rows(bench):
    folder = bench.folder / "formats"
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(bench.seed)
    points, triangles = dome(*((20, 25) if bench.quick else (250, 400)), random)
    for name, title in (MESH_FORMATS | CLOUD_FORMATS).items():
        path = folder / name
        path.write_bytes(ENCODERS[name](points, triangles))
        scan = read_scan(path)
        found, true = (
            (scan.points, points)
            if name in CLOUD_FORMATS
            else (scan.points[scan.triangles], points[triangles])
        )
        yield from beside_peers(title, path, len(points), np.abs(found - true).max())

    writing.write_camera(folder / "intrinsics.json", CAMERA)
    depth = frame(480, 640, random)
    for name, title in DEPTH_FORMATS.items():
        path = folder / name
        path.write_bytes(encoders.DEPTHS[name](depth))
        yield from beside_peers(
            title, path, depth.size, np.abs(read_scan(path).points[:, 2] - depth.ravel()).max()
        )
    yield from growth(folder, points, (1, 10) if bench.quick else (1, 10, 100))


def dome(height, width, random):
    y, x = np.mgrid[-100 : 100 : height * 1j, -80 : 80 : width * 1j]
    z = -600 - (x**2 + y**2) / 200
    points = np.stack([x, y, z], axis=-1).reshape(-1, 3) + random.normal(0, 0.1, (x.size, 3))
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    return points.round(3), (corner + np.array([0, 1, width, 1, width + 1, width])).reshape(-1, 3)


def frame(height, width, random):
    distance = -dome(height, width, random)[0][:, 2].reshape(height, width)
    return np.rint(random.normal(distance, 1)).astype(np.uint16)


def beside_peers(title, path, count, error):
    ours = Row(f"Read {title}", "Python", f"{count:,} points", best_time(partial(read_scan, path)))
    ours.accuracy = f"off by at most {error:.0e} mm" if error else "exact"
    others = peers(path)
    for peer, read in others.items():
        yield Row(
            **vars(ours) | {"peer": peer, "peer_seconds": best_time(partial(read, str(path)), repeat=2)}
        )
    if not others:
        yield ours


def peers(path):
    suffix, found = path.suffix, {}
    if open3d and path.name in MESH_FORMATS and suffix != ".wrl":
        found["Open3D"] = open3d.io.read_triangle_mesh
    elif open3d and suffix in (".ply", ".pcd", ".xyz", ".pts"):
        found["Open3D"] = open3d.io.read_point_cloud
    elif open3d and suffix == ".png":
        found["Open3D"] = open3d_depth
    if suffix in (".ply", ".obj", ".off", ".stl", ".glb", ".xyz"):
        found["trimesh"] = partial(trimesh.load, process=False)
    return found | {
        ".ply": {"pyminiply": pyminiply.read},
        ".pcd": {"pypcd4": lambda name: PointCloud.from_path(name).numpy(("x", "y", "z"))},
        ".xyz": {"NumPy": np.loadtxt},
        ".npy": {"NumPy, with a check for holes": numpy_points},
        ".gz": {"NumPy": numpy_frgc},
    }.get(suffix, {})


def open3d_depth(name):
    intrinsic = open3d.camera.PinholeCameraIntrinsic(640, 480, CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy)
    return open3d.geometry.PointCloud.create_from_depth_image(open3d.io.read_image(name), intrinsic)


def numpy_points(name):
    points = np.load(name)
    return points[np.isfinite(points).all(axis=1)]


def numpy_frgc(name):
    with gzip.open(name) as file:
        planes = np.loadtxt(file, skiprows=3)
    return planes[1:, planes[0] == 1].T


def growth(folder, points, repeats):
    """The same points many times over, which costs a reader as much as new ones."""
    writers = {
        "cloud.ply": lambda times: writing.ply_bytes(np.tile(points.astype("f4"), (times, 1))),
        "scan.xyz": lambda times: encoders.xyz(points, None) * times,
        "scan.obj": lambda times: (folder / "scan.obj").read_bytes() * times,
    }
    for name, content in writers.items():
        path = folder / f"large-{name}"
        for times in repeats:
            path.write_bytes(content(times))
            run = run_command(sys.executable, "-c", TIMED_READ, folder / name, path)
            seconds, count = run.stdout.split()
            title = f"Growth: {(MESH_FORMATS | CLOUD_FORMATS)[name]}"
            size = f"{int(count):,} points, {path.stat().st_size / 1e6:,.0f} MB"
            yield Row(title, "Python", size, float(seconds), peak_bytes=run.peak_bytes)
        path.unlink()
