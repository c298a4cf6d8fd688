"""Finds the files that paths, folders, globs and URLs name."""
