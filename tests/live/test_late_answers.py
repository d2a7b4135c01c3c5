"""An answer from a service is about one face, and is never given for the next."""

from types import SimpleNamespace

import pytest

from facet3d.facemodel.hall import Figure, Hall
from facet3d.live import remote
from facet3d.live.visits import Visits

ADA = Figure(0).at((0, 0, 500))
OTHERS = {"masked": Figure(2, mask=True).at((90, 0, 500)), "stranger": Figure(2).at((90, 0, 500))}


class Service:
    """It takes its first visit's frames for Ada's, and no later ones."""

    def __init__(self, trouble):
        self.trouble, self.visits, self.clock = trouble, 0, 0

    def is_resting(self):
        return False

    def ask(self, method, route, fields=None):
        if route == "visits":
            self.visits += 1
            return SimpleNamespace(body={"visit": str(self.visits)})
        if self.trouble == "reply lost":
            return SimpleNamespace(status=599, code=None, body={})
        self.clock += 5 * (self.trouble == "slow")
        decision = {"name": "Ada", "id": "1", "status": "match", "distance": 500}
        return SimpleNamespace(
            status=200, code=None, body={"decision": route == "visits/1/frames" and decision}
        )


def names(trouble, then, monkeypatch):
    service = Service(trouble)
    monkeypatch.setattr(remote, "monotonic", lambda: service.clock)
    visits, named = Visits(lambda: remote.RemoteVisit(service)), []
    for frame in Hall().film([ADA] * 3, [then] * 8):
        service.trouble = trouble if frame.number < 3 else None
        named += [event.name for event in visits.see(frame) if event.name]
    return named


@pytest.mark.parametrize("trouble", ["reply lost", "slow"])
def test_it_is_given_if_the_face_is_still_there(trouble, monkeypatch):
    assert names(trouble, ADA, monkeypatch) == ["Ada"]


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("trouble", ["reply lost", "slow"])
def test_it_is_dropped_if_somebody_else_is(trouble, other, monkeypatch):
    assert names(trouble, OTHERS[other], monkeypatch) == []
