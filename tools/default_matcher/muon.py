"""The Muon optimiser in single precision. torch's computes in bfloat16, which many processors lack."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """Each step moves each filter by about `lr` of its size, since no normalisation evens their sizes out."""

    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            sizes = weight.flatten(1).norm(dim=1, keepdim=True)
            sizes = sizes.clamp(min=sizes.mean() / 4)
            step = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1) * sizes)
            weight.sub_((step * sizes * len(step) ** 0.5 / step.norm()).view(weight.shape), alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought to about 1, but for the very least."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    squares, axes = torch.linalg.eigh(matrix @ matrix.T)
    whitened: Tensor = (
        axes * (squares.clamp(min=0) + 1e-4 * squares.sum() / 10 + 1e-30).rsqrt() @ axes.T @ matrix
    )
    return whitened
