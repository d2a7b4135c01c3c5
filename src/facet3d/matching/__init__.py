"""From faces to templates, scores and decisions.

A `method` is a recipe: one from `paper`, a plain `embedding`, a user's `own`, or the `default` network.
`training` fits it, which gives a `matcher` of templates, and adds a `calibration` of its scores. The two
together are a `model`, which makes a `decision`.
"""

from facet3d.matching.calibration.curve import Calibration, Sample
from facet3d.matching.calibration.impostors import calibrate
from facet3d.matching.decision import DEFAULT_FMR, DEFAULT_FPIR, Candidate, Comparison, Identification, Rates
from facet3d.matching.faceset import FaceSet
from facet3d.matching.matcher import Matcher, encode_all
from facet3d.matching.method import METHOD_NAMES, Method, as_method
from facet3d.matching.model import Model, as_model, compare
from facet3d.matching.paper.mahalanobis import MahalanobisMatcher
from facet3d.matching.paper.names import BASELINES, PAPER_METHODS
from facet3d.matching.paper.ranking import ranking_scores
from facet3d.matching.roster import Roster
from facet3d.matching.training import train_model

__all__ = [
    "BASELINES",
    "DEFAULT_FMR",
    "DEFAULT_FPIR",
    "METHOD_NAMES",
    "PAPER_METHODS",
    "Calibration",
    "Candidate",
    "Comparison",
    "FaceSet",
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
    "encode_all",
    "ranking_scores",
    "train_model",
]
