"""Users' programs rest on these names. Add to the list freely; to take one away breaks them."""

import importlib
import re
from pathlib import Path

import pytest

import facet3d

ROOT = Path(__file__).parents[1]
PUBLIC = {
    "facet3d": (
        "Camera Candidate Change ClusterError Comparison Dataset DatasetError DeviceKey Enrolment "
        "Estimate Evaluation Face Facet3DError Gallery GalleryBusyError GalleryError Identification "
        "Method MissingExtraError Model ModelError NameTakenError Person Result Scan ScanError "
        "Recognition Restoration ServiceError SourceError "
        "StoredScan TooFewScansError UnknownPersonError UsageError compare evaluate load_dataset "
        "read_scan register register_all simulate train"
    ),
    "facet3d.batch": "connect",
    "facet3d.errors": (
        "ClusterError DatasetError Facet3DError GalleryError MissingExtraError ModelError ScanError "
        "ServiceError SourceError TooFewScansError UnknownPersonError UsageError"
    ),
    "facet3d.evaluation": "evaluate_scores",
    "facet3d.facemodel": "Sensor depth_camera simulate_scan",
    "facet3d.live": "Event Frame LiveCamera PROMPTS Step enroll watch",
    "facet3d.matching": "FaceSet Rates Roster as_method",
    "facet3d.metrics": "Errors",
    "facet3d.pictures": "comparison difference_map png shaded",
    "facet3d.projections": "Blocks CloudDFT DCT DFT Eigenfaces Fisherfaces ICA NMF RadialDFT",
    "facet3d.registration.grid": "X Y",
    "facet3d.representations": "DepthImage SurfaceNormals depth_image distance_volume ordered_cloud",
    "facet3d.scans": "Camera Lens Scan Upload as_scan load_dataset read_camera read_scan",
    "facet3d.scans.writing": "write_camera write_depth_png write_ply write_xyz",
    "facet3d.service": "Live Settings create_app",
}


@pytest.mark.parametrize("module", PUBLIC)
def test_each_name_is_exported(module):
    home = importlib.import_module(module)
    for name in PUBLIC[module].split():
        assert hasattr(home, name) and name in getattr(home, "__all__", [name])


def test_the_top_level_exports_nothing_else():
    assert set(facet3d.__all__) == set(PUBLIC["facet3d"].split())


def test_the_manual_lists_the_same_names():
    listed = {"facet3d": set()}
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    for section in re.findall(r"^## (?:The public interface|Errors)\n(.*?)(?=^## |\Z)", page, re.M | re.S):
        for first, second in re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.M):
            if first.startswith("`facet3d."):
                listed[first.strip("`")] = set(re.findall(r"`(\w+)`", second))
            else:
                listed["facet3d"].update(re.findall(r"`(\w+)`", first))
    assert listed == {module: set(names.split()) for module, names in PUBLIC.items()}


def test_the_examples_import_only_public_names():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    imports = re.findall(r"^from (facet3d[\w.]*) import (.+)$", text, re.M)
    assert imports
    for module, names in imports:
        assert set(names.split(", ")) <= set(PUBLIC[module].split()), module
