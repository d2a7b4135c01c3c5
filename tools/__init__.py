"""Seeded scripts that rebuild `src/facet3d/data`. Run each as `python -m tools.NAME` from the checkout."""
