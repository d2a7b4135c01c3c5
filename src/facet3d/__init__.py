"""Recognise people from 3D face scans.

docs/python.md lists the public interface.
Each name is imported on first use, so that a program pays only for the parts that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from facet3d.batch import register_all as register_all
    from facet3d.errors import ClusterError as ClusterError
    from facet3d.errors import DatasetError as DatasetError
    from facet3d.errors import Facet3DError as Facet3DError
    from facet3d.errors import GalleryError as GalleryError
    from facet3d.errors import MissingExtraError as MissingExtraError
    from facet3d.errors import ModelError as ModelError
    from facet3d.errors import ScanError as ScanError
    from facet3d.errors import ServiceError as ServiceError
    from facet3d.errors import SourceError as SourceError
    from facet3d.errors import TooFewScansError as TooFewScansError
    from facet3d.errors import UnknownPersonError as UnknownPersonError
    from facet3d.errors import UsageError as UsageError
    from facet3d.evaluation import Estimate as Estimate
    from facet3d.evaluation import Evaluation as Evaluation
    from facet3d.evaluation import Result as Result
    from facet3d.evaluation import evaluate as evaluate
    from facet3d.facemodel import simulate as simulate
    from facet3d.gallery import Change as Change
    from facet3d.gallery import DeviceKey as DeviceKey
    from facet3d.gallery import Enrolment as Enrolment
    from facet3d.gallery import Gallery as Gallery
    from facet3d.gallery import GalleryBusyError as GalleryBusyError
    from facet3d.gallery import NameTakenError as NameTakenError
    from facet3d.gallery import Person as Person
    from facet3d.gallery import Recognition as Recognition
    from facet3d.gallery import Restoration as Restoration
    from facet3d.gallery import StoredScan as StoredScan
    from facet3d.matching import Candidate as Candidate
    from facet3d.matching import Comparison as Comparison
    from facet3d.matching import Identification as Identification
    from facet3d.matching import Method as Method
    from facet3d.matching import Model as Model
    from facet3d.matching import compare as compare
    from facet3d.registration import Face as Face
    from facet3d.registration import register as register
    from facet3d.scans import Camera as Camera
    from facet3d.scans import Dataset as Dataset
    from facet3d.scans import Scan as Scan
    from facet3d.scans import load_dataset as load_dataset
    from facet3d.scans import read_scan as read_scan
    from facet3d.training import train as train
else:
    _EXPORTS = {
        "batch": ["register_all"],
        "errors": [
            "ClusterError",
            "DatasetError",
            "Facet3DError",
            "GalleryError",
            "MissingExtraError",
            "ModelError",
            "ScanError",
            "ServiceError",
            "SourceError",
            "TooFewScansError",
            "UnknownPersonError",
            "UsageError",
        ],
        "evaluation": ["Estimate", "Evaluation", "Result", "evaluate"],
        "facemodel": ["simulate"],
        "gallery": [
            "Change",
            "DeviceKey",
            "Enrolment",
            "Gallery",
            "GalleryBusyError",
            "NameTakenError",
            "Person",
            "Recognition",
            "Restoration",
            "StoredScan",
        ],
        "matching": ["Candidate", "Comparison", "Identification", "Method", "Model", "compare"],
        "registration": ["Face", "register"],
        "scans": ["Camera", "Dataset", "Scan", "load_dataset", "read_scan"],
        "training": ["train"],
    }
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return [*globals(), *__all__]
