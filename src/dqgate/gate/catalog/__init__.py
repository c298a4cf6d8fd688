"""Tells OpenMetadata and OpenLineage of runs and decisions, through the ledger's outbox."""
