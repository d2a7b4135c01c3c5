"""Stage 4: the error rates of two scans with no gallery, from sites that training never saw."""

from dataclasses import replace

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching import Calibration, Matcher, Sample
from facet3d.parallel import ordered_map
from facet3d.registration import DEFAULT_MIN_QUALITY, Face
from tools.world.sites import World

_PEOPLE = 200  # at a site; each has one scan, and the first few a second
_REPEATED = 15

# How much people differ, where the ICT model's differ by 1.
SPREAD = 1.0


def site_faces(world: World, number: int) -> list[Face]:
    rng = np.random.default_rng([1, number])
    site = replace(world.site(rng, built_in_share=0, unusual_share=0), spread=SPREAD, cover=None)
    people = site.people(rng, _PEOPLE)
    return [site.face(rng, person) for person in [*people, *people[:_REPEATED]]]


def site_scores(matcher: Matcher, faces: list[Face]) -> tuple[Floats, Floats]:
    """The raw scores of different people at one site, and of the same."""
    templates = matcher.encode(faces)
    scores = matcher.compare(templates, templates[:_PEOPLE])
    usable = np.array([face.quality >= DEFAULT_MIN_QUALITY for face in faces])
    pairs = np.outer(usable, usable[:_PEOPLE])
    return scores[:_PEOPLE][np.triu(pairs[:_PEOPLE], 1)], scores[_PEOPLE:].diagonal()[
        pairs[_PEOPLE:].diagonal()
    ]


def calibration(matcher: Matcher, world: World, sites: int) -> Calibration:
    """Only people of one site are compared, so that all that they share is allowed for."""
    scores = ordered_map(lambda number: site_scores(matcher, site_faces(world, number)), range(sites))
    strangers, genuine = (
        Sample(joined := np.concatenate(kind), len(joined)) for kind in zip(*scores, strict=True)
    )
    return Calibration.fit([strangers], source="simulation", genuine=genuine, cosines=True)
