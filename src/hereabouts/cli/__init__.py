"""The `hereabouts` command, what its subcommands share, and `scan`."""
