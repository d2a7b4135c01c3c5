"""When to search the gallery during a visit, so that the visit as a whole keeps the promised FPIR."""

from facet3d.gallery import Gallery
from facet3d.live.events import Answer, Cue
from facet3d.live.fusion import Fusion
from facet3d.live.tracking import Sighting, Tracker
from facet3d.matching import Rates
from facet3d.scans.frame import Frame

MOST_LOOKS = 6
# Each look has the frames of those before it, so together they give a stranger little more than one chance.
_SHARE_OF_FPIR = 2 / 3
_FIRST_VIEWS, _GROWTH = 3, 1.4  # for the first look, and of the evidence from one look to the next
_MOST_NOISE = 0.95  # mm. With more, a look would be wasted.

# "Unknown" waits for a face this clear from so many views, or for a long look from as near as can be asked.
_CLEAR, _ENOUGH_VIEWS = 0.35, 12
_NEAR, _MANY_VIEWS = 700.0, 45


class Looks:
    """One attempt on a gallery. The frames alone decide when it looks, so its timing gives no score away."""

    def __init__(self, gallery: Gallery, fmr: float | None = None, fpir: float | None = None):
        self._gallery = gallery
        own = gallery.rates
        self._rates = Rates(own.fmr if fmr is None else fmr, own.fpir if fpir is None else fpir)
        self._looks = 0
        self._evidence = 0.0  # when the fused face was last weighed up

    def offer(self, sighting: Sighting, fusion: Fusion) -> Answer | None:
        views, is_posed = len(fusion), sighting.hint is None
        is_overdue = is_posed and views >= _MANY_VIEWS and sighting.distance < _NEAR
        has_grown = views >= _FIRST_VIEWS and fusion.evidence >= _GROWTH * self._evidence
        if not (has_grown or is_overdue or views == _ENOUGH_VIEWS):
            return None
        face, self._evidence = (
            fusion.face(),
            max(self._evidence, fusion.evidence) if has_grown else self._evidence,
        )
        is_last = is_overdue or (is_posed and views >= _ENOUGH_VIEWS and face.noise <= _CLEAR)
        if not is_last and (not has_grown or face.noise > _MOST_NOISE or self._looks == MOST_LOOKS - 1):
            return None
        self._looks += 1
        found = self._gallery.identify(
            face, top=1, fmr=self._rates.fmr, fpir=self._rates.fpir * _SHARE_OF_FPIR
        )
        if not (found or is_last):
            return None
        return Answer(
            found.name, found.candidates[0].id if found else None, found.status, round(sighting.distance)
        )

    def idle(self, time: float) -> None:
        """Time alone adds no evidence."""

    def close(self) -> None:
        """It holds nothing."""


class SentFrames:
    """A service's side of one visit. It finds the face in each frame itself, and takes nothing on trust."""

    def __init__(self, gallery: Gallery, fmr: float | None = None, fpir: float | None = None):
        self._looks, self._tracker, self._fusion = Looks(gallery, fmr, fpir), Tracker(), Fusion()
        self.hint: Cue | None = None

    def add(self, frame: Frame) -> Answer | None:
        sighting = self._tracker.follow(frame)
        self.hint = sighting.hint if sighting else None
        if not (sighting and sighting.followed):
            self._fusion = Fusion()
        if sighting and sighting.view and self._fusion.add(sighting.view):
            return self._looks.offer(sighting, self._fusion)
        return None
