"""Learning from where the hardware hangs, and from ranges."""
