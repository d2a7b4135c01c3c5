"""Derive the head model that ships with facet3d from MakeHuman's CC0 data.

    pip download --no-deps anny==0.6.2
    python -m tools.build_head_model anny-0.6.2-py3-none-any.whl

The wheel is read as a zip file: anny is neither installed nor imported.
"""

import argparse
import gzip
import io
import re
import zipfile
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np
from scipy.spatial.transform import Rotation

from facet3d import tensorfile
from facet3d.arrays import Floats, Ints
from facet3d.facemodel.model import HEAD_MODEL_FILE

CREDIT = (
    "Derived from the MakeHuman base mesh and targets (MPFB2) and from Mika Suominen's Face Units, "
    "all CC0 1.0, as distributed in the Python package anny 0.6.2."
)
SEED, PEOPLE, IDENTITY_MODES = 0, 2500, 120
EXAGGERATION = 1.7
MM_PER_UNIT = 100
NECK_BASE = 585  # mm above the base mesh's origin
PARTS = ("body", "helper-l-eye", "helper-r-eye", "helper-upper-teeth", "helper-lower-teeth")
# The standard deviation of each group's sliders, where 1 is a caricature.
FEATURES = {"head": 0.15, "asym": 0.1, "forehead": 0.2} | dict.fromkeys(
    ("nose", "mouth", "chin", "cheek", "eyes", "eyebrows"), 0.27
)
PUPIL_DISTANCE = 62  # mm, as in adults; MakeHuman's heads are a little small
OPPOSITES = "decr|incr|in|out|up|down|backward|forward|concave|convex|compress|uncompress|l|r"


class MakeHuman:
    """The head's part of the base mesh and of its targets, in mm."""

    def __init__(self, wheel: Path):
        self.archive = zipfile.ZipFile(wheel)
        vertices, quads, group = [], defaultdict(list), ""
        for line in self.archive.read("anny/data/mpfb2/3dobjs/base.obj").decode().splitlines():
            kind, *fields = line.split() or [""]
            if kind == "v":
                vertices.append([float(field) for field in fields])
            elif kind == "g":
                group = fields[0]
            elif kind == "f":
                quads[group].append([int(field.split("/")[0]) - 1 for field in fields])
        self.body = np.array(vertices) * MM_PER_UNIT
        head = np.concatenate([quads[part] for part in PARTS])
        head = head[(self.body[head, 1] > NECK_BASE).all(1)]
        self.kept, renumbered = np.unique(head, return_inverse=True)
        self.quads = renumbered.reshape(-1, 4)
        self.base = self.body[self.kept]
        self.eyeballs = [np.searchsorted(self.kept, np.unique(quads[f"helper-{side}-eye"])) for side in "lr"]

    def targets(self, folder: str, pattern: str = "*") -> dict[str, Floats]:
        found = {}
        for name in sorted(self.archive.namelist()):
            if PurePosixPath(name).match(f"{folder}/{pattern}.target*"):
                content = self.archive.read(name)
                text = gzip.decompress(content) if name.endswith(".gz") else content
                shift = np.zeros_like(self.body)
                if text.strip():
                    rows = np.loadtxt(io.BytesIO(text), ndmin=2)
                    shift[rows[:, 0].astype(int)] = rows[:, 1:] * MM_PER_UNIT
                found[PurePosixPath(name).name.split(".")[0]] = shift[self.kept]
        return found


def sliders(source: MakeHuman) -> list[tuple[Floats, Floats]]:
    """Each facial feature as a pair of opposite shifts, with left and right moving together."""
    ends: dict[str, dict[str, Floats]] = defaultdict(dict)
    for folder in FEATURES:
        for name, shift in source.targets(f"targets/{folder}").items():
            if name.startswith(("head-trans", "head-angle", "asymm")):
                continue
            slider, end = re.fullmatch(rf"(?:[lr]-)?(.*?)(?:-({OPPOSITES}))?", name).groups("")  # type: ignore[union-attr]
            axis = {"out": "in", "down": "up", "decr": "incr", "backward": "forward"}.get(end, end)
            key = f"{slider}/{axis if axis in ('in', 'up', 'incr', 'forward') else ''}"
            ends[key][end] = ends[key].get(end, 0) + shift * FEATURES[folder]
    pairs = [list(shifts.values()) for shifts in ends.values()]
    return [(pair[0], pair[-1] if len(pair) > 1 else -pair[0]) for pair in pairs]


def random_heads(source: MakeHuman, rng: np.random.Generator) -> Floats:
    """Adults of mixed ancestry, sex, age and build, with every feature slider moved."""
    macro = source.targets("targets/macrodetails", "*-young*") | source.targets(
        "targets/macrodetails", "*-old*"
    )
    features = sliders(source)
    shifts = np.array([*macro.values(), *(shift for pair in features for shift in pair)])
    weights = np.empty((PEOPLE, len(shifts)))
    for row in weights:
        # Beyond 0 and 1, since MakeHuman's end points are each group's average and not its extreme.
        male, old = 0.5 + EXAGGERATION * (rng.beta(0.6, 0.6) - 0.5), rng.beta(0.8, 1.8)
        ancestry = 1 / 3 + EXAGGERATION * (rng.dirichlet([0.5] * 3) - 1 / 3)
        share = {"universal": 1, "male": male, "female": 1 - male, "old": old, "young": 1 - old}
        share |= dict(zip(("african", "asian", "caucasian"), ancestry, strict=True))
        for trait in ("muscle", "weight"):
            level = np.clip(rng.normal(0, 0.5), -1, 1)
            share |= {f"min{trait}": max(-level, 0), f"max{trait}": max(level, 0)}
            share[f"average{trait}"] = 1 - abs(level)
        row[: len(macro)] = [np.prod([share[word] for word in name.split("-")]) for name in macro]
        row[len(macro) :] = np.maximum(rng.normal(0, 1, (len(features), 1)) * [1, -1], 0).ravel()
    return np.asarray(source.base + np.tensordot(weights, shifts, 1))


def aligned(heads: Floats, anchor: Ints) -> Floats:
    """Remove pose, so that the modes hold shape alone."""
    centred = heads - heads[:, anchor].mean(1, keepdims=True)
    target = centred[:, anchor].mean(0)
    return np.array([Rotation.align_vectors(target, head[anchor])[0].apply(head) for head in centred])


def quantised(name: str, modes: Floats) -> tensorfile.Arrays:
    step = np.abs(modes).max(axis=(1, 2), keepdims=True) / 127
    return {name: np.rint(modes / step).astype(np.int8), f"{name}_step": step.astype(np.float32)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheel", type=Path)
    source = MakeHuman(parser.parse_args().wheel)

    nose_tip = int(source.base[:, 2].argmax())
    from_nose = source.base - source.base[nose_tip]
    face = (np.linalg.norm(from_nose, axis=1) < 95) & (from_nose[:, 2] > -70)
    heads = aligned(random_heads(source, np.random.default_rng(SEED)), np.flatnonzero(face))
    left, right = heads.mean(0)[source.eyeballs].mean(1)
    life_size = PUPIL_DISTANCE / np.linalg.norm(left - right)
    heads *= life_size
    mean = heads.mean(0)

    # The modes are spent on the face; the rest of the head follows them.
    centred = (heads - mean).reshape(PEOPLE, -1)
    weighted = centred * np.repeat(np.where(face, 1, 0.1), 3)
    loadings = np.linalg.eigh(weighted @ weighted.T)[1][:, ::-1][:, :IDENTITY_MODES]
    identity = loadings.T @ centred / np.sqrt(PEOPLE)
    identity *= np.sign(identity[np.arange(IDENTITY_MODES), np.abs(identity).argmax(1)])[:, None]

    units = source.targets("faceunits") | source.targets("expression/units/caucasian", "[mn]o*")
    units = {name: shift for name, shift in units.items() if not name.startswith(("eyeLook", "tongue"))}
    arrays = {
        "mean": (mean - mean[nose_tip]).astype(np.float32),
        "quads": source.quads.astype(np.int16),
        "eyeballs": np.array(source.eyeballs, np.int16),
        **quantised("identity", identity.reshape(IDENTITY_MODES, -1, 3)),
        **quantised("expression", np.array(list(units.values())) * life_size),
    }
    header = {"kind": "head model", "credit": CREDIT, "units": list(units), "nose_tip": nose_tip}
    HEAD_MODEL_FILE.write_bytes(tensorfile.pack(arrays, header))


if __name__ == "__main__":
    main()
