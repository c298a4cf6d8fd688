"""Keeps sensitive values out of what a run says about itself: labels, errors and queries."""
