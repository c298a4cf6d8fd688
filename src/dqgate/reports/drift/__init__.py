"""A batch against its baseline, in the words that every rendering uses."""
