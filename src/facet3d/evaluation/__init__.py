"""Protocols, error rates with intervals, and reports. `pipeline.evaluate` names the steps."""

from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.pipeline import evaluate
from facet3d.evaluation.protocols import PROTOCOLS
from facet3d.evaluation.result import Estimate, Result
from facet3d.evaluation.scorefile import evaluate_scores

__all__ = ["PROTOCOLS", "Estimate", "Evaluation", "Result", "evaluate", "evaluate_scores"]
