"""Simulated people at a camera, and services that know one of them."""

import functools
import itertools
import time

import pytest

from facet3d import Gallery
from facet3d.facemodel import hall, simulate_scan
from facet3d.service import Live

NAME = "<b>Zoë</b> & Co"
PEOPLE = {"known": 0, "stranger": 2}


@pytest.fixture(scope="session")
def film():
    """film(who, distance=450): frames of somebody who stands there. film(): of the empty hall."""
    camera = hall.Hall(width=320, height=280)

    @functools.cache
    def frames(who=None, distance=450, count=20, turning=False):
        if who is None:
            return [camera.frame()]
        figure = hall.Figure(PEOPLE[who], 1, seed=2)
        if turning:
            return [camera.frame(scene) for scene in hall.head_turn(figure, distance, reach=30)]
        return [camera.frame(scene) for scene in hall.visit(figure, distance, walk=0, stand=count, gap=0)]

    return frames


@pytest.fixture(scope="session")
def two_people(tmp_path_factory):
    """In place of the usual gallery: one that has the known person and another."""
    with Gallery(tmp_path_factory.mktemp("gallery") / "people.db") as gallery:
        for name, person in {NAME: PEOPLE["known"], "grace": 1}.items():
            gallery.enroll(name, simulate_scan(person, 0, sensor="laser", seed=2, expression="neutral").scan)
    return gallery.path


@pytest.fixture
def name():
    return NAME


class Feed:
    """A camera that shows the frames of `showing` back and forth, and none while that is empty."""

    def __init__(self, showing):
        self.showing = showing
        self.is_on = True

    def __iter__(self):
        while self.is_on:
            frames = self.showing
            for frame in itertools.takewhile(
                lambda _, frames=frames: self.showing is frames, frames + frames[::-1]
            ):
                yield frame
                time.sleep(0.015)
            time.sleep(0.01)


@pytest.fixture
def feed(film):
    feed = Feed(film())
    yield feed
    feed.is_on = False


@pytest.fixture
def live(serve, feed):
    """A service whose camera is `feed`."""
    yield serve(live=Live(feed, note="A note that is long enough to take two lines on a phone."))
    feed.is_on = False
