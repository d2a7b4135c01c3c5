"""Formats that hold points alone."""
