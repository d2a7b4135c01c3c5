"""Stage 4: the error rates of two scans with no gallery, from sites that training never saw."""

from dataclasses import replace

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching import Calibration, Matcher, Sample
from facet3d.parallel import ordered_map
from facet3d.registration import DEFAULT_MIN_QUALITY, Face
from tools.world.sites import World

# How much people differ, where the ICT model's differ by 1.
SPREAD = 0.8

# Multiplies the measured rates. Without it, `compare` just misses its promise on another family of heads.
_MARGIN = 2.0

# Two scans that are said to be one person's are doubted below this score. The sites' own genuine pairs are no
# guide to that, since they include ruined scans on purpose.
_FLOOR_SCORE = 0.9


def site_faces(world: World, number: int, count: int) -> list[Face]:
    rng = np.random.default_rng([1, number])
    site = replace(world.site(rng, built_in_share=0, unusual_share=0), spread=SPREAD, cover=None)
    return [site.face(rng, person) for person in site.people(rng, count)]


def strangers_scores(matcher: Matcher, faces: list[Face]) -> Floats:
    templates = matcher.encode([face for face in faces if face.quality >= DEFAULT_MIN_QUALITY])
    return matcher.compare(templates, templates)[np.triu_indices(len(templates), 1)]


def calibration(matcher: Matcher, world: World, sites: int, people: int) -> Calibration:
    """Only people of one site are compared, so that all that they share is allowed for."""
    each = ordered_map(lambda site: strangers_scores(matcher, site_faces(world, site, people)), range(sites))
    scores = np.concatenate(list(each))
    curve = Calibration.fit([Sample(scores, len(scores))], source="simulation", margin=_MARGIN, cosines=True)
    return replace(curve, floor=float(np.interp(_FLOOR_SCORE, curve.levels, curve.raw)))
