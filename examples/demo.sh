#!/bin/sh
# A week of made-up prices through the gate, and then a whole pipeline, in a folder that is thrown away.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
examples=$(dirname "$0")
mkdir "$folder/week" "$folder/pipeline"
cp -R "$examples/prices" "$examples/dqgate.yaml" "$folder/week"
cp -R "$examples/prefect/deliveries" "$examples/prefect/dq" "$examples/prefect/dqgate.yaml" "$folder/pipeline"
cd "$folder/week"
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

# Writes Friday's prices as those of a later day, with a text replaced.
deliver() { sed "s/2026-02-13/$1/; s/$2/$3/" prices/2026-02-13.csv > "prices/$1.csv"; }
say "CRUD may stay below zero next week. One waiver covers that symbol, and no other."
expect 0 dqgate waive eod_prices_us close_positive --where "\"symbol = 'CRUD'\"" --until 2026-02-17 \
    --by risk-desk --reason "'Storage is full'"
deliver 2026-02-17 '^\(CRUD,[^,]*\),.*,' '\1,-1.0,-0.5,-2.0,-1.5,'
expect 0 dqgate run prices/2026-02-17.csv "$dataset" --as-of 2026-02-17
say "A day later, one close is unreadable. That row is held, and the others are published."
deliver 2026-02-18 '^\(ACME,.*\),[^,]*,' '\1,8O.5,'
expect 0 dqgate run prices/2026-02-18.csv "$dataset" --as-of 2026-02-18 --hold-rows 1

cd "$folder/pipeline"
day=2026-02-10
# Replaces a text in one of the day's files.
restate() { sed "s/$2/$3/" "deliveries/$day/$1" > restated && mv restated "deliveries/$day/$1"; }

say "A whole pipeline: four market datasets, and the features that are built on them."
expect 0 dqgate run --all --as-of $day
say "The vendor restates ACME's close. The features were built on the old one, so they are stale."
restate eod_prices.csv 82.00 81.00
expect 0 dqgate run --dataset eod_prices --as-of $day
expect 0 dqgate status
expect 1 dqgate verify --dataset features --as-of $day --strict
say "The features are built again, and one command brings the project up to date."
restate features.csv 0.025 0.0125
expect 0 dqgate backfill --all --outdated
expect 0 dqgate verify --all --as-of $day --strict
