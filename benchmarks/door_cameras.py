"""How many are named at a door, by camera and distance.

    python benchmarks/door_cameras.py [--people 60] [--seed 0]

facet3d's own simulated people enrol at 0.5 m and come back on another day, three in ten with an expression.
Each stands for 1.5 s. Half are in one gallery and half in another, where they count as strangers.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from facet3d import Gallery, live
from facet3d.facemodel.expressions import EXPRESSIONS
from facet3d.facemodel.hall import Figure, Hall, head_turn, visit
from facet3d.parallel import ordered_map

# Focal length in pixels and baseline in mm. The error is 0.08 pixels of disparity for each.
CAMERAS = {"D435": (425, 50), "D455": (425, 95), "D415": (940, 55)}
DISTANCES = (500, 650, 800, 1000)


def hall_for(camera: str, distance: float, seed: int) -> Hall:
    """It films only the head, which is quicker."""
    focal, baseline = CAMERAS[camera]
    size = int(focal * 280 / distance)
    return Hall(seed, size, size, focal, noise=0.08 * 1e6 / (focal * baseline))


def names(gallery: Gallery, film: list[live.Frame]) -> list[str]:
    return [event.name for event in live.watch(gallery, film) if event.name]


def measure(camera: str, people: int, seed: int) -> str:
    rng, named, strangers = np.random.default_rng(seed), dict.fromkeys(DISTANCES, 0), 0
    with tempfile.TemporaryDirectory() as folder:
        galleries = [Gallery(Path(folder, f"{half}.db")) for half in range(2)]
        for person in range(people):
            film = hall_for(camera, 500, seed).film(
                head_turn(Figure(person, seed=seed), 500, frames=30, seed=person)
            )
            live.enroll(galleries[person % 2], str(person), film, force=True)
        for person in range(people):
            for day, distance in enumerate(DISTANCES, 1):
                expression = str(rng.choice(list(EXPRESSIONS)[1:])) if rng.random() < 0.3 else "neutral"
                figure, sway = Figure(person, day, seed=seed, expression=expression), int(rng.integers(2**31))
                script = visit(figure, distance, walk=0, stand=22, gap=0, seed=sway)
                film = list(hall_for(camera, distance, seed).film(script))
                named[distance] += names(galleries[person % 2], film) == [str(person)]
                strangers += bool(names(galleries[1 - person % 2], film))
        for gallery in galleries:
            gallery.close()
    shares = " | ".join(f"{count / people:.0%}" for count in named.values())
    return f"| {camera} | {shares} | {strangers} of {people * len(DISTANCES)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print("| Like a |", *(f"{distance / 1000} m |" for distance in DISTANCES), "Strangers named |")
    print(*ordered_map(lambda camera: measure(camera, given.people, given.seed), CAMERAS), sep="\n")


if __name__ == "__main__":
    main()
