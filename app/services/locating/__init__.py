"""Answering "where am I?"."""
