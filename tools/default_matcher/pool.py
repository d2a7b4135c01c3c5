"""The simulated people that training draws on, and groups of look-alikes among them."""

from collections.abc import Iterator

import torch
from encoder import Encoder
from samples import RELATIVES, SCANS
from torch import Tensor

from facet3d.arrays import Bools, Floats
from facet3d.registration import grid

GROUP, CANDIDATES = 8, 20
_AT_ONCE = 1024


class Pool:
    def __init__(self, families: Iterator[tuple[Floats, Bools]], count: int, device: torch.device):
        shape = (count * RELATIVES, SCANS, *grid.X.shape)
        self.heights = torch.empty(shape, dtype=torch.float16, device=device)
        self.observed = torch.empty(shape, dtype=torch.bool, device=device)
        self.families, self.people, self.device = families, 0, device

    def fill(self, share: float) -> None:
        """Wait for the simulator until this share of all people is here."""
        while self.people < len(self.heights) * min(share, 1):
            for store, images in zip((self.heights, self.observed), next(self.families), strict=True):
                store[self.people : self.people + RELATIVES] = torch.from_numpy(images)
            self.people += RELATIVES

    def anyone(self, count: int) -> Tensor:
        """(count, GROUP) random people, for as long as the encoder cannot tell who looks alike."""
        return torch.randint(self.people, (count, GROUP), device=self.device)

    @torch.no_grad()
    def look_alikes(self, encoder: Encoder, count: int) -> Tensor:
        """(count, GROUP) random people, each with others whom the encoder now takes for them."""
        values, precision = self._encoded(encoder)
        joint, alone = precision**2 / (1 + 2 * precision), precision**2 / (1 + precision)
        groups = []
        for first in torch.randint(self.people, (count, 1), device=self.device).split(_AT_ONCE):
            ratios = torch.addmm(values**2 @ (joint - alone) / 2, values[first[:, 0]] * joint, values.T)
            nearest = ratios.scatter_(1, first, -torch.inf).topk(CANDIDATES).indices
            chosen = torch.rand(nearest.shape, device=self.device).argsort()[:, : GROUP - 1]
            groups.append(torch.hstack([first, nearest.gather(1, chosen)]))
        return torch.cat(groups)

    def scans(self, people: Tensor) -> tuple[Tensor, Tensor]:
        return self.heights[people].float(), self.observed[people].float()

    def _encoded(self, encoder: Encoder) -> tuple[Tensor, Tensor]:
        """Everyone's mean values, and each value's usual precision."""
        encoder.eval()
        means, size = [], min(_AT_ONCE, self.people)
        for start in range(0, self.people, size):
            # Batches of one size, the last wrapping round, spare the GPU from planning anew.
            people = torch.arange(start, start + size, device=self.device) % self.people
            values, precisions = encoder.forward(
                *(images[:, :2].flatten(0, 1) for images in self.scans(people))
            )
            means.append(values.view(size, 2, -1).mean(1))
        encoder.train()
        return torch.cat(means)[: self.people], precisions.mean(0).repeat_interleave(values.shape[-1])
