"""Positioning from where the hardware hangs, and from ranges to it."""
