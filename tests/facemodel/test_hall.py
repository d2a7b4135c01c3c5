import numpy as np
import pytest

from facet3d import Scan, compare, register
from facet3d.facemodel import simulate_scan
from facet3d.facemodel.hall import Figure, Hall, empty, head_turn, visit


def face_in(frame):
    return register(Scan.from_depth(frame.depth, frame.camera))


def test_a_figure_stands_where_it_is_put_and_is_the_simulators_person():
    face = face_in(Hall().frame(Figure(3).at((60, -30, 480))))
    np.testing.assert_allclose(face.nose_tip, (60, -30, 480), atol=8)
    same, other = (compare(face, simulate_scan(who, 0, sensor="laser").scan).score for who in (3, 4))
    assert same > other


def test_a_head_turns_to_its_own_left_first():
    frames = list(Hall().film(head_turn(Figure(3), frames=21)))
    # Somebody who faces the camera has their left at the picture's right.
    rightwards = [np.degrees(np.arcsin(face_in(frames[number]).rotation[2, 0])) for number in (0, 7, 15)]
    assert rightwards == pytest.approx([0, 25, -25], abs=9)


def test_noise_grows_with_the_square_of_distance_and_is_partly_fixed():
    one, two = (frame.depth.ravel() - 3200.0 for frame in Hall(noise=2).film(empty(2)))
    assert one.std() == pytest.approx(2 * 3.2**2, rel=0.05)
    assert np.corrcoef(one, two)[0, 1] == pytest.approx(0.6, abs=0.05)


def test_a_visit_is_repeatable_and_ends_in_an_empty_hall():
    def film(seed):
        return np.array([frame.depth for frame in Hall(seed).film(visit(Figure(0), walk=3, stand=2, gap=1))])

    depths = film(0)
    assert np.array_equal(depths, film(0))
    assert not np.array_equal(depths, film(1))
    assert depths[[0, 4, 5], 180, 240].tolist() == pytest.approx([1000, 500, 3200], rel=0.05)
