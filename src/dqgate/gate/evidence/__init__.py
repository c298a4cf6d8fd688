"""What a run leaves in the store: its report, its contract and its data."""
