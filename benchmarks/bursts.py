"""Bursts of real depth frames, through `enroll` and `identify`.

    python benchmarks/bursts.py MANIFEST

The manifest has the columns `pose` (0 to 8, with 3 to 5 level) and `expression` (0 to 5, with 2 neutral).
Neutral frames are enrolled. A burst is five frames of the other expressions, in one pose or in any. A
mixed burst has one frame of somebody else in place of the last.
"""

import csv
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from open_set import remembering

from facet3d import Face, Gallery, ScanError, register_all


def answer(gallery, burst):
    try:
        return gallery.identify(*burst).name
    except ScanError as refusal:
        return refusal.hint or refusal.code


def trial(frames, enrolled_poses, probe_poses):
    rng, people = np.random.default_rng(0), sorted({person for person, _, _ in frames})

    def faces(person, poses, neutral):
        return [
            face
            for (who, pose, look), face in frames.items()
            if who == person and pose in poses and (look == 2) == neutral
        ]

    bursts = {
        "one pose": [(person, faces(person, [pose], False)) for person in people for pose in probe_poses]
    }
    bursts["any poses"] = [
        (person, rng.choice(faces(person, probe_poses, False), 5, replace=False))
        for person in people
        for _ in range(20)
    ]
    bursts["any poses, mixed"] = [
        (
            person,
            [*burst[:4], rng.choice(faces(rng.choice(sorted({*people} - {person})), probe_poses, False))],
        )
        for person, burst in bursts["any poses"]
    ]
    counts = {kind: Counter() for kind in bursts}
    for absent in [None, *people]:
        with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "gallery.db")) as gallery:
            pairs = [
                (person, face)
                for person in people
                if person != absent
                for face in faces(person, enrolled_poses, True)
            ]
            refused = sum(isinstance(result, ScanError) for result in gallery.enroll_many(pairs))
            if not absent:
                print(f"poses {list(enrolled_poses)} enrolled: {refused} of {len(pairs)} frames refused")
            for kind, own in bursts.items():
                for person, burst in own:
                    if absent in (None, person):
                        name = answer(gallery, burst)
                        outcome = (
                            "named"
                            if name == person
                            else "TAKEN FOR ANOTHER"
                            if name in people
                            else name or "unknown"
                        )
                        counts[kind][f"left out, {outcome}" if absent else outcome] += 1
    for kind, count in counts.items():
        print(f"  {len(bursts[kind])} bursts in {kind}: {dict(count)}")


def main():
    manifest = Path(sys.argv[1])
    rows = list(csv.DictReader(manifest.read_text().splitlines()))
    results = zip(rows, register_all(manifest.parent / row["path"] for row in rows), strict=True)
    frames = {
        (row["person"], int(row["pose"]), int(row["expression"])): face
        for row, face in results
        if isinstance(face, Face)
    }
    with remembering({None: frames.values()}):
        trial(frames, range(9), range(9))
        trial(frames, [3, 4, 5], [0, 1, 2, 6, 7, 8])


if __name__ == "__main__":
    main()
