"""The typed clients. They need only httpx and msgspec."""
