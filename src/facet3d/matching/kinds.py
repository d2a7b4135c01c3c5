"""The kinds of matcher that a model file can hold."""

import pkgutil
from typing import Any

from facet3d.matching.matcher import Matcher, State
from facet3d.tensorfile import Arrays

# Imported on demand, so that using one kind does not load the others.
_KINDS = {
    "default": "facet3d.matching.default:DefaultMatcher",
    "discounted": "facet3d.matching.discount:DiscountedMatcher",
    "fusion": "facet3d.matching.fusion:FusedMatcher",
    "mahalanobis": "facet3d.matching.mahalanobis:MahalanobisMatcher",
}


def state_of(matcher: Matcher) -> State:
    arrays, settings = matcher.state()
    return arrays, {"kind": matcher.kind, "settings": settings}


def matcher_from_state(arrays: Arrays, description: dict[str, Any]) -> Matcher:
    kind = pkgutil.resolve_name(_KINDS[description["kind"]])
    matcher: Matcher = kind.from_state(arrays, description["settings"])
    return matcher
