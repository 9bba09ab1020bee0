"""Sends the alerts that wait to their webhooks."""
