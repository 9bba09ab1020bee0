"""The commands of the full install. Each imports its heavy parts itself, so that the others start quickly."""
