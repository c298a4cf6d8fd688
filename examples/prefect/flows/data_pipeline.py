"""Load, validate, gate and features, for four datasets. All the data is invented.

Run it from the folder that holds dqgate.yaml: python flows/data_pipeline.py 2026-02-10
"""

import argparse
import json
import shutil
import sys
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import duckdb
from prefect import flow, task
from prefect.futures import wait

import dqgate
from dqgate.integrations.prefect import quality_gate

FEATURES = {
    "eod_prices": "SELECT symbol, round(close / open - 1, 4) AS day_return FROM data",
    "macro": "SELECT series_id, arg_max(value, date) AS latest FROM data GROUP BY ALL",
    "filings": "SELECT cik, count(*) AS filings FROM data GROUP BY ALL",
    "fundamentals": (
        "SELECT symbol, arg_max(netIncome / revenue, period_end) AS margin FROM data GROUP BY ALL"
    ),
}


@task(task_run_name="load {dataset}")
def load(dataset: str, as_of: date) -> Path:
    """Stands in for the download from a vendor."""
    staged = Path(f"staging/{as_of}/{dataset}.csv")
    staged.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(f"deliveries/{as_of}/{dataset}.csv", staged)


@task(task_run_name="validate {dataset}")
def validate(dataset: str, as_of: date) -> dict:
    """Turns the vendor's manifest into a contract. The gate holds the data to its row count."""
    manifest = json.loads(Path(f"deliveries/{as_of}/manifest.json").read_text())
    if manifest["as_of"] != str(as_of):
        raise ValueError(f"the delivery for {as_of} is dated {manifest['as_of']}")
    return {"dataset_id": dataset, "as_of_date": as_of, "row_count": manifest["rows"][dataset]}


@task(task_run_name="features {dataset}")
def features(dataset: str, run: dqgate.Run) -> Path:
    """Reads the bytes that the gate released, never the staged file, which has any held rows."""
    as_of = run.contract["as_of_date"]
    released = url2pathname(urlsplit(dqgate.Gate().require(dataset, as_of)).path)
    output = Path(f"features/{as_of}/{dataset}.csv")
    output.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as database:
        table = database.read_csv(released).query("data", f"{FEATURES[dataset]} ORDER BY 1")
        table.write_csv(str(output))
    return output


@flow
def data_pipeline(as_of: date, review_minutes: float = 0) -> None:
    """A blocked dataset fails the flow, and leaves the other three to finish."""
    review = timedelta(minutes=review_minutes) if review_minutes else None
    steps = []
    for dataset in FEATURES:
        staged = load.submit(dataset, as_of)
        contract = validate.submit(dataset, as_of, wait_for=[staged])
        run = quality_gate.submit(staged, dataset=dataset, contract=contract, review=review)
        steps += [staged, contract, run, features.submit(dataset, run)]
    wait(steps)
    for step in steps:
        step.result()  # or the flow would end as Completed past a failed gate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("as_of", type=date.fromisoformat)
    parser.add_argument("--review-minutes", type=float, default=0)
    state = data_pipeline(**vars(parser.parse_args()), return_state=True)
    print(state.name)
    sys.exit(0 if state.is_completed() else 1)
