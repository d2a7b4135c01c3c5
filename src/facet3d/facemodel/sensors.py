"""Simulated range sensors and their faults."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from facet3d.arrays import Floats
from facet3d.facemodel.fields import image_field, log_uniform
from facet3d.facemodel.props import Surface
from facet3d.raster import rasterise
from facet3d.scans import Camera


@dataclass(frozen=True)
class Sensor:
    """Lengths are mm, at the face. Camera axes are x right, y down, z away."""

    rows: int
    columns: int
    distance: float
    row_pitch: float
    column_pitch: float
    noise: float  # independent from point to point
    ripple: float  # correlated over `ripple_length`
    ripple_length: float
    warp: float  # calibration error across a face
    grazing: float  # degrees; a steeper surface returns nothing
    spikes: float  # share of points
    holes: float  # share of bright surface that is lost in patches
    turn: float  # degrees; the spread of yaw, from which pitch and roll follow
    blur: float = 0.0
    step: float = 0.0  # of depth values
    shoulders: bool = True
    wall: bool = False

    @property
    def camera(self) -> Camera:
        fx, fy = self.distance / self.column_pitch, self.distance / self.row_pitch
        return Camera(self.columns, self.rows, fx, fy, (self.columns - 1) / 2, (self.rows - 1) / 2)


def depth_camera(distance: float = 650) -> Sensor:
    """A consumer depth camera, whose error grows with the square of the distance."""
    pitch, error = distance / 580, (distance / 650) ** 2
    return Sensor(
        480, 640, distance, pitch, pitch, noise=0.8 * error, ripple=0.7 * error, ripple_length=20 * pitch,
        warp=0.7, grazing=72, spikes=0.002, holes=0.01, turn=13, blur=0.8 * pitch, step=1, wall=True,
    )  # fmt: skip


SENSORS = {
    "stripes": Sensor(
        130, 90, 1200, 2.2, 2.8, noise=0.6, ripple=0.4, ripple_length=25,
        warp=0.8, grazing=65, spikes=0.004, holes=0.02, turn=9, shoulders=False,
    ),
    "laser": Sensor(
        480, 480, 1400, 0.8, 0.8, noise=0.15, ripple=0.15, ripple_length=25,
        warp=0.3, grazing=80, spikes=0.001, holes=0.005, turn=8,
    ),
    "depthcam": depth_camera(),
}  # fmt: skip


def random_sensor(rng: Generator) -> Sensor:
    """Anything from a fine scanner to a distant depth camera, framing the head alone."""
    pitch, stretch = log_uniform(rng, 1, 3.4), np.exp(rng.normal(0, 0.15))
    grade = log_uniform(rng, 0.1, 1.8)
    return Sensor(
        rows=int(250 / pitch * stretch),
        columns=int(220 / pitch / stretch),
        distance=rng.uniform(400, 1600),
        row_pitch=pitch / stretch,
        column_pitch=pitch * stretch,
        noise=grade * log_uniform(rng, 0.5, 1.8),
        ripple=grade * log_uniform(rng, 0.3, 1.2),
        ripple_length=log_uniform(rng, 10, 40),
        warp=log_uniform(rng, 0.15, 1.3),
        grazing=rng.uniform(57, 86),
        spikes=log_uniform(rng, 1e-4, 0.01),
        holes=log_uniform(rng, 0.001, 0.15),
        turn=rng.choice([6, 12, 24]),
        blur=rng.uniform(0, 2) * (rng.random() < 0.35),
        step=rng.uniform(0, 2) * grade * (rng.random() < 0.4),
    )


def capture(rng: Generator, sensor: Sensor, surfaces: list[Surface]) -> Floats:
    """The depth frame of surfaces given in camera axes, with 0 where nothing came back."""
    depth, darkness = render(sensor.camera, surfaces)
    if sensor.wall:
        lean = rng.normal(0, 0.3) * (np.arange(sensor.columns, dtype=np.float32) - sensor.columns / 2)
        depth = np.minimum(depth, sensor.distance + rng.uniform(500, 1300) + lean, dtype=np.float32)
    depth = np.minimum(depth, _FAR)

    def pattern(length: float) -> Floats:
        return image_field(rng, depth.shape, (length / sensor.row_pitch, length / sensor.column_pitch))

    if sensor.blur:
        smooth = ndimage.gaussian_filter(
            depth, (sensor.blur / sensor.row_pitch, sensor.blur / sensor.column_pitch)
        )
        depth = np.where(np.abs(smooth - depth) < 8, smooth, depth)
    down, across = np.gradient(depth, sensor.row_pitch, sensor.column_pitch)
    slope = np.sqrt(down**2 + across**2) * sensor.distance / depth
    # A logistic curve is near enough to the normal one to make the pattern uniform.
    luck = 1 / (1 + np.exp(1.7 * pattern(log_uniform(rng, 15, 70))))
    returned = (
        (depth < _FAR - 10) & (slope < np.tan(np.radians(sensor.grazing))) & (luck > darkness + sensor.holes)
    )

    error = sensor.noise * rng.standard_normal(depth.shape, np.float32)
    error += sensor.ripple * pattern(sensor.ripple_length)
    spiked = rng.integers(depth.size, size=int(depth.size * sensor.spikes))
    error.ravel()[spiked] += rng.normal(0, 20, len(spiked))
    depth += error * (1 + rng.uniform(0, 0.4) * np.minimum(slope, 3))
    if sensor.step:
        depth = np.rint(depth / sensor.step) * sensor.step
    return np.where(returned, depth, 0).astype(np.float32)


_FAR = 1e4


def render(camera: Camera, surfaces: list[Surface]) -> tuple[Floats, Floats]:
    """The true depth, which is infinite where nothing is seen, and the darkness of each pixel."""
    starts = np.cumsum([0] + [len(surface.vertices) for surface in surfaces[:-1]], dtype=np.int32)
    triangles = np.concatenate(
        [surface.triangles + start for surface, start in zip(surfaces, starts, strict=True)]
    )
    x, y, z = np.concatenate([surface.vertices for surface in surfaces]).T
    projected = np.stack(
        [x / z * camera.fx + camera.cx, y / z * camera.fy + camera.cy, 1 / z], -1, dtype=np.float32
    )
    nearness, seen = rasterise(projected, triangles, camera.height, camera.width)
    darkness = np.concatenate([surface.darkness for surface in surfaces])[triangles[seen, 0]]
    return np.where(seen < 0, np.inf, 1 / nearness), darkness * (seen >= 0)
