"""Scan -> Face. `pipeline.register` names the steps: `find` the face, `align` it, check its `quality`."""

from facet3d.registration.face import REGISTRATION_VERSION, Face
from facet3d.registration.pipeline import FaceSource, RegistrationOptions, realign, register
from facet3d.registration.proportions import odd_proportions
from facet3d.registration.quality import DEFAULT_MIN_QUALITY
from facet3d.registration.reference import Reference, reference_face

__all__ = [
    "DEFAULT_MIN_QUALITY",
    "REGISTRATION_VERSION",
    "Face",
    "FaceSource",
    "Reference",
    "RegistrationOptions",
    "odd_proportions",
    "realign",
    "reference_face",
    "register",
]
