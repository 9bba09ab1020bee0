"""Which transmitters came, went or moved, and old scans in terms of today's."""
