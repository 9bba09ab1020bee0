"""Training on channel state information."""
