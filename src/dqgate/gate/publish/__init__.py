"""Keeps a target holding the data of the current run."""
