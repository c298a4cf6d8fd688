"""Writes a batch again without some of its rows, each file in its own format."""
