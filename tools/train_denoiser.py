"""Train the network that takes a depth camera's noise, and the rims of glasses, out of a fused face.

python -m tools.train_denoiser --ict ICT_CHECKOUT
"""

import argparse
import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle, relu, smooth_l1_loss

from facet3d import Model, tensorfile
from facet3d.arrays import Bools, Floats
from facet3d.facemodel.fields import log_uniform
from facet3d.facemodel.sensors import SENSORS
from facet3d.matching.default.matcher import DefaultMatcher, distances
from facet3d.parallel import ordered_map
from facet3d.registration import grid, reference_face
from tools.default_matcher.encoder import Encoder
from tools.default_matcher.export import halve_matrices
from tools.default_matcher.muon import Muon
from tools.world.rigs import Rig
from tools.world.sites import World

_PEOPLE_AT_A_SITE, _BATCH, _RATE = 16, 24, 0.004
_FLAWLESS = replace(
    SENSORS["laser"], rows=160, columns=140, row_pitch=1.5, column_pitch=1.5,
    noise=0.03, ripple=0, warp=0, spikes=0, holes=0, shoulders=False,
)  # fmt: skip
_WITH_GLASSES = 0.3
_BAND = 1.5  # pixels of blur. Finer noise does little to a template, so it is left out of the stated level.

Image = tuple[Floats, Bools]  # depth and observed


def clean_faces(world: World, sites: int) -> list[Image]:
    def at_site(number: int) -> list[Image]:
        rng = np.random.default_rng([7, number])
        site = replace(world.site(rng), rig=Rig(_FLAWLESS), cover=None)
        faces = (site.face(rng, person) for person in site.people(rng, _PEOPLE_AT_A_SITE))
        return [(face.depth, face.observed) for face in faces]

    return [image for images in ordered_map(at_site, range(sites)) for image in images]


def example(rng: Generator, face: Image) -> tuple[Floats, Bools, Floats, float]:
    """The face as a camera might show it, where it was seen, the truth, and the noise's level in mm."""
    side, blur = rng.choice([-1, 1]), rng.uniform(0.5, 1.6)
    truth, observed = face[0][:, ::side], face[1][:, ::side].copy()
    depth = ndimage.gaussian_filter(truth, blur)
    if rng.random() < _WITH_GLASSES:
        rims = ndimage.gaussian_filter(_rims(rng, truth), blur * rng.uniform(1, 1.4)) * rng.uniform(0.5, 1.1)
        # Registration leaves out what stands well off the skin, and fills the hole from its edges.
        reach = rng.uniform(5, 10)
        depth += np.where(rims > reach, reach * rng.uniform(0.6, 1), rims)
        observed &= rims < reach * rng.uniform(1, 2)
    noise = _speckle(rng, log_uniform(rng, 0.9, 3)) * rng.uniform(0, 1.45) ** 2
    noise += _speckle(rng, rng.uniform(0.3, 0.7)) * log_uniform(rng, 0.03, 0.8)
    level = float(ndimage.gaussian_filter(noise, _BAND).std())
    return depth + noise, observed, ndimage.gaussian_filter(truth, 0.5 + 0.25 * blur), level


def _speckle(rng: Generator, grain: float) -> Floats:
    speckle = ndimage.gaussian_filter(rng.standard_normal(grid.X.shape, np.float32), grain, mode="wrap")
    return np.asarray(speckle / speckle.std())


def _rims(rng: Generator, depth: Floats) -> Floats:
    """How far a pair of glasses stands before the face at each pixel."""
    x = np.abs(grid.X - rng.normal(0, 1.5))
    y = grid.Y - rng.uniform(26, 42) + grid.X * rng.normal(0, 0.02)
    apart, width, height = rng.uniform(27, 36), rng.uniform(21, 30), rng.uniform(13, 24)
    power = rng.choice([2, rng.uniform(2, 4)])
    radius = (np.abs((x - apart) / width) ** power + np.abs(y / height) ** power) ** (1 / power)
    bridge = (x < apart - width + 1) & (np.abs(y - 4) < rng.uniform(0, 2.5))
    rims = bridge | (np.abs(radius - 1) < rng.uniform(0.04, 0.13))
    eyes = np.median(depth[np.hypot(x - apart, y) < 8])
    front = eyes + rng.uniform(14, 30) - rng.uniform(0, 0.003) * x**2 + y * rng.normal(0, 0.05)
    return np.asarray(np.clip(front - depth, 0, 25) * rims, np.float32)


class Denoiser(nn.Module):
    """A small U-Net. It sees the mirror image too, since faces are nearly symmetric and noise is not."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(7, 24, 4, 2, 1), nn.ReLU(), nn.Conv2d(24, 24, 3, 1, 1), nn.ReLU())
        self.down = nn.Conv2d(24, 32, 3, 2, 1)
        self.wide = nn.Sequential(nn.Conv2d(32, 28, 3, 1, 2, 2), nn.ReLU(), nn.Conv2d(28, 32, 3, 1, 1))
        self.up = nn.Conv2d(32, 4 * 24, 1)
        self.out = nn.Sequential(nn.Conv2d(24, 20, 3, 1, 1), nn.ReLU(), nn.Conv2d(20, 4, 3, 1, 1))
        self.level = nn.Conv2d(32, 1, 1)

    def forward(self, heights: Tensor, observed: Tensor) -> Tensor:
        """(n, 2, rows, columns): what to add to the heights over the mean face, and the noise's level."""
        rows, columns = torch.linspace(-1.5, 1.5, grid.ROWS), torch.linspace(-3, 3, grid.COLUMNS).abs() - 1.5
        relief = (heights - avg_pool2d(heights[:, None], 9, 1, 4)[:, 0]).clamp(-8, 8) / 1.5
        places = [rows[:, None].expand_as(heights), columns.expand_as(heights)]
        mirrored = [relief.flip(-1), observed.flip(-1) - 1]
        planes = torch.stack([(heights / 6).clamp(-4, 4), relief, observed - 1, *mirrored, *places], 1)
        fine = self.fine(planes.contiguous(memory_format=torch.channels_last))
        coarse = relu(self.down(fine))
        coarse = relu(coarse + self.wide(coarse))
        correction = pixel_shuffle(self.out(relu(fine + pixel_shuffle(self.up(coarse), 2))), 2)
        level = self.level(coarse)[:, :, 3:-3, 3:-3].mean((2, 3), keepdim=True)
        return torch.cat([correction, level.expand_as(correction)], 1)


def train(
    network: Denoiser, faces: list[Image], steps: int, rate: float, judge: Encoder | None = None
) -> None:
    """On the error of the surface, and with a `judge` mainly on that of its template."""
    rng, mean = np.random.default_rng(judge is not None), reference_face().depth
    # Errors count along the normal, and most in the middle of the face.
    weights = grid.CROP / np.hypot(1, np.hypot(*np.gradient(mean, grid.PITCH))) / (1 + (grid.X / 45) ** 2)
    weights = torch.tensor(weights / weights.sum()).float()
    filters = [weight for weight in network.parameters() if weight.ndim > 1]
    biases = [weight for weight in network.parameters() if weight.ndim == 1]
    optimisers, losses = [Muon(filters, rate), torch.optim.Adam(biases, rate / 2)], []
    for step in range(1, steps + 1):
        batch = zip(*(example(rng, faces[i]) for i in rng.choice(len(faces), _BATCH)), strict=True)
        depth, observed, truth, level = (torch.tensor(np.array(part, np.float32)) for part in batch)
        correction, estimate = network(depth - torch.tensor(mean), observed).unbind(1)
        # In units of what is to be expected, so that a face with little noise is left much as it is.
        errors = (depth + correction - truth) / (0.25 + 0.5 * level[:, None, None])
        loss = (smooth_l1_loss(errors, 0 * errors, reduction="none") * weights).sum((1, 2)).mean()
        loss += 0.3 * smooth_l1_loss(estimate[:, 0, 0], level, beta=0.1)
        if judge:
            loss += 3 * _unlikeness(judge(depth + correction, observed), judge(truth, observed))
        loss.backward()
        for optimiser in optimisers:
            share = min(step / 20, 1, 1.5 * (steps + 1 - step) / steps)
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if step % 200 == 0:
            print(f"step {step}: loss {np.mean(losses[-200:]):.3f}", flush=True)


def _unlikeness(templates: Tensor, true: Tensor) -> Tensor:
    """Beside that to other faces, or every face would be drawn towards the mean."""
    apart: Tensor = distances(templates, true)
    return (apart.diag() + 0.1).log().mean() - apart[~torch.eye(len(apart), dtype=torch.bool)].log().mean()


def default_encoder() -> Encoder:
    encoder, matcher = Encoder(), Model.default().matcher
    assert isinstance(matcher, DefaultMatcher)
    encoder.take_graph(matcher.network.graph)
    return encoder.requires_grad_(False)


def exported(network: Denoiser) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        images, file = (torch.zeros(1, *grid.X.shape), torch.ones(1, *grid.X.shape)), io.BytesIO()
        names = ["heights", "observed"]
        torch.onnx.export(network, images, file, input_names=names, opset_version=17, dynamo=False)  # type: ignore[arg-type]
    model = onnx.load_from_string(file.getvalue())
    halve_matrices(model.graph, least=500)
    for node in model.graph.node:
        node.name = ""
    return bytes(model.SerializeToString())


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ict", type=Path, help="a checkout of ICT-VGL/ICT-FaceKit")
    parser.add_argument("--out", type=Path, default=tensorfile.DATA / "denoiser.onnx")
    parser.add_argument("--stock", type=int, default=200, help="of expressions, hairstyles and so on")
    parser.add_argument("--sites", type=int, default=250, help=f"of {_PEOPLE_AT_A_SITE} people")
    parser.add_argument("--steps", type=int, default=4000, help=f"of {_BATCH} faces")
    settings = parser.parse_args(arguments)
    faces = clean_faces(World(settings.ict, 0, settings.stock), settings.sites)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = Denoiser()
    train(network, faces, settings.steps, _RATE)
    train(network, faces, settings.steps // 6, _RATE / 3, default_encoder())
    settings.out.write_bytes(exported(network))


if __name__ == "__main__":
    main()
