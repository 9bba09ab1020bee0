"""Webhooks, and the alerts that are queued for them. Workers send those."""
