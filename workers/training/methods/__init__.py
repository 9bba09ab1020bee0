"""Fitting each method."""
