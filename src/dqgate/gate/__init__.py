"""The gate: evidence, the ledger, publishing, decisions and the release rule."""
