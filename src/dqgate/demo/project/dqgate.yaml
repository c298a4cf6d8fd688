# A sample project, written by `dqgate demo`. All of its data is made up.
# Paths start at this folder. The store, with the ledger, is in .dqgate/.
datasets:
  prices:
    data: incoming/prices/{as_of}.csv
    suite: prices  # dq/suites/prices.yaml
    publish_to: lake/prices
    cadence: XNYS  # the days on which the New York Stock Exchange is open
    timezone: America/New_York
    due: "06:00 +1d"
    owner: market-data
    purpose: End-of-day prices, from the vendor's nightly file

  features:
    data: incoming/features/{as_of}.csv
    suite: features
    depends_on: [prices]  # It becomes stale if its prices are restated, and is revoked with them.
    publish_to: lake/features
    cadence: XNYS
    timezone: America/New_York
    due: "08:00 +1d"
    owner: research
    purpose: Inputs of the daily model

  events:
    data: incoming/events/{as_of:%Y-%m-%d/%H}/{part}.jsonl  # The hour is in UTC.
    suite: events
    parts: [us, eu]  # Each is expected in each hour.
    publish_to: lake/events
    cadence: hourly
    timezone: Europe/Berlin
    due: +2h
    owner: web-platform
    purpose: What visitors do in the shop

  orders:
    data: incoming/orders/{as_of}.csv
    suite: orders
    hold_rows: 5%  # A batch with a few bad rows is published without them.
    publish_to: lake/orders
    cadence: daily
    due: "06:00 +1d"
    owner: shop-operations
    purpose: The shop's orders, for billing
