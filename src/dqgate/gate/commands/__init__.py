"""What changes the ledger apart from a run: decisions, pruning and rebinding."""
