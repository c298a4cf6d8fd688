"""Each rule is held to what Airflow does with bad data."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import shapes
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Asset, ObjectStoragePath, TriggerRule, task
from dag_runs import Finished, new_dag
from shapes import fill, gate, load, query, step

from dqgate.cli import run as command
from dqgate.integrations.airflow import lint_dag
from dqgate.integrations.airflow.lint.statements import tables_in

TABLE, FILE, SIGNED = "marks", "/data/marks.csv", "https://u:secret@h/m.csv?secret"


def built(shape):
    with new_dag() as dag:
        shape()
    return dag


def found(dag):
    return [(finding.rule, finding.task) for finding in lint_dag(dag)]


def consumer_ran(run):
    (state,) = (state for name, state in run.states.items() if "use" in name)
    return state == "success"


@pytest.mark.parametrize("shape", shapes.LEAKY, ids=lambda shape: shape.__name__)
def test_where_there_is_an_error_bad_data_reaches_the_consumer(shape, school):
    dag = built(shape)
    assert found(dag) == [shapes.LEAKY[shape]]
    run = Finished(dag)
    assert consumer_ran(run)
    if shape is shapes.rewritten:
        assert run.states["gate"] == "success"
        assert school.execute("SELECT mark FROM marks").fetchall() == [(166,)]
    else:
        assert run.states["gate"] in ("failed", "skipped")


@pytest.mark.parametrize("shape", shapes.SOUND, ids=lambda shape: shape.__name__)
def test_where_there_is_no_finding_bad_data_is_stopped(shape):
    dag = built(shape)
    assert found(dag) == []
    assert not consumer_ran(Finished(dag))


@pytest.mark.parametrize("shape", shapes.SOUND_UNRUN, ids=lambda shape: shape.__name__)
def test_sound_dags_have_no_finding(shape):
    assert found(built(shape)) == []


def test_every_trigger_rule():
    rules = [rule.value for rule in TriggerRule if "setup" not in rule.value]
    handlers = {"one_failed_1", "one_failed_2", "all_failed_1"}  # they never run on good data
    with new_dag() as dag:
        checked, pull = gate(loaded := load()), "{{ ti.xcom_pull('load') }}"
        for rule in rules:
            checked >> step(f"{rule}_1", pull, trigger_rule=rule)
            [checked, loaded] >> step(f"{rule}_2", pull, trigger_rule=rule)
        checked >> step("between") >> step("one_done_3", pull, trigger_rule="one_done")
        checked >> step("setup").as_setup() >> step("teardown", pull).as_teardown()
    ran = {name for name, state in Finished(dag).states.items() if state == "success"}
    assert {name for _, name in found(dag)} == ran - handlers - {"load"}


def test_an_approval_does_not_excuse_a_third_parent():
    with new_dag() as dag:
        (checked := gate(rows := load())) >> (review := shapes.approval())
        [checked, review] >> step("use", rows, trigger_rule="one_success")
    assert found(dag) == [("trigger-rule", "use")]


@pytest.mark.parametrize(("teardown", "state"), [(False, "success"), (True, "failed")])
def test_a_leaf_that_turns_the_run_green(teardown, state):
    with new_dag() as dag:
        notify = step("notify", trigger_rule="all_done")
        gate(rows := load()) >> step("use", rows) >> (notify.as_teardown() if teardown else notify)
    assert found(dag) == ([] if teardown else [("green-leaf", "notify")])
    run = Finished(dag)
    assert (run.state, consumer_ran(run)) == (state, False)


def test_a_repeated_gate_sees_the_same_data():
    with new_dag() as dag:
        fill(82) >> gate() >> query() >> gate(task_id="again")
    assert [(f.rule, f.severity, f.path) for f in lint_dag(dag)] == [
        ("repeated-gate", "warning", ["gate", "use", "again"])
    ]
    run = Finished(dag)
    assert run.xcom("gate")["content_hash"] == run.xcom("again")["content_hash"]


def marks_of(hook, day):
    return hook.get_records(f"SELECT * FROM {TABLE} WHERE day = '{day}'")


def bash(line):
    return lambda: BashOperator(task_id="t", bash_command=line)


def python(function):
    return task(function, task_id="t")


def reads_in_a_helper():
    return marks_of(None, 1)


def reads_a_constant():
    return Path(FILE).read_text()


def writes_a_file(frame=None):
    frame.to_csv(FILE)


def writes_a_table(frame=None):
    frame.to_sql(TABLE, None)


@pytest.mark.parametrize(
    ("data", "make", "rule"),
    [
        (None, python(reads_in_a_helper), "side-branch"),
        (None, bash("psql -c 'SET x = 1; SELECT * FROM marks'"), "side-branch"),
        (None, lambda: shapes.sql("t", "SELECT * FROM {{ params.table }}"), "side-branch"),
        (ObjectStoragePath("s3://b/m.csv"), bash("aws s3 cp s3://b/m.csv ."), "side-branch"),
        (SIGNED, bash(f"curl {SIGNED}"), "side-branch"),
        (FILE, python(reads_a_constant), "side-branch"),
        (FILE, python(writes_a_file), "rewritten"),
        (FILE, bash(f"cp other.csv {FILE}"), "rewritten"),
        (None, python(writes_a_table), "rewritten"),
    ],
)
def test_ways_to_name_the_data(data, make, rule):
    with new_dag(params={"table": TABLE}) as dag:
        step("load") >> [checked := gate(data), make()]
        checked >> step("publish")
    assert found(dag) == [(rule, "t")]
    assert "secret" not in lint_dag(dag)[0].message


@pytest.mark.parametrize(
    ("schedule", "findings"),
    [("[raw]", 1), ("raw | good", 1), ("[good]", 0), ("[raw, good]", 0), ("'@daily'", 0)],
)
def test_an_outlet_before_the_gate_starts_another_dag(schedule, findings):
    write_dag(
        "raw, good = Asset('marks'), Asset('good')\n"
        "    step('load', outlets=[raw]) >> gate(outlets=[good])\n"
        f"with DAG('consumer', schedule={schedule}):\n    query()"
    )
    assert [finding.path for finding in lint_dag("d.py")] == [["load", "consumer"]] * findings


def test_assets_say_what_code_hides():
    with new_dag() as dag:
        marks = Asset("marks")
        step("load") >> step("use", inlets=[marks]) >> gate() >> step("curve", outlets=[marks])
    assert found(dag) == [("gate-after-consumer", "use"), ("rewritten", "curve")]


@pytest.mark.parametrize(
    ("sql", "reads", "writes", "removes"),
    [
        ("INSERT INTO a (x) SELECT x FROM b JOIN s.C USING (x)", "b s.c", "a", ""),
        ("WITH w AS (SELECT * FROM b) UPDATE a SET x = 1 FROM w", "b", "a", ""),
        ("MERGE INTO a USING b ON a.x = b.x WHEN MATCHED THEN DELETE", "b", "a", ""),
        ("DROP TABLE a; TRUNCATE TABLE b; DELETE FROM c", "", "", "a b c"),
        ("REPLACE INTO a SELECT * FROM b WHERE d = '{{ ds }}'", "b", "a", ""),
        ("COPY a FROM '/x.csv'; CREATE INDEX i ON b (x)", "", "a", ""),
        ("Update the marks, then tell the teacher", "", "", ""),
    ],
)
def test_tables_in_sql(sql, reads, writes, removes):
    assert tables_in(sql) == tuple(set(names.split()) for names in (reads, writes, removes))


def write_dag(body):
    start = "from airflow.sdk import DAG\nfrom shapes import *\nprint('noise')\nwith DAG('d'):\n"
    Path("d.py").write_text(f"{start}    {body}\n")


def test_the_command_prints_one_json_document_and_needs_no_database():
    write_dag("too_late()")
    settings = {"AIRFLOW_HOME": str(Path.cwd()), "PYTHONPATH": str(Path(__file__).parent)}
    line = [sys.executable, "-m", "dqgate", "lint-dag", "d.py", "--json"]
    done = subprocess.run(line, capture_output=True, env=os.environ | settings)
    (finding,) = json.loads(done.stdout)["findings"]
    assert done.returncode == 1
    assert (finding["task"], finding["path"]) == ("use", ["load", "use", "gate"])
    assert "gate >> use" in finding["fix"]


@pytest.mark.parametrize(
    ("body", "arguments", "code", "text"),
    [
        ("fill() >> gate() >> gate(task_id='again')", ["d.py"], 0, "1 warning"),
        ("fill() >> gate() >> gate(task_id='again')", [".", "--strict"], 1, "1 warning"),
        ("fill()", ["d.py"], 0, "No gate in d"),
        ("1 / 0", ["d.py"], 2, "ZeroDivisionError"),
        ("pass", ["missing.py"], 3, "no such file"),
    ],
)
def test_exit_codes(body, arguments, code, text, capfd):
    write_dag(body)
    assert command(["lint-dag", *arguments]) == code
    assert text in "".join(capfd.readouterr())


def test_a_task_id_may_be_an_enum():
    with new_dag() as dag:
        gate(rows := step(TriggerRule.ALWAYS))
        step("use", rows)
        rows >> BashOperator(task_id=TriggerRule.ALL_DONE, bash_command="true") >> step("last")
    assert found(dag) == [("side-branch", "use")]
