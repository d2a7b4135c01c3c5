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
_RATE, _BIAS_RATE, _GATING_RATE = 0.0013, 0.0002, 0.0015
_SHARE_OF_START = 0.4  # in the final weights. The blend errs less on unfamiliar heads than either end.

Faces = tuple[Tensor, Tensor]  # depth and observed images


def load_sites(folder: Path) -> list[Faces]:
    shards = (tensorfile.unpack(file.read_bytes())[0] for file in sorted(folder.glob("*.faces")))
    return [
        (torch.tensor(depth), torch.tensor(observed))
        for shard in shards
        for depth, observed in zip(shard["depth"], shard["observed"], strict=True)
    ]


def varied(rng: Generator, site: Faces) -> Faces:
    """The site's scans in a row, mirrored or not and all bent alike, so that it is never seen twice."""
    depth, observed = (images.flatten(0, 1).float() for images in site)
    for wavelength, size in (90, 0.5), (30, 0.25), (12, 0.1):
        bend = torch.tensor(image_field(rng, grid.X.shape, (wavelength, wavelength)))
        depth = depth + size * (bend + 0.7 * bend.flip(-1))
    return (depth.flip(-1), observed.flip(-1)) if rng.random() < 0.5 else (depth, observed)


def backpropagate(encoder: Encoder, sites: Sequence[Faces]) -> float:
    """A thread for each few scans. That keeps them in the cache, and beats torch's own threads."""
    weights = [weight for weight in encoder.parameters() if weight.requires_grad]
    pieces = [piece for site in sites for piece in zip(*(images.split(16) for images in site), strict=True)]
    outputs = list(ordered_map(lambda piece: encoder(*piece), pieces))
    templates = torch.cat(outputs).detach().requires_grad_()
    loss = loss_of(templates.view(len(sites), -1, SCANS, templates.shape[1]))
    slopes = torch.autograd.grad(loss, templates)[0].split([len(output) for output in outputs])

    def gradients(i: int) -> tuple[Tensor, ...]:
        return torch.autograd.grad(outputs[i], weights, slopes[i])

    for part in ordered_map(gradients, range(len(outputs))):
        for weight, gradient in zip(weights, part, strict=True):
            weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
    return loss.item()


def train(sites: Sequence[Faces], start: Path, checkpoint: Path, steps: int) -> Encoder:
    """Up to `steps` in all. The learning rate is constant until it falls to zero over the second half."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    encoder = Encoder()
    encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    trained = [weight for weight in encoder.parameters() if weight.requires_grad]
    continued = [*encoder.network.parameters(), *encoder.output.parameters()]
    optimisers = [
        Muon([weight for weight in continued if weight.ndim > 1], _RATE),
        torch.optim.Adam([bias for bias in continued if bias.ndim == 1], _BIAS_RATE),
        torch.optim.AdamW(
            [*encoder.mixer.parameters(), *encoder.gates.parameters()], _GATING_RATE, weight_decay=0.2
        ),
    ]
    parts: list[nn.Module | torch.optim.Optimizer] = [encoder, *optimisers]
    done, arrays = 0, tensorfile.unpack(start.read_bytes())[0]
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    elif "graph" in arrays:
        encoder.take_graph(arrays["graph"].tobytes())
    else:
        encoder.take_convolutions(arrays)
        encoder.fit_linear_parts(
            *(torch.stack(images).float() for images in zip(*sites[-_SITES_TO_START_FROM:], strict=True))
        )

    losses, began = [], time.monotonic()
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng(step)
        batch = [varied(rng, sites[i]) for i in rng.choice(len(sites), min(_SITES_IN_A_STEP, len(sites)))]
        losses.append(backpropagate(encoder, batch))
        nn.utils.clip_grad_norm_(trained, 1, error_if_nonfinite=True)
        for optimiser in optimisers:
            share = min(step / _WARM_UP, 1, 2 * (steps + 1 - step) / steps)
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
            optimiser.zero_grad()
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            torch.save([step, *(part.state_dict() for part in parts)], saved := io.BytesIO())
            write_private(checkpoint, saved.getvalue())
            print(f"step {step}: loss {np.mean(losses):.3f}, {time.monotonic() - began:.0f} s", flush=True)
            losses = []
    if "graph" in arrays:
        (first := Encoder()).take_graph(arrays["graph"].tobytes())
        for weight, earlier in zip(encoder.parameters(), first.parameters(), strict=True):
            weight.data.lerp_(earlier.data, _SHARE_OF_START)
    return encoder
