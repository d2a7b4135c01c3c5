"""The method `default`, which ships trained. `tools/default_matcher` trains it."""

from facet3d.matching.default.matcher import DefaultMatcher

__all__ = ["DefaultMatcher"]
