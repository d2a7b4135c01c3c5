"""The paper's figures, drawn from the user's faces: representations, feature vectors and basis faces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LightSource

from facet3d.arrays import Floats
from facet3d.evaluation.report.drawing import BLUE, GREY, Drawn, is_narrow, new_figure, new_picture
from facet3d.matching import FaceSet, as_method
from facet3d.projections import ICA, NMF
from facet3d.registration import Face, grid
from facet3d.representations import depth_image, distance_volume, ordered_cloud
from facet3d.representations.depth import WINDOW

_BASES_SHOWN = 5
_BLOCK = 20
_X, _Y = grid.X[WINDOW], grid.Y[WINDOW]
_EXTENT = (
    _X.min() - grid.PITCH / 2,
    _X.max() + grid.PITCH / 2,
    _Y.min() - grid.PITCH / 2,
    _Y.max() + grid.PITCH / 2,
)


def average(faces: Sequence[Face]) -> Face:
    depth = np.mean([face.depth for face in faces], axis=0)
    return replace(faces[0], points=np.empty((0, 3)), depth=depth, observed=grid.CROP)


def anatomy(face: Face, sample: Sequence[Face], components: int) -> Iterator[Drawn]:
    """The steps of the methods for one face, and the first few of `components` bases fitted on the sample."""
    yield from (_cloud(face), _depth(face), _voxels(face), _features(face))
    if components:
        faces = FaceSet(sample)
        yield from (_cloud_bases(faces, components), _depth_bases(faces, components))


def _cloud(face: Face) -> Drawn:
    figure, cloud = new_picture(3.8), ordered_cloud(face)
    panels = figure.subplot_mosaic([["cloud", axis] for axis in "xyz"], width_ratios=[1, 2])
    _scatter(panels["cloud"], cloud, cloud[:, 2], cmap="viridis")
    for axis, signal in zip("xyz", cloud.T, strict=True):
        panels[axis].plot(signal, color=BLUE, linewidth=0.5)
        panels[axis].set(ylabel=f"{axis} (mm)", xlim=(0, len(cloud)))
        panels[axis].tick_params(labelbottom=axis == "z")
    panels["z"].set_xlabel("Point number")
    caption = "Point i is the same place on every face. Read row by row, its coordinates are three signals."
    return Drawn("cloud", "The ordered point cloud", caption, figure)


def _depth(face: Face) -> Drawn:
    figure, image = new_picture(3.8), depth_image(face)
    side: Any = figure.add_subplot(1, 2, 1, projection="3d")
    side.plot_surface(
        _X,
        _Y,
        image,
        color="#fff4e4",
        lightsource=LightSource(340, 50),
        rcount=80,
        ccount=60,
        linewidth=0,
        rasterized=True,
        antialiased=False,
    )
    side.view_init(elev=8, azim=38, vertical_axis="y")
    side.set_box_aspect([np.ptp(_X), np.ptp(_Y), np.ptp(image)], zoom=1.3)
    side.set_axis_off()
    front = figure.add_subplot(1, 2, 2)
    figure.colorbar(front.imshow(image, extent=_EXTENT), label="z (mm)")
    front.hlines(
        _EXTENT[2] + grid.PITCH * np.arange(_BLOCK, len(image), _BLOCK), *_EXTENT[:2], "white", lw=0.7
    )
    front.vlines(
        _EXTENT[0] + grid.PITCH * np.arange(_BLOCK, len(image.T), _BLOCK), *_EXTENT[2:], "white", lw=0.7
    )
    front.set(xlabel="x (mm)", ylabel="y (mm)")
    caption = "As a surface, and from the front with the twelve blocks that the block methods use."
    return Drawn("depth", "The depth image", caption, figure)


def _voxels(face: Face) -> Drawn:
    rows = 2 if is_narrow() else 1
    figure, volume = new_picture(4.6 if is_narrow() else 2.1), distance_volume(face)
    whole, *panels = figure.subplots(rows, 6 // rows).flat
    whole.imshow((volume == 0).sum(axis=2).T > 0, cmap="Greys", origin="lower")
    whole.set(title="Occupied", xticks=[], yticks=[])
    depths = np.flatnonzero((volume == 0).any(axis=(1, 2)))
    for axes, z in zip(panels, np.linspace(depths[-1], np.median(depths) - 2, 5).astype(int), strict=True):
        image = axes.imshow(volume[z], cmap="magma", origin="lower", vmin=0, vmax=len(volume) / 3)
        axes.set(title=f"Slice z = {z}", xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="Voxels away", shrink=0.7, extend="max")
    caption = "The face's voxels from the side, then slices of the distance to them from the nose backwards."
    return Drawn("voxels", "The distance volume", caption, figure)


def _features(face: Face) -> Drawn:
    figure, faces = new_figure(4.4), FaceSet([face])
    names = "cloud-dft", "depth-dft", "depth-dct", "block-dft", "block-dct", "voxel-dft"
    for axes, name in zip(figure.subplots(3, 2).flat, names, strict=True):
        method = as_method(name)
        assert method.representation
        projection: Any = method.projection
        features = faces.represented(method.representation, projection).ravel()
        axes.vlines(np.arange(len(features)), 0, features, BLUE, linewidth=0.8)
        axes.axhline(0, color=GREY, linewidth=0.5)
        # The constant term would flatten the rest.
        reach = min(1.3 * np.sort(np.abs(features))[-3], np.abs(features).max())
        axes.set(title=f"{name}: {len(features)} features", ylim=(-reach, reach), yticks=[0])
    caption = "What the DFT and DCT methods keep of the face. The two largest terms may run off the scale."
    return Drawn("features", "Feature vectors", caption, figure)


def _cloud_bases(faces: FaceSet, components: int) -> Drawn:
    figure, clouds = new_picture(4.2), faces.represented(ordered_cloud)
    mean = clouds.mean(axis=0)
    rows = figure.subplots(2, _BASES_SHOWN)
    for row, (label, kind) in zip(rows, {"ICA": ICA, "NMF": NMF}.items(), strict=True):
        for axes, basis in _panels(row, label, kind(components).fit(clouds).components_):
            _scatter(axes, mean, basis[:, 2], size=8, **_colours(basis[:, 2], signed=kind is ICA))
            axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
    caption = (
        "Each is drawn on the mean cloud and coloured by what it adds to z: red forwards, blue backwards."
    )
    return Drawn("cloud-bases", "Basis faces of the point cloud", caption, figure)


def _depth_bases(faces: FaceSet, components: int) -> Drawn:
    figure, images = new_picture(6.0), faces.represented(depth_image)
    ica, nmf = ICA(components).fit(images), NMF(components).fit(images)
    rows = figure.subplots(3, _BASES_SHOWN)
    for axes, basis in _panels(rows[0], "ICA", ica.components_):
        axes.imshow(basis, **_colours(basis, signed=True))
    for axes, basis in _panels(rows[1], "Mean +" if is_narrow() else "Mean + ICA", ica.components_):
        down, right = np.gradient(ica.mean_ + 3 * basis, grid.PITCH)
        axes.imshow(
            (1 + 0.4 * right + 0.5 * down) / np.sqrt(1 + right**2 + down**2),
            cmap="gray",
            interpolation="bicubic",
        )
    for axes, basis in _panels(rows[2], "NMF", nmf.components_):
        axes.imshow(basis, **_colours(basis, signed=False))
    caption = (
        "ICA's bases push the surface forwards (red) and backwards (blue); the middle row adds three "
        "standard deviations of each to the mean face. NMF's can only add, so they pick out parts."
    )
    return Drawn("depth-bases", "Basis faces of the depth image", caption, figure)


def _panels(row: Sequence[Axes], label: str, bases: Floats) -> Iterator[tuple[Axes, Floats]]:
    for number, axes in enumerate(row):
        axes.set_axis_off()
        if number < len(bases):
            axes.set_title(f"{label} {number + 1}")
            yield axes, bases[number]


def _scatter(axes: Axes, cloud: Floats, values: Floats, size: float = 5, **colours: Any) -> None:
    size *= 0.25 if is_narrow() else 1
    axes.scatter(cloud[:, 0], cloud[:, 1], s=size, c=values, linewidths=0, rasterized=True, **colours)
    axes.set(aspect="equal", xlabel="x (mm)", ylabel="y (mm)")


def _colours(values: Floats, *, signed: bool) -> dict[str, Any]:
    reach = np.quantile(np.abs(values), 0.995)
    return {"cmap": "RdBu_r" if signed else "Reds", "vmin": -reach * signed, "vmax": reach}
