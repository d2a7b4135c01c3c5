from itertools import groupby, islice

import pytest

import facet3d
from facet3d import live
from facet3d.facemodel.hall import Figure, Hall, empty, head_turn

ADA, GRACE = Figure(0), Figure(1)


def film(*scripts):
    return Hall(width=320, height=300).film(*scripts)


def test_the_person_is_guided_and_the_record_survives_a_rebuild(tmp_path):
    steps, script = [], (empty(3), [ADA.at((0, 0, 800))] * 3, head_turn(ADA), empty(1000))
    with facet3d.Gallery(tmp_path / "people.db") as gallery:
        assert live.enroll(gallery, "Ada", film(*script), on_step=steps.append, notes="Floor 2").new
        frame = Hall().frame(Figure(0, day=1).at((0, 0, 450)))
        probe = facet3d.register(facet3d.Scan.from_depth(frame.depth, frame.camera))
        before = gallery.identify(probe)
        gallery.rebuild()
        after = gallery.identify(probe)
        assert (before.name, gallery.person("Ada").notes) == ("Ada", "Floor 2")
        assert after.candidates[0].score == pytest.approx(before.candidates[0].score, rel=0.08)
    prompts = [prompt for prompt, _ in groupby(step.prompt for step in steps)]
    assert prompts == ["step_up", "too_far", "look_ahead", "turn_left", "turn_right", "look_ahead", "done"]
    assert (steps[0].progress, steps[-1].progress) == (0, 1)


@pytest.mark.parametrize("gap", [0, 20])
def test_a_change_of_person_stores_nothing(tmp_path, gap):
    script = islice(head_turn(ADA), 20), empty(gap), islice(head_turn(GRACE), 20, None)
    with facet3d.Gallery(tmp_path / "people.db") as gallery, pytest.raises(facet3d.ScanError) as refusal:
        live.enroll(gallery, "Ada", film(*script))
    assert refusal.value.code == "mixed_burst"
    assert not gallery.path.exists()


def test_a_dropout_loses_no_progress(tmp_path):
    steps, turn = [], list(head_turn(ADA))
    with facet3d.Gallery(tmp_path / "people.db") as gallery:
        live.enroll(gallery, "Ada", film(turn[:22], empty(3), turn[22:]), on_step=steps.append)
    assert steps[-1].prompt == "done"


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (lambda: empty(5), "no_face"),
        (lambda: islice(head_turn(ADA), 4), "low_quality"),
        (lambda: head_turn(Figure(0, mask=True), frames=15), "occluded"),
        (lambda: head_turn(ADA, 800, frames=15), "too_far"),
    ],
    ids=["nobody", "a glimpse", "masked", "far"],
)
def test_too_little_is_refused(tmp_path, script, code):
    with facet3d.Gallery(tmp_path / "people.db") as gallery, pytest.raises(facet3d.ScanError) as refusal:
        live.enroll(gallery, "Ada", film(script()))
    assert (refusal.value.hint or refusal.value.code) == code


def test_a_known_face_under_a_new_name_is_a_conflict(door_gallery):
    with pytest.raises(facet3d.ScanError, match="already enrolled as 'Ada'"):
        live.enroll(door_gallery, "Eve", film(head_turn(Figure(0, day=2), frames=30)))
