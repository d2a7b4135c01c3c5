"""Heads of one model, drawn quickly: the costly random fields are made once, and then mixed."""

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Floats
from facet3d.facemodel import props
from facet3d.facemodel.expressions import draw_drift, draw_expression
from facet3d.facemodel.fields import field
from facet3d.facemodel.model import HeadModel
from facet3d.facemodel.people import Person, draw_differences
from facet3d.facemodel.simulator import random_expression

_MODELLED_KINDS = 3  # the first kinds of `draw_differences` are the model's own modes


class Heads:
    """
    Args:
        irregularity: the range of weights for differences between people that the model's modes lack.
        stock: how many of each kind of field to make.
    """

    def __init__(
        self, rng: Generator, model: HeadModel, irregularity: tuple[float, float], stock: int
    ) -> None:
        self.model, self.irregularity = model, irregularity
        each = range(stock)
        self._irregular = np.array([draw_differences(rng, model)[_MODELLED_KINDS:].sum(0) for _ in each])
        self._at_rest = np.array([draw_expression(rng, model, "neutral") for _ in each])
        self._expressive = np.array([draw_expression(rng, model, random_expression(rng, 1)) for _ in each])
        self._drifts = np.array([draw_drift(rng, model) for _ in each])
        self._warps = np.array([field(rng, model.mean, 280, 3) for _ in each])
        self._hair = [
            props.draw_hair(rng, Person(model, model.mean, rng.uniform(60, 125), rng.random() < 0.15, False))
            for _ in each
        ]
        self._jaw_open = model.expression[model.units.index("jawOpen")]

    def differences(self, rng: Generator, count: int, gains: Floats, irregularity: float) -> Floats:
        """(count, V, 3) how some people differ from the mean head, given `gains` on the model's modes."""
        weights = (rng.normal(size=(count, len(gains))) * gains).astype(np.float32)
        irregular = np.array([_mixed(rng, self._irregular, 6) for _ in range(count)])
        return np.asarray(np.tensordot(weights, self.model.identity, 1) + irregularity * irregular)

    def session(self, rng: Generator, shape: Floats, expressive: bool, warp: float) -> Floats:
        """The shape on one day and in one moment, bent by a sensor's calibration error of `warp` mm."""
        shape = (
            shape
            + _one(rng, self._at_rest)
            + _mixed(rng, self._drifts, 2)
            + warp * _mixed(rng, self._warps, 2)
        )
        if expressive:
            shape += rng.uniform(0.6, 1.1) * _one(rng, self._expressive)
            if rng.random() < 0.3:
                shape += rng.uniform(0, 0.5) * _one(rng, self._expressive)
            if rng.random() < 0.2:
                shape += rng.uniform(0.2, 1) * self._jaw_open
        return shape

    def with_hair(self, rng: Generator, shape: Floats) -> props.Surface:
        return props.head_with_hair(self.model, shape, self._hair[rng.integers(len(self._hair))])


def _one(rng: Generator, stock: Floats) -> Floats:
    return np.asarray(stock[rng.integers(len(stock))])


def _mixed(rng: Generator, stock: Floats, count: int) -> Floats:
    """A new field of the stock's kind and size."""
    weights = rng.normal(size=count).astype(np.float32)
    return np.tensordot(weights / np.linalg.norm(weights), stock[rng.integers(len(stock), size=count)], 1)
