"""The demo's simulated camera: people walk up in turn, and somebody new comes for each enrolment."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from facet3d.cli.demo_data import SEED
from facet3d.facemodel.hall import FPS, Figure, Hall, Scene, empty, visit
from facet3d.live.sources import frames_of
from facet3d.service import Live
from facet3d.service.live.playing import paced

_NOTE = "Simulated camera. No face here is a real person's."
_NEAR, _FAR = 450, 1000  # mm
_YAWS = {"turn_left": 30, "turn_right": -30}
_MM_A_FRAME, _DEGREES_A_FRAME = 20, 1


class DemoCamera:
    """`people` are the simulator's numbers, and those who come to be enrolled are numbered from `new`."""

    def __init__(self, people: Sequence[int], new: int):
        self._turns = deque(people)
        self._newcomers = itertools.count(new)
        self._prompt: str | None = None

    def live(self) -> Live:
        return Live(paced(frames_of(Hall().film(self._scenes()))), note=_NOTE, on_prompt=self._hear)

    def _hear(self, prompt: str | None) -> None:
        self._prompt = prompt

    def _scenes(self) -> Iterator[Scene]:
        for day in itertools.count(1):
            if self._prompt:
                self._turns.append(person := next(self._newcomers))
                yield from self._following_prompts(Figure(person, day, seed=SEED))
            else:
                scenes = _walking_up(Figure(self._turns[0], day, seed=SEED), day)
                yield from itertools.takewhile(lambda _: not self._prompt, scenes)
                self._turns.rotate(-1)

    def _following_prompts(self, figure: Figure) -> Iterator[Scene]:
        """Afterwards they stay for a moment, and are recognised."""
        distance, yaw, is_done = _FAR, 0, False
        while self._prompt == "done" or (self._prompt and not is_done):
            is_done = self._prompt == "done"
            distance = max(distance - _MM_A_FRAME, _NEAR)
            yaw += _DEGREES_A_FRAME * np.sign(_YAWS.get(self._prompt, 0) - yaw)
            yield figure.at((0, 0, distance), (yaw, 0, 0))
        staying = visit(figure, distance, walk=0, stand=4 * FPS, gap=2 * FPS)
        yield from itertools.takewhile(lambda _: not self._prompt, staying)


def _walking_up(figure: Figure, day: int) -> Iterator[Scene]:
    """Now and then somebody stops too far away at first."""
    yield from empty(FPS)
    if day % 4 == 0:
        yield from visit(figure, _NEAR + 500, walk=FPS, stand=3 * FPS, gap=0, seed=day)
    yield from visit(figure, _NEAR, walk=FPS, stand=4 * FPS, gap=2 * FPS, seed=day)
