suite_version: "2026-02-01"
checks:
  - {name: unique_key, params: {key: [symbol, date]}}
  - {name: not_null, params: {column: day_return}}
  - {name: partition_matches, params: {column: date}}
