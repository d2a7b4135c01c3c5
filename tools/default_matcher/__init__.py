"""Builds the default matcher. `__main__` names the stages."""
