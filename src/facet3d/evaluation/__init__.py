"""Protocols, error rates with intervals, and reports. `pipeline.evaluate` names the steps."""

from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.pipeline import evaluate, evaluate_scores
from facet3d.evaluation.protocols import PROTOCOLS
from facet3d.evaluation.result import Estimate, Result

__all__ = ["PROTOCOLS", "Estimate", "Evaluation", "Result", "evaluate", "evaluate_scores"]
