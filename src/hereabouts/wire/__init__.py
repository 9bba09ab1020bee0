"""The shapes of the measurements and answers that travel between clients and the service."""
