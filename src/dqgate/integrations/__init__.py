"""Orchestrators. Each needs its extra, and is imported only by name."""
