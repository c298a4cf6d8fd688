datasets:
  eod_prices:
    data: deliveries/{as_of}/eod_prices.csv
    suite: eod_prices
    tags: [market]
    publish_to: lake/eod_prices
  macro:
    data: deliveries/{as_of}/macro.csv
    suite: macro
    tags: [market]
    publish_to: lake/macro
  filings:
    data: deliveries/{as_of}/filings.csv
    suite: filings
    tags: [market]
    publish_to: lake/filings
  fundamentals:
    data: deliveries/{as_of}/fundamentals.csv
    suite: fundamentals
    tags: [market]
    publish_to: lake/fundamentals
  features:
    data: deliveries/{as_of}/features.csv
    suite: features
    depends_on: [eod_prices, macro, filings, fundamentals]
    publish_to: lake/features
