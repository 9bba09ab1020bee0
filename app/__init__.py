"""The service. Programs that call it import `hereabouts`."""
