"""Publishing to an MQTT broker, and taking receivers' messages from it."""
