"""Compares the rows of two batches of one partition."""
