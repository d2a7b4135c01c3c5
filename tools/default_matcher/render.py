"""Stage 1: simulate the training faces, a shard at a time. A second run goes on where the first stopped."""

import functools
from pathlib import Path

import numpy as np

from facet3d import tensorfile
from facet3d.files import write_private
from facet3d.parallel import ordered_map
from facet3d.registration import Face, grid
from tools.world.sites import World

PEOPLE, SCANS = 16, 3  # at a site, and of a person
_SITES_IN_A_SHARD = 64

# A large gallery holds look-alikes of everybody, and a few people drawn at random hold none.
_FAMILIES, _LIKENESS = 4, 0.35


def site_faces(world: World, seed: tuple[int, ...]) -> list[Face]:
    rng = np.random.default_rng(seed)
    site = world.site(rng)
    families, own = (site.people(rng, count) - site.ancestor for count in (_FAMILIES, PEOPLE))
    shared = families.repeat(PEOPLE // _FAMILIES, axis=0)
    people = site.ancestor + _LIKENESS**0.5 * shared + (1 - _LIKENESS) ** 0.5 * own
    return [site.face(rng, person) for person in people for _ in range(SCANS)]


def render(world: World, folder: Path, sites: int) -> None:
    """Each shard holds `depth` and `observed` as (sites, PEOPLE, SCANS, rows, columns)."""
    folder.mkdir(parents=True, exist_ok=True)
    shape = (-1, PEOPLE, SCANS, *grid.X.shape)
    for number, first in enumerate(range(0, sites, _SITES_IN_A_SHARD)):
        if (file := folder / f"{number:04}.faces").exists():
            continue
        seeds = [(0, number, site) for site in range(min(_SITES_IN_A_SHARD, sites - first))]
        faces = [face for own in ordered_map(functools.partial(site_faces, world), seeds) for face in own]
        arrays = {
            "depth": np.array([face.depth for face in faces], np.float16).reshape(shape),
            "observed": np.array([face.observed for face in faces]).reshape(shape),
        }
        write_private(file, tensorfile.pack(arrays, {}))
