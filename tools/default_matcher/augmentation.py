"""Cheap changes to batches of registered faces, which keep the network from learning them by heart."""

import torch
from samples import SCANS
from torch import Tensor, nn

from facet3d.registration import grid


def smooth_noise(shape: tuple[int, ...], cells: int, device: torch.device) -> Tensor:
    """Random images of about unit size, with some `cells` bumps across."""

    def bumps(pixels: int) -> Tensor:
        places = torch.arange(pixels, device=device) * (cells / grid.COLUMNS)
        centres = torch.arange(-1, pixels * cells / grid.COLUMNS + 1, 0.5, device=device)
        return nn.functional.normalize(torch.exp(-2.5 * (places[:, None] - centres) ** 2))

    down, across = bumps(grid.ROWS), bumps(grid.COLUMNS)
    return down @ torch.randn(*shape, down.shape[1], across.shape[1], device=device) @ across.T * 0.85


def new_faces(heights: Tensor, observed: Tensor, mean_depth: Tensor) -> tuple[Tensor, Tensor]:
    """The (groups, people, SCANS) scans in a row, reshaped so that no person is ever seen twice."""
    (count, people), device = heights.shape[:2], heights.device

    def symmetric(shape: tuple[int, ...], cells: int, mirror: int = 1) -> Tensor:
        noise = smooth_noise(shape, cells, device)
        return 0.9 * noise + 0.5 * mirror * noise.flip(-1)

    mirrored = torch.rand(count, 1, 1, 1, 1, device=device) < 0.5
    scans = torch.stack([heights + mean_depth, observed], 3).flatten(2, 3)
    scans = torch.where(mirrored, scans.flip(-1), scans).view(-1, 2, *grid.X.shape)

    # Features slide by a millimetre or two in each group. The crop's edge stays, and each scan
    # moves by part of a pixel too, or the edge and the interpolation would give the group away.
    straight = nn.functional.affine_grid(torch.eye(2, 3, device=device)[None], [1, 1, *grid.X.shape], False)
    slide = (
        torch.stack(
            [
                symmetric((count, 1, 1), 5, side) + 0.25 * symmetric((count, people, 1), 5, side)
                for side in (-1, 1)
            ],
            -1,
        )
        * 0.016
    )
    slide = slide * (1 - straight.abs().pow(2.6).sum(-1, keepdim=True).square()).clamp(min=0)
    jitter = (torch.rand(count, people, SCANS, 1, 1, 2, device=device) - 0.5) * 2 / grid.COLUMNS
    scans = nn.functional.grid_sample(
        scans, (straight + slide + jitter).flatten(0, 2), "bicubic", "border", False
    )
    depth, observed = scans.view(count, people, SCANS, 2, *grid.X.shape).unbind(3)

    for cells, size in ((3, 0.7), (6, 0.45), (12, 0.2), (24, 0.1)):
        depth = depth + size * (symmetric((count, 1, 1), cells) + 0.25 * symmetric((count, people, 1), cells))

    # New holes, or the network would know each scan by its old ones.
    scans = (count, people, SCANS)
    observed = observed * (smooth_noise(scans, 9, device) < 1.3 + 2 * torch.rand(*scans, 1, 1, device=device))
    return depth.flatten(0, 2) - mean_depth, (observed > 0.5).float().flatten(0, 2)
