"""Passing state, all of which expires: tracked devices, request counts and live events."""
