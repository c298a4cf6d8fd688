"""Compressed files and zip archives."""
