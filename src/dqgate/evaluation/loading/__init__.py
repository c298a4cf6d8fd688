"""Opens the batch, the refs and the baseline of a run as typed tables."""
