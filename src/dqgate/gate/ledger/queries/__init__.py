"""The ledger's named queries and writes, with one class for each subject."""
