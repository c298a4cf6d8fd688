"""Parses large delimited files once: just the columns that the suite reads, straight to types."""
