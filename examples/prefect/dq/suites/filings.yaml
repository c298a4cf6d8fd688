suite_version: "2026-02-01"
extends: builtin:filings
checks:
  - {name: duplicate_filings, severity: CRITICAL}  # the features count filings
