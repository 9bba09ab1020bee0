"""Floors, plans and zones, also as GeoJSON."""
