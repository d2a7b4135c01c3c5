"""The one cell that every transaction starts from."""

import json
import secrets
from dataclasses import dataclass
from typing import NamedTuple

from facet3d.gallery.storage.file.cells import document
from facet3d.matching.decision import DEFAULT_FMR, DEFAULT_FPIR

NEVER = 2**63 - 1


def new_stamp() -> int:
    """A stamp is a random number that is drawn again whenever what it stands for changes."""
    return secrets.randbits(63)


class Staging(NamedTuple):
    """An unfinished rebuild: its model's fingerprint, how many people are staged, and when the last was."""

    fingerprint: str
    people: int
    time: int


@dataclass
class State:
    stamp: int = 0  # of the whole gallery

    people: int = 0  # with those who have expired and are not erased yet
    last_number: int = 0
    templates: int = 0  # the slots in use
    slots: int = 0
    index_stamp: int = 0
    dimensions: int = 0  # of a search vector

    model_stamp: int = 0
    fingerprint: str = ""  # of the model and feature code that made the templates
    keeps_model: bool = False  # an earlier release's default was asked for in place of today's
    calibrated: bool = False
    fmr: float = DEFAULT_FMR
    fpir: float = DEFAULT_FPIR
    staging: Staging | None = None

    log_lines: int = 0
    recognitions: int = 0
    retention: int | None = None  # seconds that a recognition is kept; None while none are recorded

    clock: int = 0  # the last time that was believed
    next_expiry: int = NEVER  # of a person
    next_sweep: int = NEVER  # of old recognitions

    def to_bytes(self) -> bytes:
        return document(vars(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "State":
        state = cls(**json.loads(content))
        state.staging = state.staging and Staging(*state.staging)
        return state
