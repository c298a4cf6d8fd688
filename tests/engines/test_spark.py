"""What is particular to Spark: frames, paths, the caller's session, executors and Connect."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from databases import ON_SPARK
from gating import free_port
from support import ROOT, counts, rule, suite, write

pytestmark = ON_SPARK
CHECKS = suite(
    rule("range", column="id", min=10),
    rule("pattern", column="name", regex="n[0-8]"),
    rule("unique_key", key="name"),
)
ROWS = "SELECT id, 'n' || id % 10 AS name FROM range(0, 1000, 1, 8)"
EXPECTED = [(10, 1000), (100, 1000), (990, 1000)]
CLUSTER = f"""
import json, pathlib, sys
import dqgate
from databases import JVM_OPTIONS, spark_builder
builder = spark_builder("local-cluster[2,1,1024]", pathlib.Path("warehouse").absolute())
spark = builder.config(map={{
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": sys.argv[1],
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
    "spark.cores.max": "2",
    "spark.executor.extraJavaOptions": JVM_OPTIONS,
}}).getOrCreate()
report = dqgate.check(spark.sql({ROWS!r}), {CHECKS!r})
executors = spark._jsc.sc().statusStore().executorList(True)
busy = [executors.apply(i).id() for i in range(executors.size()) if executors.apply(i).totalTasks()]
print(json.dumps([[c.details["violations"] for c in report.checks], sorted(busy)]), flush=True)
sys.stdin.read()
spark.stop()
"""


def test_a_frame_leaves_the_session_as_it_was(spark):
    frame = spark.sql(ROWS).cache()
    before = spark.conf.getAll, spark.catalog.listTables(), spark.sparkContext.getJobTags()
    assert list(map(counts, dqgate.check(frame, CHECKS).checks)) == EXPECTED
    assert (
        spark.conf.getAll,
        spark.catalog.listTables(),
        spark.sparkContext.getJobTags(),
    ) == before
    assert frame.storageLevel.useMemory
    frame.unpersist()


def test_row_checks_are_one_scan_in_the_jvm(spark):
    pq.write_table(
        pa.table({"id": [1, 20], "name": ["n1", "n9"]}), path := Path("t.parquet").absolute()
    )
    plans = []

    def explain(sql):
        plans.append(spark.sql(f"EXPLAIN {sql}").collect()[0][0])

    report = dqgate.check(
        dqgate.Table(spark, str(path)), suite(*CHECKS["checks"][:2]), explain=explain
    )
    assert list(map(counts, report.checks)) == [(1, 2), (1, 2)]
    assert {(plan.count("FileScan"), "Python" in plan) for plan in plans} == {(1, False)}
    # One query counts for both checks, and each then fetches its sample.
    assert ["Aggregate" in plan for plan in plans] == [True, False, False]


def test_what_is_not_there_is_no_verdict(spark, tmp_path):
    write("delta/_delta_log/0.json", "{}")
    pq.write_table(pa.table({"id": [1]}), "delta/removed.parquet")
    for name in ("absent", f"{tmp_path}/absent", f"{tmp_path}/delta"):
        with pytest.raises((dqgate.RunError, dqgate.UsageError)):
            dqgate.check(dqgate.Table(spark, name), CHECKS)


@pytest.mark.long
def test_two_executors_and_a_connect_client(cli, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port, checks = free_port(), write("s.yaml", json.dumps(CHECKS))
    arguments = "check", f"sc://127.0.0.1:{port}", "--query", ROWS, "--suite", checks, "--json"
    assert cli(*arguments).code == 3
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER, str(port)], **pipes) as cluster:
        violations = [count for count, _ in EXPECTED]
        assert json.loads(cluster.stdout.readline()) == [violations, ["0", "1"]]
        report = json.loads(cli(*arguments).out)
        assert [check["details"]["violations"] for check in report["checks"]] == violations
