"""A record of who a model was trained on that holds no names, though it confirms a name that is guessed."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Trainees:
    salt: str
    digests: tuple[str, ...]

    @classmethod
    def of(cls, names: Iterable[object]) -> "Trainees":
        distinct = sorted({str(name) for name in names})
        # Drawn from the names themselves, so that the same training gives the same file.
        salt = _digest(distinct)
        return cls(salt, tuple(sorted(_digest([salt, name]) for name in distinct)))

    def count_among(self, names: Iterable[object]) -> int:
        return len({_digest([self.salt, str(name)]) for name in names}.intersection(self.digests))


def _digest(texts: list[str]) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]
