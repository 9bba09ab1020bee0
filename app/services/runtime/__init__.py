"""What a process holds: caches, the report writer, live state and the link to MQTT."""
