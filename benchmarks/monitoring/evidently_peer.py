"""Run Evidently's default data drift report on the cases that make_cases.py wrote.

    python benchmarks/monitoring/evidently_peer.py --work DIR --half held_out

Each judged partition, clean or faulty, is compared with the 28 clean partitions before its day.
DIR/<half>/<dataset>/evidently.json gets {"clean": {day: result}, "faulty": {file: result}}. A
result is {"dataset_drift": bool, "any_column": bool}, or {"error": text} if Evidently raised one.
`dataset_drift` is Evidently's default verdict: at least half of the columns have drifted.

A run that was stopped goes on where it left off.
"""

import argparse
import json
import os
import time
import warnings
from pathlib import Path

# These are read on import. They turn telemetry off and keep the work on one thread.
os.environ.update(
    DO_NOT_TRACK="1",
    ITERATIVE_DO_NOT_TRACK="1",
    EVIDENTLY_DISABLE_TELEMETRY="1",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    MKL_NUM_THREADS="1",
)

import pyarrow as pa
import pyarrow.parquet as pq
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

from catalog import DATASETS, HALVES
from datasets import LEARNED


def read(paths, dataset):
    """Read files as one frame, without the partition's own date, which would always drift."""
    table = pa.concat_tables(pq.read_table(path, use_threads=False) for path in paths)
    return table.drop_columns(list(dataset.dated_by)).to_pandas(
        date_as_object=False, use_threads=False
    )


def as_reference(frame):
    """Tell Evidently which columns are dates, and let it infer the kinds of the others."""
    definition = DataDefinition(datetime_columns=list(frame.select_dtypes("datetime")))
    return Dataset.from_pandas(frame, data_definition=definition)


def judge(frame, reference):
    """Return the result of one report."""
    preset = DataDriftPreset()
    try:
        current = Dataset.from_pandas(frame, data_definition=reference.data_definition)
        metrics = Report([preset]).run(current, reference).dict()["metrics"]
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
    # The preset's first metric is DriftedColumnsCount, whose default test is share < drift_share.
    drifted = metrics[0]["value"]
    return {
        "dataset_drift": bool(drifted["share"] >= preset.drift_share),
        "any_column": bool(drifted["count"] > 0),
    }


def judge_dataset(dataset, folder):
    """Judge the cases that evidently.json lacks, and save it after each day."""
    output = folder / "evidently.json"
    results = json.loads(output.read_text()) if output.exists() else {"clean": {}, "faulty": {}}
    faults = json.loads((folder / "faults.json").read_text())
    clean = sorted((folder / "clean").glob("*.parquet"))
    for index in range(LEARNED, len(clean)):
        day = clean[index].stem
        cases = [("clean", day, clean[index])]
        cases += [("faulty", f["file"], folder / f["file"]) for f in faults if f["day"] == day]
        if not (cases := [(side, key, p) for side, key, p in cases if key not in results[side]]):
            continue
        started = time.monotonic()
        reference = as_reference(read(clean[index - LEARNED : index], dataset))
        for side, key, path in cases:
            results[side][key] = judge(read([path], dataset), reference)
        # Renaming a finished file means that a stopped run never leaves half of one.
        unfinished = output.with_suffix(".tmp")
        unfinished.write_text(json.dumps(results, indent=1))
        unfinished.replace(output)
        seconds = time.monotonic() - started
        print(f"{dataset.name} {day}: {len(cases)} reports in {seconds:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, required=True, help="the folder of make_cases.py")
    parser.add_argument("--half", choices=HALVES, required=True)
    args = parser.parse_args()
    # Evidently's tests divide by zero on constant columns, and would fill the log with warnings.
    warnings.simplefilter("ignore", RuntimeWarning)
    for dataset in DATASETS:
        if dataset.half == args.half:
            judge_dataset(dataset, args.work / args.half / dataset.name)
    print("finished")


if __name__ == "__main__":
    main()
