"""Files and frames, each to one typed relation."""
