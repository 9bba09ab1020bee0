"""Exports, archives and backups, and reading them back."""
