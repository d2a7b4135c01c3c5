"""From a raw scan to a face: the true pose is found, and what is not one good face is refused."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import facet3d
from facet3d.errors import ScanError, UsageError
from facet3d.facemodel import SENSORS, depth_camera, props, simulate_scan
from facet3d.facemodel.hall import Figure, Hall
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import draw_person
from facet3d.facemodel.simulator import scan_person
from facet3d.registration import Face, grid, realign, reference_face, register
from facet3d.registration.find.search import ANYWHERE, QUICK, SURE, find_faces


def degrees_between(one, other):
    return np.degrees(Rotation.from_matrix(one @ other.T).magnitude())


def upright(person, session=0, sensor="laser"):
    """A scan's points in true face axes."""
    truth = simulate_scan(person, session, sensor=sensor, seed=1, expression="neutral")
    return (truth.scan.points - truth.nose_tip) @ truth.rotation.T


def refusal(source, **options):
    with pytest.raises(ScanError) as caught:
        register(source, **options)
    return caught.value


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("person", range(8))
def test_the_true_pose_is_found(sensor, person):
    truth = simulate_scan(person, 1, sensor=sensor, seed=2)
    face = register(truth.scan)
    assert np.linalg.norm(face.nose_tip - truth.nose_tip) < 12
    assert degrees_between(face.rotation, truth.rotation) < 10


@pytest.mark.parametrize("seed", range(12))
def test_place_orientation_order_and_unit_do_not_change_who_it_is(seed):
    rng = np.random.default_rng(seed)
    points = upright(seed % 4, sensor=["stripes", "laser"][seed % 2])
    turn, unit = Rotation.random(rng=rng).as_matrix(), [1, 0.1, 0.001][seed % 3]
    shift = rng.normal(0, 10 ** rng.uniform(0, 7), 3)
    plain, moved = register(points), register((rng.permutation(points) @ turn.T + shift) * unit)

    assert moved.units_per_mm == unit
    assert degrees_between(moved.rotation @ turn, plain.rotation) < 1
    assert moved.nose_tip / unit == pytest.approx(turn @ plain.nose_tip + shift, abs=1.5)
    assert facet3d.compare(plain, moved, fmr=1e-7).match
    assert not facet3d.compare(moved, upright(seed % 4 + 4)).match


def test_the_points_are_the_files_own_in_face_axes():
    points = upright(1, sensor="stripes") @ Rotation.from_rotvec([1, 2, 3]).as_matrix() / 10 + 50
    face = register(points)
    in_face_axes = (points - face.origin) @ face.rotation.T / face.units_per_mm
    gaps = np.linalg.norm(face.points[::20, None] - in_face_axes, axis=2).min(axis=1)
    assert gaps.max() < 1.5
    assert np.abs(face.points[:, 0]).max() < 90


def test_holes_are_filled_and_remembered():
    points = upright(1)
    whole, holed = register(points), register(points[np.hypot(points[:, 0] - 38, points[:, 1]) > 13])
    hole = whole.observed & ~holed.observed & (np.hypot(grid.X - 38, grid.Y) < 20)
    assert 80 < hole.sum() < 200
    assert np.abs(whole.depth - holed.depth)[hole].mean() < 1.5
    assert holed.quality < whole.quality


def test_stray_points_and_a_wall_change_nothing():
    rng, points = np.random.default_rng(0), upright(2)
    wall = np.c_[rng.uniform(-900, 900, (100_000, 2)), rng.normal(-700, 2, 100_000)]
    cluttered = register(np.vstack([points, wall, rng.uniform(-600, 600, (3000, 3)), [[1e12, 0, 0]]]))
    assert facet3d.compare(cluttered, points, fmr=1e-7).match


def test_a_mesh_gives_its_outer_surface_however_coarse():
    model = head_model()
    vertices = model.smooth(model.mean)
    inner = vertices * 0.96 - [0, 0, 4]
    doubled = facet3d.Scan(
        np.vstack([inner, vertices]), np.vstack([model.triangles, model.triangles + len(inner)])
    )
    plain, lined = register(facet3d.Scan(vertices, model.triangles)), register(doubled)
    assert np.median(np.abs(plain.depth - lined.depth)[plain.observed]) < 0.15

    # The forehead's vertices lie about 10 mm apart; the surface between them counts as seen.
    assert plain.observed[(np.abs(grid.X) < 35) & (np.abs(grid.Y - 68) < 8)].all()


@pytest.mark.parametrize("seed", range(20))
def test_things_are_not_faces(seed):
    rng = np.random.default_rng(seed)
    lump = props.lump(rng, np.zeros(3), rng.uniform(60, 110, 3), creases=seed / 3)
    for thing in (lump, props.shoulders(rng)):
        assert refusal(facet3d.Scan(thing.vertices, thing.triangles)).code == "no_face"


@pytest.mark.parametrize(
    "points",
    [
        np.array([[1.0, 2, 3]]),
        np.ones((500, 3)),
        np.linspace([0, 0, 0], [200, 100, 50], 1000),
        np.random.default_rng(0).normal(0, 60, (20_000, 3)),
        np.random.default_rng(0).normal(0, 1e11, (2000, 3)),
    ],
)
def test_degenerate_clouds_have_no_face(points):
    assert refusal(points).code == "no_face"


def test_an_unusual_unit_needs_its_scale():
    inches = upright(1) / 25.4
    assert "`scale`" in str(refusal(inches))
    assert register(inches, scale=25.4).units_per_mm == pytest.approx(1 / 25.4)


@pytest.mark.parametrize("seed", range(8))
def test_a_bystander_is_refused_unless_the_nearest_is_asked_for(seed):
    rng = np.random.default_rng(seed)
    near, far = (
        np.array([0, 0, -600]),
        [rng.choice([-1, 1]) * rng.uniform(200, 400), 30, -rng.uniform(650, 1300)],
    )
    both = np.vstack(
        [upright(seed + 1) + far, upright(seed + 2, sensor="stripes" if seed % 2 else "laser") + near]
    )
    assert refusal(both).code == "multiple_faces"
    assert register(both, nearest=True).nose_tip == pytest.approx(near, abs=12)


@pytest.mark.parametrize("seed", range(3))
def test_a_bystander_in_a_depth_frame_is_refused(seed):
    camera, depth = facet3d.Camera(800, 800, 400, 400, 400, 400), np.full((800, 800), 1500, np.uint16)
    for person, nose in (seed + 1, [130, 0, 550]), (seed + 2, [-200, 20, 800]):
        points = upright(person) * [1, -1, -1] + nose
        columns, rows = np.rint(400 * points[:, :2].T / points[:, 2] + 400).astype(int)
        np.minimum.at(depth, (rows, columns), points[:, 2].round().astype(np.uint16))
    assert refusal(depth, camera=camera).code == "multiple_faces"
    assert register(depth, camera=camera, nearest=True).nose_tip == pytest.approx([130, 0, 550], abs=12)


def test_a_face_is_not_looked_for_from_its_inside():
    def is_found(sensor):
        odds = find_faces(upright(1).astype(np.float32), reference_face(), QUICK, SURE, np.array(sensor))[1]
        return odds.max(initial=0) > SURE

    assert is_found([0.0, 0, 600])
    assert is_found([600.0, 0, 100])
    assert is_found(ANYWHERE)
    assert not is_found([0.0, 0, -600])


def test_a_poor_face_is_refused_with_its_cause():
    points = upright(1)
    rng = np.random.default_rng(7)
    covered = scan_person(rng, draw_person(rng, head_model(), 0.8), SENSORS["laser"], hand=True).scan
    far = simulate_scan(1, 0, sensor=replace(depth_camera(1000), wall=False), seed=1).scan
    aside = simulate_scan(1, 2, sensor=replace(SENSORS["laser"], turn=40), seed=1, expression="neutral")
    assert abs(aside.angles[0]) > 50
    causes = {
        "turned": aside.scan,
        "cut_off": points[points[:, 1] > -15],
        "occluded": covered,
        "too_far": far,
    }
    for hint, source in causes.items():
        error = refusal(source, min_quality=0.85)
        assert (error.code, error.hint) == ("low_quality", hint)
        assert register(source, min_quality=0).quality < 0.85


def test_registered_points_stay_where_they_are(face_of):
    nudged = face_of(1).points + np.float32([0, 0, 2])
    face = register(nudged, registered=True)
    assert (face.rotation == np.eye(3)).all()
    assert np.median((face.depth - face_of(1).depth)[face.observed]) == pytest.approx(2, abs=0.1)
    assert "`registered`" in str(refusal(nudged * [-1, -1, 1], registered=True))


def test_a_record_realigns_to_the_same_face_or_to_a_moved_reference(face_of):
    face, reference = face_of(1), reference_face()
    assert np.median(np.abs(realign(face.points).depth - face.depth)[face.observed]) < 0.1

    up = np.float32([0, 4, 0])
    moved = reference._replace(
        planes=reference.planes + np.pad(up, (0, 5)), lattice=reference.lattice + np.pad(up, (0, 1))
    )
    assert (realign(face.points, moved).points - face.points).mean(axis=0) == pytest.approx(up, abs=0.5)


def test_a_record_can_stay_where_it_lies_however_far_off(face_of):
    points = face_of(1).points + np.float32([0, 0, 25])
    np.testing.assert_allclose(realign(points, stay=True).points, points, atol=1e-3)


def test_a_saved_face_comes_back_whole(face_of, tmp_path):
    face, path = face_of(1), tmp_path / "one.FACE"
    face.save(path)
    for name, value in vars(register(path)).items():
        assert np.array_equal(value, getattr(face, name))
    assert path.stat().st_mode & 0o077 == 0

    for damaged in (path.read_bytes()[:-9], replace(face, depth=face.depth * np.nan).to_bytes(), b""):
        path.write_bytes(damaged)
        with pytest.raises(ScanError, match=r"one\.FACE"):
            Face.load(path)


@pytest.mark.parametrize("options", [{"scale": 0}, {"min_quality": 30}, {"closest": True}])
def test_wrong_options_are_named(options):
    with pytest.raises(UsageError):
        register(np.zeros((9, 3)), **options)


def test_real_heads_register(shared):
    for row in csv.DictReader((shared / "real/truth.csv").read_text().splitlines()):
        truth = [float(row[f"nose_{axis}"]) for axis in "xyz"]
        assert np.linalg.norm(register(shared / "real" / row["path"]).nose_tip - truth) < 10


def test_a_distant_surface_is_noisy_enough_to_be_all_peaks_and_hides_no_face():
    hall, y = Hall(width=848, height=480), np.array([[-1500.0] * 2, [1500] * 2])
    corners = np.stack([[[-2200, -500]] * 2, y, 0 * y + 1900], -1).reshape(-1, 3).astype(np.float32)
    cupboard = props.Surface(corners, np.array([[0, 1, 2], [1, 3, 2]], np.int32), np.zeros(4))
    for person in range(4):
        frame = hall.frame([*Figure(person).at((0, 0, 650)), cupboard])
        face = register(facet3d.Scan.from_depth(frame.depth, frame.camera))
        assert face.nose_tip == pytest.approx([0, 0, 650], abs=10)
