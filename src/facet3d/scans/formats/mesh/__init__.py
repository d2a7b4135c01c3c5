"""Formats that hold points and the polygons between them."""
