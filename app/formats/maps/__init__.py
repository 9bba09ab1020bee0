"""Reads zones and floor outlines from GeoJSON."""
