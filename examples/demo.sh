#!/bin/sh
# Three days of made-up prices: a PASS, a WARN and a FAIL.
set -eu
cd "$(dirname "$0")"

# Shows a command, runs it, and stops the demo unless it exits with the given code.
expect() {
    wanted=$1; shift
    printf '\n$ %s\n' "$*"
    code=0; "$@" || code=$?
    [ "$code" = "$wanted" ] || { echo "exit $code, not $wanted" >&2; exit 1; }
}

expect 0 dqgate check prices/2026-02-10.csv --suite eod_prices --as-of 2026-02-10
expect 0 dqgate check prices/2026-02-11.csv --suite eod_prices --baseline prices/2026-02-10.csv
expect 1 dqgate check prices/2026-02-12.csv --suite eod_prices --as-of 2026-02-12
