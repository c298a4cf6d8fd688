suite_version: "2026-02-01"
extends: builtin:macro
checks:
  - {name: known_series, type: allowed_values, params: {column: series_id, values: [DGS2, DGS10]}}
