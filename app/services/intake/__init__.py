"""Taking in reports, walks and files."""
