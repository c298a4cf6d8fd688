"""Turns the measures that checks ask for into scans. Nothing here runs a query."""
