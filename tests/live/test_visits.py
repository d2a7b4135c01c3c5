"""Visits before a simulated camera, through `watch`."""

from itertools import islice

import numpy as np
import pytest

import facet3d
from facet3d import live
from facet3d.facemodel import props
from facet3d.facemodel.hall import Figure, Hall, empty, visit
from facet3d.live.looks import MOST_LOOKS

ADA, GRACE, STRANGER = Figure(0, day=1), Figure(1, day=1), Figure(2)
BEHIND = GRACE.at((230, -30, 880))
FACELESS = {
    "masked": lambda: Figure(2, mask=True).at((-60, 0, 500)),
    "photo": lambda: Figure(2, photo=True).at((-60, 0, 550)),
    "back turned": lambda: STRANGER.at((-60, 0, 400), (180, 0, 0), body_yaw=180),
    "shoulder to shoulder": lambda: Figure(2, mask=True).at((10, 0, 740)),
    "head above the picture": lambda: STRANGER.at((-150, -330, 480)),
}


def watched(gallery, *scripts):
    return list(live.watch(gallery, Hall().film(*scripts)))


def story(events):
    return [(event.visit, event.hint or event.name or event.status or event.event) for event in events]


def standing(figure, distance=500, frames=16):
    return visit(figure, distance, walk=0, stand=frames, gap=0)


def test_each_visit_gets_one_decision(door_gallery):
    events = watched(door_gallery, visit(ADA, stand=25), visit(STRANGER, 450, stand=25))
    assert story(events) == [
        (0, "arrived"),
        (0, "Ada"),
        (0, "left"),
        (1, "arrived"),
        (1, "unknown"),
        (1, "left"),
    ]
    decision = events[1]
    assert decision.frame < 8 + 15
    assert decision.id == door_gallery.person("Ada").id
    assert decision.distance == pytest.approx(500 + 500 * max(1 - decision.frame / 8, 0) ** 2, abs=30)


def test_somebody_too_far_is_told_so_and_stepping_closer_is_enough(door_gallery):
    events = watched(door_gallery, standing(ADA, 1150, 25), visit(ADA, 550, walk=6, stand=18, gap=0))
    assert story(events) == [(0, "arrived"), (0, "too_far"), (0, "Ada"), (0, "left")]
    assert events[2].frame >= 25


def test_a_long_wait_far_off_does_not_hasten_an_unknown(door_gallery):
    script = [STRANGER.at((0, 0, 1100))] * 50, visit(STRANGER, 650, walk=6, stand=50, gap=0)
    (decision,) = (event for event in watched(door_gallery, *script) if event.status)
    assert (decision.status, decision.frame > 50 + 12) == ("unknown", True)


def test_the_second_in_a_queue_is_decided_when_their_turn_comes(door_gallery):
    queue = (scene + BEHIND for scene in standing(ADA, frames=10))
    events = watched(door_gallery, queue, visit(GRACE, walk=6, stand=12, gap=0))
    decisions = [event for event in events if event.event == "decision"]
    assert story(decisions) == [(0, "Ada"), (1, "Grace")]
    assert decisions[1].frame >= 10


def test_another_person_in_the_very_same_place_starts_a_new_visit(door_gallery):
    events = watched(door_gallery, *([figure.at((0, 0, 500))] * 20 for figure in (ADA, GRACE)))
    assert story(events) == [
        (0, "arrived"),
        (0, "Ada"),
        (0, "left"),
        (1, "arrived"),
        (1, "Grace"),
        (1, "left"),
    ]


@pytest.mark.parametrize(
    "interruption",
    [
        lambda: empty(4),
        lambda: [ADA.at((0, 0, 500), (170, 0, 0))] * 8,
        lambda: [Figure(0, day=1, expression="smile").at((0, 0, 500))] * 8,
        lambda: [ADA.at((0, 0, 750)) + STRANGER.at((0, 0, 350), (180, 0, 0))] * 4,
    ],
    ids=["dropout", "looks back", "smiles", "somebody crosses"],
)
def test_an_interruption_brings_no_second_decision(door_gallery, interruption):
    events = watched(door_gallery, standing(ADA, frames=8), interruption(), standing(ADA, frames=8))
    assert story(events) == [(0, "arrived"), (0, "Ada"), (0, "left")]


@pytest.mark.parametrize("front", FACELESS)
def test_whoever_is_behind_is_never_used(door_gallery, front):
    scene = FACELESS[front]() + BEHIND
    assert {event.event for event in watched(door_gallery, [scene] * 12)} == {"arrived", "cue", "left"}

    frame = Hall().frame(scene)
    scan = facet3d.Scan.from_depth(frame.depth, frame.camera)
    for source in scan, scan.points * [0.001, -0.001, -0.001]:
        for nearest in True, False:
            with pytest.raises(facet3d.ScanError) as refusal:
                facet3d.register(source, nearest=nearest)
            assert refusal.value.hint == "occluded" or (refusal.value.code, nearest) == (
                "multiple_faces",
                False,
            )


def test_the_person_behind_shows_well_enough_to_be_used_when_alone(door_gallery):
    frame = Hall().frame(BEHIND)
    face = facet3d.register(facet3d.Scan.from_depth(frame.depth, frame.camera))
    assert door_gallery.identify(face).candidates[0].name == "Grace"


def test_a_passer_by_is_no_visit(door_gallery):
    assert watched(door_gallery, (ADA.at((x, 0, 1650), (70, 0, 0), 90) for x in range(-600, 600, 100))) == []


def test_what_never_moves_becomes_furniture(door_gallery):
    vase = props.lump(np.random.default_rng(0), np.array([-150, 0, 480]), np.array([80, 120, 80]), 0)
    hall = Hall()
    alone, ada = [[vase]] * 50, ([vase, *scene] for scene in standing(ADA, 600))
    frames = [hall.frame(scene)._replace(time=number / 2) for number, scene in enumerate(alone)]
    frames += [hall.frame(scene)._replace(time=25 + number / 15) for number, scene in enumerate(ada)]
    assert story(live.watch(door_gallery, frames))[-4:] == [
        (0, "left"),
        (1, "arrived"),
        (1, "Ada"),
        (1, "left"),
    ]


def test_a_stranger_who_lingers_and_creeps_closer_gets_few_looks(door_gallery, monkeypatch):
    searches, identify = [], door_gallery.identify
    monkeypatch.setattr(
        door_gallery, "identify", lambda *args, **rates: searches.append(rates) or identify(*args, **rates)
    )
    script = (scene for distance in range(860, 400, -40) for scene in islice(standing(STRANGER, distance), 9))
    decisions = [event.status for event in watched(door_gallery, script) if event.event == "decision"]
    assert decisions == ["unknown"]
    assert 2 <= len(searches) <= MOST_LOOKS
    assert all(rates["fpir"] < door_gallery.rates.fpir for rates in searches)


def test_the_timing_of_unknown_does_not_depend_on_who_is_enrolled(door_gallery, tmp_path):
    with facet3d.Gallery(tmp_path / "nobody.db", create=True) as nobody:
        assert watched(nobody, visit(STRANGER, 450)) == watched(door_gallery, visit(STRANGER, 450))


@pytest.mark.parametrize("pause", [0.7, 3])
def test_time_spent_on_a_decision_starts_no_new_visit(door_gallery, pause):
    frames = [
        frame._replace(time=frame.time + pause * (frame.number // 8))
        for frame in Hall().film(standing(ADA, frames=32))
    ]
    assert story(live.watch(door_gallery, frames)) == [(0, "arrived"), (0, "Ada"), (0, "left")]


def test_a_clock_that_stands_still_does_not_join_two_visits(door_gallery):
    film = Hall().film(standing(ADA), empty(12), standing(ADA))
    assert [
        event.name
        for event in live.watch(door_gallery, (frame._replace(time=5) for frame in film))
        if event.name
    ] == ["Ada"] * 2


def test_whoever_follows_a_glimpse_gets_a_visit_of_their_own(door_gallery):
    events = watched(door_gallery, standing(ADA, 420, 5), [GRACE.at((90, 0, 500))] * 20)
    assert [event.name for event in events if event.name] == ["Ada", "Grace"]
    events = watched(door_gallery, standing(ADA, 420, 5), [Figure(2, mask=True).at((90, 0, 500))] * 30)
    assert story(events)[1:5] == [(0, "Ada"), (0, "left"), (1, "arrived"), (1, "occluded")]


def test_a_masked_person_who_holds_still_never_becomes_furniture(door_gallery):
    hall, scene = Hall(), FACELESS["masked"]() + BEHIND
    frames = [hall.frame(scene)._replace(time=number / 2) for number in range(60)]
    assert story(live.watch(door_gallery, frames)) == [(0, "arrived"), (0, "occluded"), (0, "left")]


@pytest.mark.parametrize(("side", "near"), [(250, 300), (-370, 350), (200, 420)])
def test_a_door_post_is_nobody(door_gallery, side, near):
    outline = np.array([[0, 120], [0, 0], [120, 0], [120, 120]]) + np.array([side, near])
    corners = np.array([[x, y, z] for x, z in outline for y in (-900, 900)], np.float32)
    triangles = np.array([[i, i + 1, i + 2] for i in range(6)], np.int32)
    scene = [*ADA.at((0, 0, 560)), props.Surface(corners, triangles, np.zeros(8))]
    frames = list(Hall(width=848, height=480).film([scene] * 16))
    assert [event.name for event in live.watch(door_gallery, frames) if event.name] == ["Ada"]
    assert facet3d.register(facet3d.Scan.from_depth(frames[0].depth, frames[0].camera)).quality > 0.8
