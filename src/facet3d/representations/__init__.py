"""Ways to describe a registered face. Any function from Face to array is one."""

from facet3d.representations.cloud import ordered_cloud
from facet3d.representations.depth import DepthImage, ObservedSurface, SurfaceNormals, depth_image
from facet3d.representations.volume import DistanceVolume, distance_volume

# Raise this whenever the same Face would give other features: model files and galleries record it.
REPRESENTATION_VERSION = 1

__all__ = [
    "REPRESENTATION_VERSION",
    "DepthImage",
    "DistanceVolume",
    "ObservedSurface",
    "SurfaceNormals",
    "depth_image",
    "distance_volume",
    "ordered_cloud",
]
