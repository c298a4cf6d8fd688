datasets:
  eod_prices:
    suite: eod_prices
    publish_to: lake/eod_prices
  macro:
    suite: macro
    publish_to: lake/macro
  filings:
    suite: filings
    publish_to: lake/filings
  fundamentals:
    suite: fundamentals
    publish_to: lake/fundamentals
