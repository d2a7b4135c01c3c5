"""Loads or compiles the kernels at the start, so that the first person at the door does not wait."""

import io
from contextlib import suppress

import numpy as np

from facet3d.errors import ScanError
from facet3d.gallery import Gallery
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import Tracker
from facet3d.registration import grid, reference_face
from facet3d.scans import Camera, Upload
from facet3d.scans.frame import Frame
from facet3d.scans.writing import camera_bytes, depth_png_bytes, ply_bytes

_DISTANCE, _MARGIN = 800, 40  # mm and pixels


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
    _follow_a_face()


def _follow_a_face() -> None:
    focal = _DISTANCE / grid.PITCH
    depth = np.pad(np.where(grid.CROP, _DISTANCE - reference_face().depth, 0), _MARGIN).astype(np.uint16)
    height, width = depth.shape
    camera = Camera(width, height, focal, focal, width / 2, height / 2)
    tracker, fusion = Tracker(), Fusion()
    for time in (0.0, 0.1):
        sighting = tracker.follow(Frame(depth, camera, time))
        if sighting and sighting.view and fusion.add(sighting.view):
            fusion.face()
