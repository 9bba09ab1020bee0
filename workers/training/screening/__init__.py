"""Which reports to believe."""
