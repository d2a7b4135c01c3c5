"""Formats that hold a depth frame, which needs its camera."""
