# Income statements, loaded weekly: one row per company and period.
suite_version: "2026-12-25"

columns:
  symbol: {type: text, from: [symbol, ticker]}
  period_end: {type: date, from: [period_end, report_date, fiscal_date_ending, date]}
  revenue: {type: number, from: [revenue, total_revenue]}
  netIncome: number
  period: {type: text, from: [period, fiscal_period]}
  year: {type: integer, from: [fiscal_year, calendar_year, year]}  # FMP's calendarYear is fiscal

checks:
  - {name: schema_required_columns, params: {required: [symbol, period_end, revenue, netIncome]}}
  - {name: unique_key, params: {key: [symbol, period_end]}}
  - {name: not_in_future, params: {column: period_end}}

  # A few companies report no such figure. Many without one is a broken load.
  - name: revenue_present
    type: not_null
    severity: WARNING
    params: {column: revenue}
    tolerance: 2%
    critical_above: 20%
  - name: net_income_present
    type: not_null
    severity: WARNING
    params: {column: netIncome}
    tolerance: 2%
    critical_above: 20%

  # Labels are fiscal: Apple's quarter that ends on 2024-12-28 is rightly Q1 2025.
  - name: period_labels
    severity: WARNING
    params: {date: period_end, period: period, year: year, company: symbol}
    if_present: true
