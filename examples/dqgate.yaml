datasets:
  eod_prices_us:
    suite: eod_prices
    owner: market-data
    cadence: XNYS
    due: "18:30"
    timezone: America/New_York
    publish_to: lake/eod_prices_us
