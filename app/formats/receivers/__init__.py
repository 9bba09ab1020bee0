"""What other makers' fixed receivers send, as sightings. docs/receiver-formats.md describes each."""
