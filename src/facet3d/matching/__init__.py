"""From faces to templates, scores and decisions."""

from facet3d.matching.calibration import Calibration, Sample
from facet3d.matching.comparison import compare
from facet3d.matching.decision import DEFAULT_FMR, DEFAULT_FPIR, Candidate, Comparison, Identification, Rates
from facet3d.matching.faceset import FaceSet
from facet3d.matching.impostors import calibrate
from facet3d.matching.mahalanobis import MahalanobisMatcher
from facet3d.matching.matcher import Matcher
from facet3d.matching.method import AnyMethod, Fusion, Method
from facet3d.matching.model import Model, as_model
from facet3d.matching.names import METHOD_NAMES, PAPER_METHODS, as_method
from facet3d.matching.ranking import ranking_scores
from facet3d.matching.roster import Roster
from facet3d.matching.training import train_model

__all__ = [
    "DEFAULT_FMR",
    "DEFAULT_FPIR",
    "METHOD_NAMES",
    "PAPER_METHODS",
    "AnyMethod",
    "Calibration",
    "Candidate",
    "Comparison",
    "FaceSet",
    "Fusion",
    "Identification",
    "MahalanobisMatcher",
    "Matcher",
    "Method",
    "Model",
    "Rates",
    "Roster",
    "Sample",
    "as_method",
    "as_model",
    "calibrate",
    "compare",
    "ranking_scores",
    "train_model",
]
