"""What every fitted method can do."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from facet3d.arrays import Floats
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

# Named arrays, and settings that JSON can hold.
State = tuple[Arrays, dict[str, Any]]


class Matcher(Protocol):
    """Turns faces into templates, and compares templates."""

    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """The numbers in a template."""

    @property
    def features(self) -> int:
        """How many of those describe the face's shape."""

    def encode(self, faces: Sequence[Face]) -> Floats:
        """(n, width) float32 templates. A face's template does not depend on the other faces."""

    def pool(self, templates: Floats) -> Floats:
        """One (width,) template from (n, width) of the same person."""

    def compare(self, probes: Floats, people: Floats) -> Floats:
        """(p, g) raw scores. Higher is more alike."""

    def search_vectors(self, templates: Floats) -> Floats:
        """(n, d) vectors whose Euclidean nearness approximates `compare`, for shortlists."""

    def state(self) -> State:
        """What a model file keeps. The class's `from_state` reverses it."""
