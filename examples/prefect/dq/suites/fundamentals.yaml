suite_version: "2026-02-01"
extends: builtin:fundamentals
checks:
  - {name: revenue_positive, type: range, params: {column: revenue, above: 0}}  # margins divide by it
