"""The method `default`, which ships trained. `tools/default_matcher` trains it.

`matcher` turns faces into templates with a `network`. `release_1` reads the default model of facet3d 0.1.
"""

from facet3d.matching.default.matcher import DefaultMatcher

__all__ = ["DefaultMatcher"]
