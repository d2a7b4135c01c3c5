"""Depth images in PNG or TIFF."""

import numpy as np

from facet3d.scans.formats import png, texas
from facet3d.scans.formats.file import ScanFile
from facet3d.scans.formats.npy import scan_of_depth
from facet3d.scans.scan import Scan


def read(file: ScanFile) -> Scan:
    if png.is_plain_depth(file.content):
        return scan_of_depth(png.decode(file.content), file.camera, file.depth_scale)
    from facet3d.scans.formats import pictures  # Pillow is slow to import.

    pixels = pictures.decode(file.content, allow_grey=texas.is_range_image(file.name))
    if pixels.dtype == np.uint8:
        return texas.scan_of_range(pixels)
    return scan_of_depth(pixels, file.camera, file.depth_scale)
