# End-of-day prices: one trading day, one row per symbol.
suite_version: "2026-12-25"
calendar: weekdays  # or your exchange, such as XNYS, XLON or XETR

# Names match whatever their case, spaces and underscores. `from` is tried in order.
columns:
  symbol: {type: text, from: [symbol, ticker, name]}
  date: {type: date, from: [date, datetime, trade_date, timestamp]}
  open: number
  high: number
  low: number
  close: {type: number, from: [close, price]}
  volume: number

checks:
  - {name: schema_required_columns, params: {required: [symbol, date, open, high, low, close]}}
  - {name: unique_key, params: {key: [symbol, date]}}
  - {name: symbol_present, type: not_null, params: {column: symbol}}
  - {name: date_present, type: not_null, params: {column: date}}
  - {name: close_present, type: not_null, params: {column: close}}
  - {name: close_positive, params: {column: close, min: 0}}
  - {name: high_ge_low, type: condition, params: {sql: high >= low}}
  - {name: not_in_future, params: {column: date}}
  - {name: partition_matches, params: {column: date, rows: all}}

  # These happen in sound data too (halted symbols, settlement prices), so they only warn.
  - {name: open_present, type: not_null, severity: WARNING, params: {column: open}}
  - {name: high_present, type: not_null, severity: WARNING, params: {column: high}}
  - {name: low_present, type: not_null, severity: WARNING, params: {column: low}}
  - {name: close_between_low_high, severity: WARNING, params: {close: close, low: low, high: high}}
  - name: volume_not_negative
    type: range
    severity: WARNING
    params: {column: volume, min: 0}
    if_present: true
  - {name: coverage_drop, severity: WARNING, params: {column: symbol, max_drop: 10%}}
