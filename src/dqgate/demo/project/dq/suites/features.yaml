# Figures for each symbol, computed from one day of prices.
suite_version: "1"
calendar: XNYS

columns:
  symbol: text
  date: date
  day_return: number
  turnover: number

checks:
  - {name: unique_key, params: {key: [symbol, date]}}
  - {name: partition_matches, params: {column: date}}
  # This makes two checks, present_day_return and present_turnover.
  - {name: present, type: not_null, each_column: [day_return, turnover]}
  - name: return_plausible
    type: range
    description: A larger move from open to close is more often a wrong price than a real one.
    params: {column: day_return, min: -0.5, max: 0.5}
  - {name: row_count, params: {min: 100}}
