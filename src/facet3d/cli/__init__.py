"""The `facet3d` command: a thin layer over the library, one module for each command."""

from facet3d.cli.app import main

__all__ = ["main"]
