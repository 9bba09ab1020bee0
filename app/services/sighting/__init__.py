"""Tags, the receivers that hear them, and how sightings become positions."""
