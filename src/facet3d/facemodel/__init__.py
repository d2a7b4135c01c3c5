"""The built-in head model, and the scan simulator that stands on it."""

from facet3d.facemodel.dataset import simulate
from facet3d.facemodel.expressions import EXPRESSIONS
from facet3d.facemodel.sensors import SENSORS, Sensor, depth_camera
from facet3d.facemodel.simulator import SimulatedScan, simulate_scan

__all__ = ["EXPRESSIONS", "SENSORS", "Sensor", "SimulatedScan", "depth_camera", "simulate", "simulate_scan"]
