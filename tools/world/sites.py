"""A site: people of one population before one rig. What they share must not make them match."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facet3d.arrays import Floats
from facet3d.facemodel import props
from facet3d.facemodel.fields import facial_field
from facet3d.facemodel.model import head_model
from facet3d.facemodel.simulator import scan_surfaces
from facet3d.registration import Face, reference_face
from facet3d.registration.align.surface import aligned, cropped
from facet3d.registration.face import Placement
from facet3d.registration.pipeline import face_from
from facet3d.scans import Scan
from tools.world import covers
from tools.world.covers import Cover
from tools.world.heads import Heads
from tools.world.ict import ict_model
from tools.world.rigs import Rig, random_rig

# How often everybody at a site wears each cover, and how often one scan anywhere does.
_COVERS = (
    (covers.mask, 0.008, 0.002),
    (covers.hand, 0.02, 0.008),
    (covers.sunglasses, 0.015, 0.006),
    (covers.beard, 0.04, 0.025),
)
_SMOOTH_SHARE = 0.4  # of populations


class View(NamedTuple):
    scan: Scan
    truth: Placement


@dataclass(frozen=True, eq=False)
class Site:
    """
    Attributes:
        ancestor: (V, 3) the population's mean head.
        spread: how much its people differ, where all the model's people differ by 1.
        gains: for each of the model's modes.
        parts: (V, 1) how much more they differ in some parts of the face than in others.
        size: 1 for adults.
        rig: None where each scan has its own.
    """

    heads: Heads
    ancestor: Floats
    spread: float
    gains: Floats
    parts: Floats
    irregularity: float
    size: float
    rig: Rig | None
    cover: Cover | None

    def people(self, rng: Generator, count: int) -> Floats:
        differences = self.heads.differences(rng, count, self.gains, self.irregularity)
        return self.ancestor + self.spread * self.parts * differences

    def view(self, rng: Generator, person: Floats) -> View:
        """One raw scan. Hair and glasses are new each time, so they tell nothing."""
        model, rig = self.heads.model, self.rig or replace(random_rig(rng), stretch=(1, 1))
        shape = self.heads.session(rng, person, rng.random() < 0.4, rig.sensor.warp)
        shape -= shape[model.nose_tip].copy()
        head = self.heads.with_hair(rng, shape)
        if cover := self.cover or _cover(rng, [alone for _, _, alone in _COVERS]):
            head = cover(rng, head)
        surfaces = [head, *(props.glasses(rng, model, shape) if rng.random() < 0.12 else [])]
        surfaces = [surface._replace(vertices=surface.vertices * self.size) for surface in surfaces]

        simulated = scan_surfaces(rng, surfaces, model.nose_tip, rig.sensor)
        if np.count_nonzero(depth := rig.filtered(simulated.depth)) < 300:
            return self.view(rng, person)
        distortion = rig.distortion(rng)
        points = replace(simulated, depth=depth).scan.points @ distortion.T.astype(np.float32)
        return View(
            Scan(points, units_per_mm=1.0),
            Placement(simulated.rotation, distortion @ simulated.nose_tip, 1.0),
        )

    def face(self, rng: Generator, person: Floats) -> Face:
        """One scan, registered from about the true pose, which spares the search."""
        while True:
            scan, truth = self.view(rng, person)
            wobble = Rotation.from_rotvec(rng.normal(0, 0.03, 3)).as_matrix()
            rough = Placement(wobble @ truth.rotation, truth.origin + rng.normal(0, 1.5, 3), 1.0)
            points = cropped(scan, rough)
            if rng.random() < 0.04:  # cut off by the frame's edge
                direction = rng.uniform(0, 2 * np.pi)
                points = points[points[:, :2] @ [np.cos(direction), np.sin(direction)] < rng.uniform(10, 60)]
            face = face_from(aligned(points, rough, reference_face()))
            if face.quality > 0.1:
                return face


class World:
    """Heads of the ICT model and of the built-in one. Without a checkout, of the built-in one alone."""

    def __init__(self, ict_checkout: Path | None, seed: int, stock: int = 800) -> None:
        rng = np.random.default_rng(seed)
        self.built_in = Heads(rng, head_model(), (0.6, 1), stock)
        self.ict = Heads(rng, ict_model(ict_checkout), (0.1, 0.8), stock) if ict_checkout else self.built_in

    def site(self, rng: Generator, built_in_share: float = 0.15, unusual_share: float = 0.12) -> Site:
        heads = self.built_in if rng.random() < built_in_share else self.ict
        mean, modes = heads.model.mean, np.arange(1, len(heads.model.identity) + 1)
        spread = rng.uniform(0.6, 1)
        # A matcher that could count on fine detail would fail where sensors or people show little.
        smooth = rng.random() < _SMOOTH_SHARE
        # What its people lack in variety they share, and no real population has the model's own mean.
        shared = np.full(len(modes), np.sqrt(1.1 - spread**2) * rng.uniform(0.7, 1.3))
        offset, relief = heads.differences(rng, 1, shared, rng.uniform(0.3, 1))[0], 1.0
        if rng.random() < unusual_share:  # far from the mean, and often flatter in the face
            offset, relief = offset * rng.uniform(1, 1.9), rng.uniform(0.75, 1.05)
        return Site(
            heads,
            ancestor=(mean + offset) * np.array([1, 1, relief], np.float32),
            spread=spread,
            gains=(modes / 8) ** rng.normal(-0.22 if smooth else -0.05, 0.1)
            * np.exp(rng.normal(0, 0.15, len(modes))),
            parts=np.exp(0.25 * np.tanh(facial_field(rng, mean, 130, 0)[:, 2:])),
            irregularity=rng.uniform(*heads.irregularity) * (0.25 if smooth else 1),
            size=rng.uniform(0.78, 0.95) if rng.random() < 0.12 else rng.normal(1, 0.02),
            rig=random_rig(rng) if rng.random() < 0.8 else None,
            cover=_cover(rng, [everybody for _, everybody, _ in _COVERS]),
        )


def _cover(rng: Generator, shares: list[float]) -> Cover | None:
    chosen = np.searchsorted(np.cumsum(shares), rng.random())
    return _COVERS[chosen][0](rng) if chosen < len(_COVERS) else None
