"""Recognise people from 3D face scans."""
