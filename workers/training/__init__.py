"""Fitting and validating models. The only package that imports torch."""
