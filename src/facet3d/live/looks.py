"""When to search the gallery during a visit, so that the visit as a whole keeps the promised FPIR."""

import math

from facet3d.gallery import Gallery
from facet3d.live.continuity import Continuity
from facet3d.live.events import Answer, Cue
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import FAR, Sighting, Tracker
from facet3d.matching import Rates
from facet3d.scans.frame import Frame

# Each look has the frames of those before it, so together they give a stranger little more than one chance.
MOST_LOOKS, _SHARE_OF_FPIR = 12, 2 / 3
_FRESH_LOOK = 5  # What one counts as that has none of those frames, after a break in the track.
_FIRST_VIEWS, _GROWTH = 3, 0.035  # The nth look waits for the evidence to grow by n times this share.

# A look would be wasted with more noise than this, or than that while better evidence is on its way.
_MOST_NOISE, _MOST_NOISE_EARLY = 1.2, 0.45  # mm
_WALKING, _EARLY_VIEWS = 200.0, 15  # The first is in mm a second.

# "Unknown" waits for a face this clear from so many views, or for a long look from as near as can be asked.
_CLEAR, _ENOUGH_VIEWS, _CHECK_EVERY = 0.35, 12, 6
_NEAR, _MANY_VIEWS = 700.0, 36


class Looks:
    """One attempt on a gallery. The frames alone decide when it looks, so its timing gives no score away."""

    def __init__(self, gallery: Gallery, fmr: float | None = None, fpir: float | None = None):
        own = gallery.rates
        self._gallery = gallery
        self._rates = Rates(own.fmr if fmr is None else fmr, own.fpir if fpir is None else fpir)
        self._spent = self._near_views = 0
        self._looked_at: Fusion | None = None
        self._evidence = 0.0  # when the fused face was last considered
        self._clear_from = 0.0  # the evidence at which it should be clear
        self._last = (0.0, math.inf)  # the time and distance of the last frame

    def offer(self, sighting: Sighting, fusion: Fusion) -> Answer | None:
        is_posed, views, is_early = sighting.hint is None, len(fusion), self._is_early(sighting)
        self._near_views += is_posed and sighting.distance < _NEAR
        may_be_last = is_posed and views >= _ENOUGH_VIEWS and views % _CHECK_EVERY == 0
        if may_be_last and (self._near_views >= _MANY_VIEWS or fusion.noise <= _CLEAR):
            return self._look(sighting, fusion)

        cost = 1 if self._looked_at in (None, fusion) else _FRESH_LOOK
        has_grown = views >= _FIRST_VIEWS and fusion.evidence >= self._evidence * (
            1 + _GROWTH * (self._spent + 1)
        )
        if not has_grown or self._spent + cost >= MOST_LOOKS:
            return None
        if (is_early or views < _EARLY_VIEWS) and not self._is_clear_early(fusion):
            return None
        self._evidence = fusion.evidence
        if fusion.noise > _MOST_NOISE:
            return None
        self._spent, self._looked_at = self._spent + cost, fusion
        answer = self._look(sighting, fusion)
        return answer if answer.status == "match" else None

    def idle(self, time: float) -> None:
        """Time alone adds no evidence."""

    def close(self) -> None:
        self._looked_at = None

    def _is_early(self, sighting: Sighting) -> bool:
        now = sighting.frame.time or 0
        (then, distance), self._last = self._last, (now, sighting.distance)
        return sighting.distance > FAR or distance - sighting.distance > _WALKING * (now - then)

    def _is_clear_early(self, fusion: Fusion) -> bool:
        """Noise falls with the root of the evidence, which tells when it is worth measuring again."""
        if fusion.evidence < self._clear_from:
            return False
        self._clear_from = fusion.evidence * (fusion.noise / _MOST_NOISE_EARLY) ** 2
        return fusion.noise <= _MOST_NOISE_EARLY

    def _look(self, sighting: Sighting, fusion: Fusion) -> Answer:
        fmr, fpir = self._rates.fmr, self._rates.fpir * _SHARE_OF_FPIR
        found = self._gallery.identify(fusion.face(), top=1, fmr=fmr, fpir=fpir)
        person_id = found.candidates[0].id if found else None
        return Answer(found.name, person_id, found.status, round(sighting.distance))


class SentFrames:
    """A service's side of one visit. It finds the face in each frame itself, and takes nothing on trust."""

    def __init__(self, gallery: Gallery, fmr: float | None = None, fpir: float | None = None):
        self._looks, self._tracker, self._continuity = Looks(gallery, fmr, fpir), Tracker(), Continuity()
        self.hint: Cue | None = None

    def add(self, frame: Frame) -> Answer | None:
        sighting = self._tracker.follow(frame)
        self.hint = sighting.hint if sighting else None
        # Somebody else gets what looks are left, and no fresh ones.
        if sighting and self._continuity.see(sighting) == "fused":
            return self._looks.offer(sighting, self._continuity.fusion)
        return None
