"""What watching a camera tells."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from facet3d.matching.decision import Status

Cue = Literal["too_far", "too_near", "turned", "cut_off", "occluded"]
Kind = Literal["arrived", "cue", "decision", "left"]

_MORE_KEYS = {"cue": ("hint",), "decision": ("name", "id", "status", "distance")}


class Answer(NamedTuple):
    """A visit's decision. `name` and `id` are None unless it is a match, and `distance` is in mm."""

    name: str | None
    id: str | None
    status: Status
    distance: int


@dataclass(frozen=True)
class Event:
    """Each visit has one `arrived`, any number of `cue`, at most one `decision`, and one `left`.

    Attributes:
        frame: the number of the frame, from 0.
        time: in seconds from the first frame.
        visit: its number, from 0.
        hint: of a cue, what the person should change.
        name: of a decision, who it is. None for a stranger and for a near tie; `status` says which.
        distance: of a decision, mm from the camera to the face.
    """

    event: Kind
    frame: int
    time: float
    visit: int
    hint: Cue | None = None
    name: str | None = None
    id: str | None = None
    status: Status | None = None
    distance: int | None = None

    def to_json(self) -> dict[str, Any]:
        keys = ("event", "frame", "time", "visit", *_MORE_KEYS.get(self.event, ()))
        return {key: getattr(self, key) for key in keys}
