"""Runs the scans of a plan. `executor.py` is the interface, and the rest does it in SQL."""
