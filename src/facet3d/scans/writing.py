"""Files that MeshLab, Open3D and `read_scan` open."""

import io
import json
import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facet3d.errors import UsageError
from facet3d.scans.camera import Camera

_LARGEST_COUNT = 65534


def write_ply(path: str | os.PathLike[str], points: ArrayLike, triangles: ArrayLike | None = None) -> None:
    Path(path).write_bytes(ply_bytes(points, triangles))


def write_xyz(path: str | os.PathLike[str], points: ArrayLike, decimals: int = 3) -> None:
    values = np.asarray(points)
    row = f"%.{decimals}f %.{decimals}f %.{decimals}f\n"
    Path(path).write_bytes((row * len(values) % tuple(values.ravel().tolist())).encode())


def write_depth_png(path: str | os.PathLike[str], depth_mm: ArrayLike, *, depth_scale: float = 1000) -> None:
    Path(path).write_bytes(depth_png_bytes(depth_mm, depth_scale=depth_scale))


def write_camera(path: str | os.PathLike[str], camera: Camera) -> None:
    Path(path).write_bytes(camera_bytes(camera))


def ply_bytes(points: ArrayLike, triangles: ArrayLike | None = None) -> bytes:
    """Binary PLY, in float32."""
    vertices = np.asarray(points, "<f4")
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    body = vertices.tobytes()
    if triangles is not None:
        corners = np.asarray(triangles).reshape(-1, 3)
        faces = np.empty(len(corners), [("size", "u1"), ("corners", "<i4", 3)])
        faces["size"], faces["corners"] = 3, corners
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        body += faces.tobytes()
    return "\n".join([*header, "end_header\n"]).encode() + body


def depth_png_bytes(depth_mm: ArrayLike, *, depth_scale: float = 1000) -> bytes:
    """16-bit PNG with `depth_scale` counts to the metre. Holes, given as NaN or 0, are written as 0."""
    from PIL import Image

    counts = np.nan_to_num(np.rint(np.asarray(depth_mm, float) * (depth_scale / 1000)), posinf=0, neginf=0)
    if counts.min() < 0 or counts.max() > _LARGEST_COUNT:
        raise UsageError(
            f"Depths must lie between 0 and {_LARGEST_COUNT * 1000 / depth_scale:g} mm at this scale."
        )
    content = io.BytesIO()
    Image.fromarray(counts.astype(np.uint16)).save(content, "PNG", compress_level=3)
    return content.getvalue()


def camera_bytes(camera: Camera) -> bytes:
    """Open3D's JSON, whose matrix runs column by column, with ROS's fields for the lens."""
    matrix = [float(cell) for cell in (camera.fx, 0, 0, 0, camera.fy, 0, camera.cx, camera.cy, 1)]
    fields: dict[str, object] = {
        "width": int(camera.width),
        "height": int(camera.height),
        "intrinsic_matrix": matrix,
    }
    if camera.depth_scale is not None:
        fields["depth_scale"] = float(camera.depth_scale)
    if not math.isclose(camera.fx, camera.fy, rel_tol=0.05):
        fields["pixel_aspect"] = float(camera.fy / camera.fx)
    if camera.lens is not None:
        fields |= {"distortion_model": camera.lens.model, "distortion_coefficients": camera.lens.coefficients}
    return (json.dumps(fields) + "\n").encode()
