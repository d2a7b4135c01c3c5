"""The loss, on the raw score that ships."""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from facet3d.matching.default.matcher import FEATURES, distances

_SHARPNESS = 40.0  # nats of evidence to a unit of raw score
_GALLERY_SIZE = 300
_HOPELESS = 6.0  # nats of shortfall, from which a pair counts less and less
_REDUNDANCY_COST = 0.06


def loss_of(templates: Tensor) -> Tensor:
    """For (sites, people, scans, features) templates.

    Only people of one site are set against each other, so that nothing is gained by recognising a camera, a
    cover or a population. Each genuine pair must beat its own probe's strangers, which ranks well, and those
    of all sites, which makes one threshold fit them all.
    """
    sites, people, scans, _ = templates.shape
    flat = templates.flatten(1, 2)
    scores = -_SHARPNESS * distances(flat, flat)
    person = torch.arange(people).repeat_interleave(scans)
    same = person[:, None] == person
    genuine = scores[:, same & ~torch.eye(len(same), dtype=torch.bool)].view(sites, -1, scans - 1)
    own = scores.masked_fill(same, -math.inf).logsumexp(2, keepdim=True) + math.log(
        _GALLERY_SIZE / (len(same) - scans)
    )
    everyone = own.flatten().logsumexp(0) - math.log(own.numel())
    shortfalls = torch.stack([softplus(own - genuine), softplus(everyone - genuine)])
    misses = _HOPELESS * (shortfalls / _HOPELESS).log1p().mean()

    # Strangers' scores spread least when all features are used alike.
    directions = torch.nn.functional.normalize(templates.flatten(0, 2)[:, :FEATURES])
    moments = directions.T @ directions / len(directions)
    return misses + _REDUNDANCY_COST * FEATURES * moments.square().sum()
