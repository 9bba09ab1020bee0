"""Validating the candidates, blending them, and deciding whether the result is published."""
