# One trading day, with one row for each symbol.
suite_version: "1"
# The built-in suite brings the key (symbol, date) and the usual rules for a row of prices.
extends: builtin:eod_prices
calendar: XNYS
timezone: America/New_York

columns:
  volume: integer
  status: text

checks:
  # A rule is CRITICAL unless it says otherwise, so one bad row stops the batch.
  - name: status_known
    type: allowed_values
    description: The vendor marks each symbol as trading or halted.
    params: {column: status, values: [OK, HALTED]}

  # The checks below compare the batch with earlier ones, and only warn.
  - name: coverage_drop  # The built-in suite has this name too, so the two are merged.
    description: Few symbols are delisted on one day.
    params: {max_drop: 5%}
    critical_above: 50%
  - name: close_drift
    type: distribution_drift
    description: Catches a change of unit, such as cents for dollars.
    params: {column: close}
  - name: total_volume
    type: anomaly
    description: The day's volume lies in the band that earlier days predict.
    params: {sql: sum(volume)}
