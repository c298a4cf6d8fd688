"""Incidents, and the notices that are sent about them."""
