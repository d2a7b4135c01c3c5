"""Features that are compared as they are: `matcher` has the ways to score them, and `icp` is one of those."""
