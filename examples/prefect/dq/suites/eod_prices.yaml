suite_version: "2026-02-01"
extends: builtin:eod_prices
calendar: XNYS
