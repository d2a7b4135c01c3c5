"""One simulated scan: a person, an expression, props and a pose, seen by a sensor."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facet3d.arrays import Floats
from facet3d.errors import UsageError
from facet3d.facemodel import props
from facet3d.facemodel.expressions import EXPRESSIONS, draw_drift, draw_expression
from facet3d.facemodel.fields import field
from facet3d.facemodel.model import head_model
from facet3d.facemodel.people import Person, draw_person
from facet3d.facemodel.sensors import SENSORS, Sensor, capture
from facet3d.scans import Camera, Scan

CAMERA_FROM_UPRIGHT = np.diag([1.0, -1, -1])
_EXPRESSIVE_SHARE = 0.35
_LIFELIKE_SPREAD = 0.8


@dataclass(frozen=True, eq=False)
class SimulatedScan:
    """A depth frame in mm with the truth about it, in camera axes (x right, y down, z away)."""

    depth: Floats
    camera: Camera
    nose_tip: Floats
    rotation: Floats  # camera axes to face axes
    angles: Floats  # yaw, pitch and roll in degrees
    expression: str = "neutral"
    glasses: bool = False

    @property
    def scan(self) -> Scan:
        return Scan.from_depth(self.depth / 1000, self.camera)


def sensor_named(sensor: str | Sensor) -> Sensor:
    if isinstance(sensor, Sensor):
        return sensor
    if sensor not in SENSORS:
        raise UsageError(f"There is no simulated sensor {sensor!r}. Choose from: {', '.join(SENSORS)}.")
    return SENSORS[sensor]


def simulate_scan(
    person: int,
    session: int,
    *,
    sensor: str | Sensor = "stripes",
    seed: int = 0,
    expression: str | None = None,
) -> SimulatedScan:
    """Scan number `session` of person number `person`, both counted from 0.

    The same seed and number give the same person for every sensor. Session 0 is neutral.
    """
    rng = np.random.default_rng([seed, person, session + 1])
    usual = random_expression(rng, _EXPRESSIVE_SHARE if session else 0)
    return scan_person(rng, numbered_person(person, seed), sensor_named(sensor), expression or usual)


def numbered_person(number: int, seed: int) -> Person:
    return draw_person(np.random.default_rng([seed, number, 0]), head_model(), _LIFELIKE_SPREAD)


def random_expression(rng: Generator, expressive_share: float) -> str:
    return str(rng.choice(list(EXPRESSIONS)[1:])) if rng.random() < expressive_share else "neutral"


def scan_person(
    rng: Generator, person: Person, sensor: Sensor, expression: str = "neutral", hand: bool = False
) -> SimulatedScan:
    if expression not in EXPRESSIONS:
        raise UsageError(f"There is no expression {expression!r}. Choose from: {', '.join(EXPRESSIONS)}.")
    model = person.model
    shape = person.shape + draw_expression(rng, model, expression) + draw_drift(rng, model)
    shape += field(rng, shape, 280, 3) * sensor.warp
    wears_glasses = person.has_glasses and rng.random() < 0.6
    surfaces = [props.head_with_hair(model, shape, props.draw_hair(rng, person))]
    if wears_glasses:
        surfaces += props.glasses(rng, model, shape)
    if hand:
        surfaces.append(props.hand(rng))
    scanned = scan_surfaces(rng, surfaces, model.nose_tip, sensor)
    return replace(scanned, expression=expression, glasses=wears_glasses)


def scan_surfaces(
    rng: Generator, turning: list[props.Surface], nose_tip: int, sensor: Sensor
) -> SimulatedScan:
    """A head, whose vertex `nose_tip` is, and what turns with it: from face axes to a random pose."""
    angles = np.clip(rng.normal(0, 1, 3), -2.3, 2.3) * sensor.turn * [1, 0.7, 0.45]
    camera_from_face = CAMERA_FROM_UPRIGHT @ Rotation.from_euler("yxz", angles, degrees=True).as_matrix()
    elbow_room = min(sensor.columns * sensor.column_pitch, sensor.rows * sensor.row_pitch) / 30
    position = np.array([0, 0, sensor.distance]) + rng.normal(
        0, [elbow_room, elbow_room, sensor.distance / 25]
    )

    def placed(surface: props.Surface, turn: Floats) -> props.Surface:
        return surface._replace(
            vertices=surface.vertices @ turn.T.astype(np.float32) + position.astype(np.float32)
        )

    surfaces = [placed(surface, camera_from_face) for surface in turning]
    if sensor.shoulders:
        surfaces.append(placed(props.shoulders(rng), CAMERA_FROM_UPRIGHT))
    return SimulatedScan(
        depth=capture(rng, sensor, surfaces),
        camera=sensor.camera,
        nose_tip=surfaces[0].vertices[nose_tip].astype(float),
        rotation=camera_from_face.T,
        angles=angles,
    )
