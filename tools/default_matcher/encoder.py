"""The encoder in torch: a convolutional network and linear projections of the depth image, mixed."""

from typing import cast

import numpy as np
import onnx
import scipy.fft
import scipy.linalg
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn.functional import relu

from facet3d import tensorfile
from facet3d.matching.default.matcher import FEATURES, SURFACE_FEATURES
from facet3d.registration import grid, reference_face

_LEARNED, _HIDDEN = 192, 192
_USUAL_LENGTH = 11.0  # of the features
_DAMPED_ERRORS, _USUAL_SURFACE_ERROR = 9, 0.31

# Rows and columns of the grid, the DCT coefficients taken down and across, and the discriminants kept.
# Each region has its own, so that an open mouth or a hidden side spoils only some.
_REGIONS = (
    (slice(0, 88), slice(0, 72), 22, 18, 96),  # all
    (slice(8, 52), slice(0, 72), 14, 18, 80),  # brows to nose tip
    (slice(22, 56), slice(20, 52), 11, 11, 48),  # nose
    (slice(50, 88), slice(10, 62), 12, 12, 32),  # mouth and chin
    (slice(6, 82), slice(0, 40), 18, 10, 32),  # one side
    (slice(6, 82), slice(32, 72), 18, 10, 32),  # the other
)
_PROJECTED = sum(region[-1] for region in _REGIONS)


class Projection(nn.Module):
    """The paper's kind of feature: one region's low DCT coefficients, then Fisher's discriminants."""

    down: Tensor
    across: Tensor

    def __init__(self, rows: slice, columns: slice, down: int, across: int, kept: int) -> None:
        super().__init__()
        self.down, self.across = (
            nn.Buffer(_dct(grid.ROWS, rows, down)),
            nn.Buffer(_dct(grid.COLUMNS, columns, across).T),
        )
        self.discriminants = Discriminants(down * across, kept)

    def forward(self, heights: Tensor) -> Tensor:
        features: Tensor = self.discriminants(self.coefficients(heights))
        return features

    def fit(self, heights: Tensor) -> None:
        self.discriminants.fit(self.coefficients(heights))

    def coefficients(self, heights: Tensor) -> Tensor:
        return (self.down @ heights @ self.across).flatten(-2)


class Discriminants(nn.Linear):
    """Fisher's linear discriminants, each with unit variance. Fitted in closed form, then fixed."""

    def fit(self, features: Tensor) -> Tensor:
        """On (sites, people, scans, n). Returns each one's variance between people over that within one."""
        people = features.double().mean(2, keepdim=True)
        # Only differences within a site tell people apart.
        within, between = (
            torch.cov(deviations.flatten(0, 2).T).numpy()
            for deviations in (features - people, people - people.mean(1, keepdim=True))
        )
        within += 1e-4 * within.trace() / len(within) * np.eye(len(within))
        ratios, axes = (
            torch.tensor(part).flip(-1)[..., : self.out_features].float()
            for part in scipy.linalg.eigh(between, within)
        )
        projected = features.flatten(0, 2) @ axes
        spreads = projected.std(0).clamp(min=1)  # Less only along axes that too few scans leave empty.
        self.weight.copy_((axes / spreads).T)
        self.bias.copy_(-projected.mean(0) / spreads)
        return ratios.clamp(min=0)


class Surface(nn.Module):
    """The brows, eyes and nose, as numbers whose distance is about that between two such surfaces.

    Hardly anything here is learned, so it holds for faces and sensors that are unlike those in training.
    """

    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        inside = np.abs(grid.X / 42) ** 3 + np.abs((grid.Y - 25) / 35) ** 3 < 1
        slopes = np.gradient(reference_face().depth, grid.PITCH)
        # Distances count along the normal.
        self.weights = nn.Buffer(torch.tensor(inside / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)).float())
        self.region = Projection(slice(13, 53), slice(12, 60), 12, 14, SURFACE_FEATURES)

    def forward(self, heights: Tensor) -> Tensor:
        features: Tensor = self.region(heights * self.weights)
        return features

    def fit(self, heights: Tensor) -> None:
        """Damp the commonest errors, and keep the principal components of what is left."""
        coefficients = self.region.coefficients(heights * self.weights)
        errors = (coefficients - coefficients.mean(2, keepdim=True)).flatten(0, 2)
        sizes = errors.norm(dim=1, keepdim=True)
        variances, axes = torch.linalg.eigh(torch.cov((errors / sizes.clamp(min=sizes.median())).T))
        damped = axes / (1 + variances / variances[-_DAMPED_ERRORS]).sqrt()
        people = coefficients.median(2).values
        differences = (people - people.mean(1, keepdim=True)).flatten(0, 1) @ damped
        basis = damped @ torch.linalg.eigh(torch.cov(differences.T)).eigenvectors[:, -SURFACE_FEATURES:]
        basis *= _USUAL_SURFACE_ERROR / (errors @ basis).norm(dim=1).median()
        self.region.discriminants.weight.copy_(basis.T)
        self.region.discriminants.bias.copy_(-coefficients.flatten(0, 2).mean(0) @ basis)


def _dct(size: int, part: slice, count: int) -> Tensor:
    basis = torch.zeros(count, size)
    basis[:, part] = torch.tensor(scipy.fft.dct(np.eye(part.stop - part.start), norm="ortho", axis=0)[:count])
    return basis


class Block(nn.Module):
    def __init__(self, channels: int, window: int = 3) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Conv2d(channels, channels, window, padding=window // 2) for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        return relu(x + self.second(relu(self.first(x))))


def _reduction(*layout: int | tuple[int, int]) -> nn.Module:
    return nn.Sequential(nn.Conv2d(*layout), nn.ReLU())  # type: ignore[arg-type]


class Encoder(nn.Module):
    """(n, rows, columns) depth and observed images to templates."""

    mean_depth: Tensor
    places: Tensor
    crop: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.mean_depth = nn.Buffer(mean := torch.tensor(reference_face().depth))
        row = torch.arange(1, grid.ROWS + 1)[:, None].expand_as(mean) / grid.ROWS
        # These planes are the same for every face, and tell each filter where on it it is.
        self.places = nn.Buffer(
            torch.stack([mean / 30 + 1, _slope(mean, -2) / 2, _slope(mean, -1) / 2, 2 * row - 1])
        )
        self.crop = nn.Buffer(torch.tensor(grid.CROP).float())
        self.stem = nn.Sequential(_reduction(8, 32, 4, 2, 1), Block(32))
        self.network = nn.Sequential(
            *(_reduction(32, 64, 3, 2, 1), Block(64), Block(64)),
            *(_reduction(64, 128, 3, 2, 1), Block(128), Block(128)),
            *(_reduction(128, 128, 3, 2, 1), _reduction(128, 512, (6, 5)), Block(512, 1), nn.Flatten()),
        )
        self.discriminants = Discriminants(512, _LEARNED)
        self.projections = nn.ModuleList(Projection(*region) for region in _REGIONS)
        self.surface = Surface()
        self.mixer = nn.Linear(_LEARNED + _PROJECTED, _HIDDEN)
        self.gates = nn.Linear(_HIDDEN, _PROJECTED + FEATURES)
        self.output = nn.Linear(_LEARNED + _PROJECTED, FEATURES)
        # The stem's filters suit any surface, and training them would take a fifth of the time.
        for fixed in self.stem, self.discriminants, self.projections, self.surface:
            fixed.requires_grad_(False)

    def forward(self, depth: Tensor, observed: Tensor) -> Tensor:
        """The direction says who it is. The length, about 1, grows with how unusual the face is."""
        learned, projected = self.discriminants(self.convolved(depth, observed)), self.projected(depth)
        # The network sees what is covered, moving or noisy, and so decides how much each projection counts.
        gates = self.gates(relu(self.mixer(torch.cat([learned, projected], 1)))).sigmoid()
        trusted, weights = gates.split([_PROJECTED, FEATURES], 1)
        features: Tensor = self.output(torch.cat([learned, projected * trusted], 1)) * weights
        features = features / (_USUAL_LENGTH * features.norm(dim=1, keepdim=True)).sqrt()
        return torch.cat([features, self.surface(depth - self.mean_depth)], 1)

    def convolved(self, depth: Tensor, observed: Tensor) -> Tensor:
        planes = self.planes(depth, observed).contiguous(memory_format=torch.channels_last)
        features: Tensor = self.network(self.stem(planes))
        return features

    def planes(self, depth: Tensor, observed: Tensor) -> Tensor:
        """The network sees only what was measured: these planes are zero in filled holes."""
        heights = depth - self.mean_depth
        slopes = [_slope(heights, axis) * observed.roll(-1, axis) * observed for axis in (-2, -1)]
        measured = torch.stack([(heights * observed / 4).clamp(-6, 6), *slopes, observed], 1)
        return torch.cat([measured, self.places.expand_as(measured)], 1)

    def projected(self, depth: Tensor) -> Tensor:
        heights = (depth - self.mean_depth) * self.crop
        projected = torch.cat([each(heights) for each in self.projections], 1)
        # A face far outside all that was seen must not outweigh the rest of the evidence.
        return 4 * torch.tanh(projected / 4)

    @torch.no_grad()
    def fit_linear_parts(self, depth: Tensor, observed: Tensor) -> None:
        """On (sites, people, scans, rows, columns), so that training starts from the best linear mix."""
        self.surface.fit(depth - self.mean_depth)
        for projection in self.projections:
            cast(Projection, projection).fit((depth - self.mean_depth) * self.crop)
        groups, depth, observed = depth.shape[:3], depth.flatten(0, 2), observed.flatten(0, 2)
        convolved = torch.cat(
            [self.convolved(*few) for few in zip(depth.split(8), observed.split(8), strict=True)]
        )
        self.discriminants.fit(convolved.unflatten(0, groups))

        self.gates.weight.mul_(0.3)
        self.gates.bias.zero_()
        mix = Discriminants(self.output.in_features, FEATURES)
        ratios = mix.fit(
            torch.cat([self.discriminants(convolved), self.projected(depth) / 2], 1).unflatten(0, groups)
        )
        gains = 2 * _USUAL_LENGTH * ratios**0.25 / (ratios**0.25).norm()  # The gates start at a half.
        self.output.weight.copy_(mix.weight * gains[:, None])
        self.output.bias.copy_(mix.bias * gains)

    @torch.no_grad()
    def take_graph(self, graph: bytes) -> None:
        """Every weight, from what `export` wrote."""
        parsed = onnx.load_from_string(graph).graph
        stored = {each.name.removesuffix(".half"): numpy_helper.to_array(each) for each in parsed.initializer}
        for node in parsed.node:
            if node.op_type == "QLinearConv":
                _, input_step, _, filters, steps, _, _, _, bias = node.input
                stored[filters.removesuffix("_quantized")] = (stored[filters].T * stored[steps]).T
                stored[bias.removesuffix("_quantized")] = stored[bias] * stored[steps] * stored[input_step]
        for name, weight in self.named_parameters():
            weight.copy_(torch.tensor(stored[name]))

    @torch.no_grad()
    def take_convolutions(self, arrays: tensorfile.Arrays) -> None:
        """From the default model of facet3d 0.1."""
        for i, layer in enumerate(layer for layer in self.modules() if isinstance(layer, nn.Conv2d)):
            layer.weight.copy_(
                torch.tensor(arrays[f"{i}.weights"] * arrays[f"{i}.steps"]).permute(3, 2, 0, 1)
            )
            layer.get_parameter("bias").copy_(torch.tensor(arrays[f"{i}.bias"]))


def _slope(image: Tensor, axis: int) -> Tensor:
    return 2 * torch.tanh((image.roll(-1, axis) - image) / 2)
