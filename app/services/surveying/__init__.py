"""A surveyor's stays, and the scans that take their place."""
