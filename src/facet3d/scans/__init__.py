"""Scan files and dataset folders, as users have them."""

from facet3d.scans.camera import Camera, CameraSource, Lens, read_camera
from facet3d.scans.datasets import LAYOUTS, load_dataset
from facet3d.scans.datasets.dataset import Dataset, Entry, Skipped
from facet3d.scans.datasets.files import find_scans
from facet3d.scans.datasets.manifest import is_manifest
from facet3d.scans.reading import ScanSource, Upload, as_scan, read_scan
from facet3d.scans.scan import Scan

__all__ = [
    "LAYOUTS",
    "Camera",
    "CameraSource",
    "Dataset",
    "Entry",
    "Lens",
    "Scan",
    "ScanSource",
    "Skipped",
    "Upload",
    "as_scan",
    "find_scans",
    "is_manifest",
    "load_dataset",
    "read_camera",
    "read_scan",
]
