"""Scan files and dataset folders, as users have them."""

from facet3d.scans.camera import Camera, CameraSource, read_camera
from facet3d.scans.reading import ScanSource, as_scan, read_scan
from facet3d.scans.scan import Scan
from facet3d.scans.upload import Upload

__all__ = ["Camera", "CameraSource", "Scan", "ScanSource", "Upload", "as_scan", "read_camera", "read_scan"]
