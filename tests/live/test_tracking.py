import numpy as np
import pytest

import facet3d
from facet3d import live
from facet3d.facemodel.hall import Figure, Hall, visit
from facet3d.live.fusion import Fusion
from facet3d.live.sources import frames_of
from facet3d.live.tracking import Tracker
from facet3d.registration import grid

ADA = Figure(0)


def sightings(frames):
    return list(map(Tracker().follow, frames))


def fused(frames):
    fusion = Fusion()
    for sighting in sightings(frames):
        fusion.add(sighting.view)
    return fusion


def test_the_track_holds_through_a_turn_and_measures_it():
    yaws = np.arange(-60, 61, 6)
    seen = sightings(Hall().film(ADA.at((0, 0, 500), (yaw, 0, 0)) for yaw in yaws))
    assert [each.followed for each in seen] == [False] + [True] * 20
    # The nose swings aside as the head turns, so the camera sees the face from a little further round.
    bearings = [np.degrees(np.arctan2(each.place[0], each.place[2])) for each in seen]
    assert [each.view.yaw for each in seen] == pytest.approx(yaws + bearings, abs=4)
    assert [each.hint for each in seen[::10]] == ["turned", None, "turned"]


@pytest.mark.parametrize(
    ("place", "hint"), [((0, 0, 1150), "too_far"), ((290, 0, 500), "cut_off"), ((0, 0, 50), "too_near")]
)
def test_cues_say_what_to_change(place, hint):
    assert sightings(Hall().film([ADA.at(place)]))[0].hint == hint


def test_a_crop_gives_the_same_pose():
    (whole,) = sightings(Hall().film([ADA.at((120, -40, 600))]))
    (part,) = sightings([whole.crop()])
    assert part.frame.depth.size < whole.frame.depth.size / 4
    assert part.place == pytest.approx(whole.place, abs=1)


def test_fusing_comes_closer_to_the_true_surface_and_knows_how_close():
    def face_in(hall, distance):
        frame = hall.frame(ADA.at((0, 0, distance)))
        return facet3d.register(facet3d.Scan.from_depth(frame.depth, frame.camera))

    truth, middle = face_in(Hall(noise=0), 500), np.hypot(grid.X, grid.Y - 10) < 45
    far, near = (fused(Hall().film(visit(ADA, at, walk=0, stand=20, gap=0))).face() for at in (800, 500))
    errors = [np.std((face.depth - truth.depth)[middle]) for face in (face_in(Hall(), 800), far, near)]
    assert errors[0] > 1.5 * errors[1] > 1.5 * errors[2]
    assert far.noise > 2 * near.noise > 0
    assert near.nose_tip == pytest.approx(truth.nose_tip, abs=20)


def test_evidence_grows_with_new_views_and_hardly_with_repeats():
    still = fused(Hall().film([ADA.at((0, 0, 500))] * 10))
    moving = fused(Hall().film(ADA.at((x, 0, 500)) for x in range(-50, 50, 10)))
    assert moving.evidence == pytest.approx(10, rel=0.25)
    assert still.evidence < 1 / 0.6  # the share of the error that this camera repeats

    view = sightings(Hall().film([ADA.at((0, 0, 500))]))[0].view
    assert sum(still.add(view) for _ in range(1000)) < 100


def test_a_real_recording_is_tracked_from_ear_to_ear_and_its_halves_match(shared, door_gallery, tmp_path):
    frames = list(frames_of(shared / "depth-cameras/truedepth/frames"))
    seen = sightings(frames)
    assert all(each.followed for each in seen[1:])
    assert seen[-1].view.yaw < -55 < 85 < next(each.view.yaw for each in seen if each.view)

    door_gallery.backup(tmp_path / "people.db")
    with facet3d.Gallery(tmp_path / "people.db") as gallery:
        live.enroll(gallery, "Subject", frames[::2])
        assert [event.name for event in live.watch(gallery, frames[1::2]) if event.status] == ["Subject"]
