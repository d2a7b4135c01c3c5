"""The encoder in torch, and its conversion to the NumPy one that ships."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from facet3d.matching.default import network
from facet3d.matching.default.network import FEATURES, GROUP_SIZE, GROUPS, LOG_PRECISIONS
from facet3d.registration import reference_face


class Plan(NamedTuple):
    filters: int
    window: tuple[int, int] = (3, 3)
    stride: int = 1
    padding: int = 1
    residual: bool = False


def _block(filters: int) -> list[Plan]:
    return [Plan(filters), Plan(filters, residual=True)]


PLANS = [
    *[Plan(32, (4, 4), stride=2), *_block(32)],
    *[Plan(64, stride=2), *_block(64), *_block(64)],
    *[Plan(128, stride=2), *_block(128), *_block(128)],
    Plan(128, stride=2),
    Plan(512, (6, 5), padding=0),
    *[Plan(512, (1, 1), padding=0), Plan(512, (1, 1), padding=0, residual=True)],
]


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        channels = [network.PLANES] + [plan.filters for plan in PLANS]
        # As matrices, which is how the Muon optimiser wants them.
        self.weights = nn.ParameterList(
            nn.init.kaiming_normal_(torch.empty(plan.filters, plan.window[0] * plan.window[1] * inputs))
            for plan, inputs in zip(PLANS, channels, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(plan.filters) for plan in PLANS)
        self.mean_depth = nn.Buffer(torch.tensor(reference_face().depth))
        self.head = nn.Linear(PLANS[-1].filters, FEATURES + GROUPS, bias=False)
        # Left free, training lets most values fade away. Here each keeps a unit variance and some precision.
        self.standardise = nn.BatchNorm1d(FEATURES + GROUPS, affine=False)
        self.usual_log_precision = nn.Parameter(torch.linspace(3.2, 0.7, GROUPS))
        self.log_precision_spread = nn.Parameter(torch.full((GROUPS,), 0.2))
        for plan, norm in zip(PLANS, self.norms, strict=True):
            nn.init.constant_(norm.weight, 0.2 if plan.residual else 1)

    def forward(self, heights: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
        """Values (n, GROUPS, GROUP_SIZE) and precisions (n, GROUPS)."""
        planes = network.input_planes(heights, observed, self.mean_depth, torch)
        earlier = current = planes.permute(0, 3, 1, 2)
        with torch.autocast(planes.device.type, torch.bfloat16):
            for plan, weights, norm in zip(PLANS, self.weights, self.norms, strict=True):
                filters = weights.view(plan.filters, *plan.window, -1).permute(0, 3, 1, 2)
                output = norm(nn.functional.conv2d(current, filters, None, plan.stride, plan.padding))
                earlier, current = current, torch.relu(output + earlier if plan.residual else output)
        gain, offset = self._scaling()
        template = self.standardise(self.head(current.flatten(1).float())) * gain + offset
        precisions = template[:, FEATURES:].clamp(*LOG_PRECISIONS).exp()
        return template[:, :FEATURES].reshape(-1, GROUPS, GROUP_SIZE), precisions

    def _scaling(self) -> tuple[Tensor, Tensor]:
        gain = nn.functional.pad(self.log_precision_spread, (FEATURES, 0), value=1)
        return gain, nn.functional.pad(self.usual_log_precision.clamp(min=0.3), (FEATURES, 0))

    @torch.no_grad()
    def exported(self) -> network.Network:
        """With each normalisation folded into its layer."""
        layers = []
        for plan, weights, norm in zip(PLANS, self.weights, self.norms, strict=True):
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            bias = norm.bias - gain * norm.running_mean
            filters = (weights.T * gain).reshape(*plan.window, -1, plan.filters)
            layers.append(network.Layer(filters.cpu().numpy(), bias.cpu().numpy(), *plan[2:]))
        gain, offset = self._scaling()
        gain = gain / (self.standardise.running_var + self.standardise.eps).sqrt()
        head = (
            torch.vstack([self.head.weight.T * gain, offset - gain * self.standardise.running_mean])
            .cpu()
            .numpy()
        )
        return network.Network(self.mean_depth.cpu().numpy(), layers, head)


def log_likelihood_ratios(values: Tensor, precisions: Tensor) -> Tensor:
    """(n, n) log P(both scans | one person) - log P(both scans | two people).

    A person is a standard normal point, which each scan measures with normal errors of these precisions.
    """
    weighted, precisions = (values * precisions[..., None]).transpose(0, 1), precisions.T
    squares = weighted.square().sum(-1)

    def log_evidence(square: Tensor, precision: Tensor) -> Tensor:
        return (square / (1 + precision) - GROUP_SIZE * precision.log1p()).sum(0) / 2

    joint_squares = squares[:, :, None] + squares[:, None] + 2 * weighted @ weighted.mT
    alone = log_evidence(squares, precisions)
    return log_evidence(joint_squares, precisions[:, :, None] + precisions[:, None]) - alone[:, None] - alone
