# Macro series: one row per series and date.
# FRED names the series in no row, and its CSV names the value column after the series:
#   dqgate check DGS10.csv --suite macro --constant series_id=DGS10 --column value=DGS10
suite_version: "2026-12-25"

read:
  missing: ["."]  # FRED's mark for a day without a value

columns:
  series_id: {type: text, from: [series_id, series, indicator]}
  date: {type: date, from: [date, observation_date]}
  value: number
  as_of_date: {type: date, from: [as_of_date, as_of]}

checks:
  - {name: schema_required_columns, params: {required: [series_id, date, value]}}
  - {name: unique_key, params: {key: [series_id, date]}}
  - {name: series_id_present, type: not_null, params: {column: series_id}}
  - {name: date_present, type: not_null, params: {column: date}}
  - {name: not_in_future, params: {column: date}}  # switch this off for projections
  # Observations lag by months, so it is the batch's own as-of column or folder that must match.
  - {name: partition_matches, params: {column: as_of_date}, if_present: true}
  - {name: value_present, type: not_null, severity: WARNING, params: {column: value}}

  # Coarse on purpose: they catch a change of unit, not a surprise.
  - name: rate_in_range
    type: range
    severity: WARNING
    where: series_id IN ('DFF', 'FEDFUNDS', 'DGS2', 'DGS10', 'DGS30')
    params: {column: value, min: -5, max: 30}
  - name: unemployment_in_range
    type: range
    severity: WARNING
    where: series_id IN ('UNRATE', 'NROU')
    params: {column: value, min: 1, max: 35}
  - name: cpi_in_range
    type: range
    severity: WARNING
    where: series_id IN ('CPIAUCSL', 'CPILFESL')
    params: {column: value, min: 10, max: 2000}
  - name: gdp_in_range  # billions of dollars
    type: range
    severity: WARNING
    where: series_id IN ('GDP', 'GDPC1')
    params: {column: value, min: 100, max: 200000}
