"""Finds all the bad rows of a batch, for an export or the review site."""
