"""Stage 2: train the encoder on the CPU. A run goes on from its checkpoint, with any number of steps."""

import io
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from facet3d import tensorfile
from facet3d.facemodel.fields import image_field
from facet3d.files import write_private
from facet3d.parallel import ordered_map
from facet3d.registration import grid
from tools.default_matcher.encoder import Encoder
from tools.default_matcher.loss import loss_of
from tools.default_matcher.muon import Muon
from tools.default_matcher.render import SCANS

_SITES_IN_A_STEP, _SITES_TO_START_FROM = 4, 256
_WARM_UP, _CHECKPOINT_EVERY = 20, 20
_RATE, _BIAS_RATE, _GATE_SPEED_UP = 0.004, 0.0005, 4

Faces = tuple[Tensor, Tensor]  # depth and observed images


def load_sites(folder: Path, known: dict[Path, list[Faces]]) -> list[Faces]:
    for file in sorted(set(folder.glob("*.faces")) - known.keys()):
        arrays = tensorfile.unpack(file.read_bytes())[0]
        known[file] = list(zip(torch.tensor(arrays["depth"]), torch.tensor(arrays["observed"]), strict=True))
    return [site for shard in known.values() for site in shard]


def varied(rng: Generator, site: Faces) -> Faces:
    """The site's scans in a row, mirrored or not and all bent alike, so that it is never seen twice."""
    depth, observed = (images.flatten(0, 1).float() for images in site)
    for wavelength, size in (90, 0.5), (30, 0.25), (12, 0.1):
        bend = torch.tensor(image_field(rng, grid.X.shape, (wavelength, wavelength)))
        depth = depth + size * (bend + 0.7 * bend.flip(-1))
    return (depth.flip(-1), observed.flip(-1)) if rng.random() < 0.5 else (depth, observed)


def backpropagate(encoder: Encoder, sites: Sequence[Faces], jobs: int | None) -> float:
    """A thread for each few scans. That keeps them in the cache, and beats torch's own threads."""
    weights = [weight for weight in encoder.parameters() if weight.requires_grad]
    pieces = [piece for site in sites for piece in zip(*(images.split(16) for images in site), strict=True)]
    outputs = list(ordered_map(lambda piece: encoder(*piece), pieces, jobs=jobs))
    templates = torch.cat(outputs).detach().requires_grad_()
    loss = loss_of(templates.view(len(sites), -1, SCANS, templates.shape[1]))
    slopes = torch.autograd.grad(loss, templates)[0].split([len(output) for output in outputs])

    def gradients(i: int) -> tuple[Tensor, ...]:
        return torch.autograd.grad(outputs[i], weights, slopes[i])

    for part in ordered_map(gradients, range(len(outputs)), jobs=jobs):
        for weight, gradient in zip(weights, part, strict=True):
            weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
    return loss.item()


def train(folder: Path, start: Path, steps: int, cooling: int, jobs: int | None = None) -> Encoder:
    """Up to `steps` in all. The learning rate is constant until it falls to zero over the last `cooling`."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    encoder, known, checkpoint = Encoder(), {}, folder / "checkpoint.pt"
    encoder.to(memory_format=torch.channels_last)
    sites = load_sites(folder, known)
    trained = [weight for weight in encoder.parameters() if weight.requires_grad]
    gating = [encoder.mixer.weight, encoder.gates.weight]
    optimisers = [
        Muon([weight for weight in trained if weight.ndim > 1 and all(weight is not g for g in gating)], _RATE),
        Muon(gating, _RATE * _GATE_SPEED_UP),
        torch.optim.Adam([bias for bias in trained if bias.ndim == 1], _BIAS_RATE),
    ]
    parts, done = [encoder, *optimisers], 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    else:
        encoder.take_convolutions(start)
        encoder.fit_linear_parts(*(torch.stack(images).float() for images in zip(*sites[-_SITES_TO_START_FROM:], strict=True)))

    losses, began = [], time.monotonic()
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng(step)
        batch = [varied(rng, sites[i]) for i in rng.choice(len(sites), _SITES_IN_A_STEP)]
        losses.append(backpropagate(encoder, batch, jobs))
        nn.utils.clip_grad_norm_(trained, 1, error_if_nonfinite=True)
        for optimiser in optimisers:
            share = min(step / _WARM_UP, 1, (steps + 1 - step) / max(cooling, 1))
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
            optimiser.zero_grad()
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            torch.save([step, *(part.state_dict() for part in parts)], saved := io.BytesIO())
            write_private(checkpoint, saved.getvalue())
            print(f"step {step}: loss {np.mean(losses):.3f}, {time.monotonic() - began:.0f} s", flush=True)
            losses, sites = [], load_sites(folder, known)
    return encoder
