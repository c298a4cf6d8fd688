# End-of-day prices: a snapshot of many days, of which the newest is the as-of date.
suite_version: "2026-12-25"
extends: builtin:eod_prices

checks:
  - {name: partition_matches, params: {rows: newest}}
  # A delisted symbol stays in the history, so count the symbols of the newest day alone.
  - {name: coverage_drop, params: {newest: date}}
