"""Loads or compiles the kernels at the start, so that the first person at the door does not wait."""

import io
from contextlib import suppress

import numpy as np

from facet3d.errors import ScanError
from facet3d.gallery import Gallery
from facet3d.registration import grid, reference_face
from facet3d.scans import Camera, Upload
from facet3d.scans.writing import camera_bytes, depth_png_bytes, ply_bytes


def warm_up(gallery: Gallery) -> None:
    face = np.stack([grid.X, grid.Y, reference_face().depth], axis=-1)[grid.CROP]
    text = io.BytesIO()
    np.savetxt(text, face, "%.2f")
    wall = depth_png_bytes(np.full((64, 64), 500)), camera_bytes(Camera(64, 64, 64, 64, 32, 32))
    for upload in (
        Upload("a.ply", ply_bytes(face)),
        Upload("a.xyz", text.getvalue()),
        Upload("a.png", *wall),
    ):
        with suppress(ScanError):
            gallery.identify(upload, record=False)
