"""The ten checks on a warm Spark session in local mode, beside hand-written Spark SQL."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from warm import beside_best_sql, data_file, dqgate_counts, median_seconds


def local_session(warehouse):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1")
    cores = len(os.sched_getaffinity(0))
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.sql.warehouse.dir": warehouse,
    }
    return SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()


def main():
    import spark_sql

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", required=True, type=Path, help="folder for the data")
    add("--rows", nargs="+", type=int, default=[2_000_000, 18_234_567])
    add("--state", nargs="+", choices=["clean", "dirty"], default=["clean", "dirty"])
    add("--sql", nargs="+", choices=list(spark_sql.QUERIES), default=list(spark_sql.QUERIES))
    add("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as warehouse, local_session(warehouse) as session:
        session.sparkContext.setLogLevel("ERROR")
        works = {"dqgate": partial(dqgate_counts, session)}
        works |= {variant: partial(spark_sql.count, session, variant) for variant in args.sql}
        print("| work | dqgate s | best SQL | its s | ratio |\n|---|--:|---|--:|--:|")
        for rows in args.rows:
            for state in args.state:
                file, truth = data_file(args.work, rows, state)
                session.read.parquet(str(file)).createOrReplaceTempView("eod")
                seconds = median_seconds(works, truth, args.runs)
                print(f"| {rows:,} rows, {state} | {beside_best_sql(seconds)} |", flush=True)


if __name__ == "__main__":
    main()
