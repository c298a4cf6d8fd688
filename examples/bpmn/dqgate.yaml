datasets:
  eod_prices_us:
    suite: eod_prices
    publish_to: lake/eod_prices_us
    owner: market-data
    purpose: features
    require: [owner, purpose]
    approvers: [risk-desk]
