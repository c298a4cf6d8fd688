"""DAGs with a gate and bad data. In each, the consumer is `use`."""

from pathlib import Path

from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
)
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Asset, TaskGroup, chain, task, task_group
from dag_runs import BAD, RULES

from dqgate.integrations.airflow import (
    QualityGateOperator,
    mark_gate,
    mark_not_consumer,
    quality_gate,
)

LEAKY, SOUND = {}, []


def leaky(rule, culprit="use"):
    return lambda shape: LEAKY.setdefault(shape, (rule, culprit)) and shape


def sound(shape):
    SOUND.append(shape)
    return shape


def step(task_id, *inputs, **settings):
    return task(lambda *inputs: None, task_id=task_id, **settings)(*inputs)


def load():
    return task(lambda: BAD, task_id="load")()


def gate(data=None, task_id="gate", **arguments):
    arguments = {"conn_id": "school", "table": "marks"} | arguments if data is None else arguments
    return QualityGateOperator(task_id=task_id, data=data, column_mapping=RULES, **arguments)


def sql(task_id, text, **settings):
    return SQLExecuteQueryOperator(task_id=task_id, conn_id="school", sql=text, **settings)


def fill(mark=166, task_id="load"):
    return sql(task_id, f"CREATE TABLE marks AS SELECT {mark} AS mark")


def query(task_id="use", **settings):
    return sql(task_id, "SELECT max(mark) FROM marks", **settings)


def approval():
    return ApprovalOperator(task_id="review", subject="?", trigger_rule="one_failed")


@leaky("side-branch")
def beside_with_xcom():
    gate(rows := load())
    step("use", rows)


@leaky("side-branch")
def beside_airflows_own_check():
    rules = {"mark": {"max": {"leq_to": 100}}}
    check = SQLColumnCheckOperator(
        task_id="gate", conn_id="school", table="marks", column_mapping=rules
    )
    fill() >> [check, step("use")]


@leaky("side-branch")
def beside_a_marked_gate():
    step("load") >> [mark_gate(task(lambda: 1 / 0, task_id="gate")()), step("use")]


@leaky("gate-after-consumer")
def too_late():
    fill() >> query() >> gate()


@leaky("gate-after-consumer")
def too_late_for_a_file():
    write = BashOperator(task_id="load", bash_command="printf 'mark\\n166\\n' > m.csv", cwd=".")
    write >> BashOperator(task_id="use", bash_command="cat m.csv", cwd=".") >> gate("m.csv")


@leaky("trigger-rule")
def inherited_from_a_cleanup():
    gate(rows := load()) >> step("cleanup", trigger_rule="all_done") >> step("use", rows)


@leaky("trigger-rule")
def nothing_is_stopped():
    fill() >> gate() >> step("use", trigger_rule="all_done")


@leaky("trigger-rule")
def a_teardown_consumes():
    gate(rows := load()) >> step("use", rows).as_teardown()


@leaky("trigger-rule")
def a_branch_skips_the_gate():
    branch, around = task.branch(lambda: "around", task_id="branch")(), step("around")
    fill() >> branch >> [prepare := step("prepare"), around]
    prepare >> (checked := gate())
    [checked, around] >> query(trigger_rule="none_failed_min_one_success")


@leaky("xcom-bypass")
def pulled_in_code():
    @task
    def use(ti=None):
        return ti.xcom_pull(task_ids="load")

    gate(rows := load()) >> step("publish")
    rows >> use()


@leaky("xcom-bypass")
def mapped_over_the_rows():
    gate(rows := load()) >> step("publish")
    task(lambda row: row, task_id="use").expand(row=rows)


@leaky("template-bypass")
def pulled_in_a_template():
    gate(rows := load()) >> step("publish")
    rows >> step("use", f"{rows}")


@leaky("rewritten", "curve")
def rewritten():
    fill(83) >> gate() >> sql("curve", "UPDATE marks SET mark = mark * 2") >> query()


@sound
def quarantine_and_notice():
    checked = gate(rows := load())
    checked >> [step("use", rows), step("quarantine", rows, trigger_rule="one_failed")]
    checked >> step("notify", trigger_rule="all_done")
    mark_not_consumer(step("archive", rows))


@sound
def groups_and_mapped_tasks():
    @task_group
    def per_class(rows):
        gate(rows) >> step("use", rows)

    with TaskGroup("loading"):
        batches = task(lambda: [BAD], task_id="load")()
    per_class.expand(rows=batches)


@sound
def branch_on_the_verdict():
    @task.branch(trigger_rule="all_done")
    def decide(ti=None):
        return "use" if ti.xcom_pull("gate", key="contract")["may_flow"] else "quarantine"

    gate(rows := load()) >> decide() >> [step("use", rows), step("quarantine", rows)]


@sound
def decorated():
    step("use", quality_gate(lambda rows: rows, task_id="gate", column_mapping=RULES)(load()))


def with_approval():
    fill() >> (checked := gate()) >> (review := approval())
    [checked, review] >> query(trigger_rule="one_success")


def write_audit_publish():
    steps = [sql("watermark", "SELECT max(mark) FROM marks"), fill(), gate()]
    steps += [sql("use", "INSERT INTO public.marks SELECT * FROM marks")]
    chain(*steps, sql("empty", "DELETE FROM marks"))


def gated_again_after_a_rewrite():
    curve = sql("curve", "UPDATE marks SET mark = mark + 1")
    fill() >> gate() >> query("early") >> curve >> gate(task_id="again") >> query()


def a_gate_on_each_branch():
    branch, use = task.branch(lambda: "a", task_id="branch")(), query(trigger_rule="one_success")
    for name in "ab":
        branch >> fill(task_id=name) >> gate(task_id=f"gate_{name}") >> use


def two_kinds_of_check():
    other = QualityGateOperator(task_id="other", conn_id="school", table="marks", suite="marks")
    fill() >> gate() >> other >> query()


def a_gate_for_other_dags():
    EmptyOperator(task_id="start") >> [loaded := fill(), step("unrelated")]
    loaded >> gate(outlets=[Asset("marks")])


def a_mapped_gate():
    each = QualityGateOperator.partial(task_id="gate", column_mapping=RULES)
    each.expand(data=(rows := load())) >> mark_not_consumer(
        task(lambda x: x, task_id="log").expand(x=rows)
    )


def awaited_and_tidied():
    @task
    def tidy(path):
        Path(path).unlink()

    (
        SqlSensor(task_id="wait", conn_id="school", sql="SELECT count(*) FROM marks")
        >> gate()
        >> query()
    )
    path = load()
    task.short_circuit(lambda path: bool(path), task_id="any")(path) >> (
        checked := gate(path, "file")
    )
    checked >> step("read", path) >> tidy(path).as_teardown()


def a_load_and_a_gate_on_each_branch():
    branch, loads = task.branch(lambda: "a", task_id="branch")(), [step("a"), step("b")]
    use = step("use", *loads, trigger_rule="none_failed_min_one_success")
    for name, rows in zip("ab", loads, strict=True):
        branch >> rows >> gate(rows, f"gate_{name}") >> use


SOUND_UNRUN = [
    *(awaited_and_tidied, a_load_and_a_gate_on_each_branch),
    *(with_approval, write_audit_publish, gated_again_after_a_rewrite, a_gate_on_each_branch),
    *(two_kinds_of_check, a_gate_for_other_dags, a_mapped_gate),
]
