"""Projections from a representation to a short vector, as scikit-learn transformers."""

from facet3d.projections.base import FixedProjection, Projection
from facet3d.projections.eigenfaces import Eigenfaces, Fisherfaces
from facet3d.projections.ica import ICA
from facet3d.projections.nmf import NMF
from facet3d.projections.spectral import DCT, DFT, Blocks, CloudDFT, RadialDFT

__all__ = [
    "DCT",
    "DFT",
    "ICA",
    "NMF",
    "Blocks",
    "CloudDFT",
    "Eigenfaces",
    "Fisherfaces",
    "FixedProjection",
    "Projection",
    "RadialDFT",
]
