"""One run of the gate, from the snapshot to the record."""
