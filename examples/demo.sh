#!/bin/sh
# A week of made-up prices through the gate, in a folder that is thrown away.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -R "$(dirname "$0")/prices" "$(dirname "$0")/dqgate.yaml" "$folder"
cd "$folder"
unset DQGATE_STORE DQGATE_LEDGER

say() { printf '\n# %s\n' "$1"; }

# Shows a command, runs it, and stops the demo unless it exits with the given code.
expect() {
    wanted=$1; shift
    printf '$ %s\n' "$*"
    code=0; eval "$*" || code=$?
    [ "$code" = "$wanted" ] || { echo "exit $code, not $wanted" >&2; exit 1; }
}

dataset="--dataset eod_prices_us"
say "Monday and Tuesday are sound."
expect 0 dqgate backfill "'prices/{as_of}.csv'" "$dataset" --from 2026-02-09 --to 2026-02-10
say "On Wednesday two symbols are gone. That is a warning, and the data flows."
expect 0 dqgate run prices/2026-02-11.csv "$dataset" --as-of 2026-02-11
say "On Thursday a close is negative. The batch goes to quarantine, and consumers are blocked."
expect 1 dqgate run prices/2026-02-12.csv "$dataset" --as-of 2026-02-12
expect 1 dqgate verify "$dataset" --as-of 2026-02-12
say "The price is true, so a person releases it, on the record."
gate_id=$(ls .dqgate/quarantine/eod_prices_us/2026-02-12)
expect 0 dqgate approve "$gate_id" --by risk-desk --reason "'CRUD did settle below zero'"
expect 0 dqgate verify "$dataset" --as-of 2026-02-12
say "Friday, and the week as it stands on Sunday."
expect 0 dqgate run prices/2026-02-13.csv "$dataset" --as-of 2026-02-13
expect 0 dqgate status --now 2026-02-15T12:00Z
