"""Runs daily_data.bpmn on SpiffWorkflow. From this folder: python run_process.py 2026-02-10"""

import argparse
import sys
from datetime import date
from pathlib import Path

from services import SERVICES
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser, BpmnValidator
from SpiffWorkflow.util.task import TaskState

import dqgate

PROCESS = "Process_DailyData"


def start(as_of: str, purpose: str = "features") -> BpmnWorkflow:
    parser = BpmnParser(validator=BpmnValidator())
    parser.add_bpmn_files(sorted(map(str, Path(__file__).parent.rglob("*.bpmn"))))
    workflow = BpmnWorkflow(parser.get_spec(PROCESS), parser.get_subprocess_specs(PROCESS))
    first = workflow.get_next_task(state=TaskState.READY)
    first.set_data(dataset_id="eod_prices_us", as_of_date=as_of, purpose=purpose)
    first.set_data(run_id=str(first.id))
    return workflow


def advance(workflow: BpmnWorkflow) -> None:
    """Up to the end or the manual review. The engine leaves service tasks STARTED for a worker."""
    workflow.do_engine_steps()
    while waiting := [
        task
        for task in workflow.get_tasks(state=TaskState.STARTED)
        if task.task_spec.name in SERVICES
    ]:
        for task in waiting:
            task.set_data(**SERVICES[task.task_spec.name](task.data))
            task.complete()
        workflow.do_engine_steps()


def review(workflow: BpmnWorkflow, **answer: str) -> None:
    """Completes the manual review with `decision`, `reason` and `by`, or with nothing."""
    task = workflow.get_next_task(state=TaskState.READY, manual=True)
    task.set_data(**answer)
    task.run()
    advance(workflow)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("as_of", type=date.fromisoformat)
    parser.add_argument("--purpose", default="features")
    parser.add_argument("--decision", choices=["approve", "reject"], help="for the manual review")
    parser.add_argument("--reason")
    parser.add_argument("--by")
    flags = parser.parse_args()
    workflow = start(str(flags.as_of), flags.purpose)
    try:
        advance(workflow)
        if not workflow.is_completed():
            review(workflow, decision=flags.decision, reason=flags.reason, by=flags.by)
    except (dqgate.DqgateError, OSError) as error:
        print(error, file=sys.stderr)
        return getattr(error, "exit_code", 3)
    done = workflow.get_tasks(state=TaskState.COMPLETED, skip_subprocesses=True)
    print(" > ".join(task.task_spec.bpmn_name for task in done if task.task_spec.bpmn_name))
    if workflow.data.get("waived"):
        print(f"Waived by {', '.join(workflow.data['waiver_ids'])}")
    if workflow.data.get("held_gate_id"):
        print(f"Rows held in run {workflow.data['held_gate_id']}: {workflow.data['rows_held']}")
    if workflow.data.get("refusal"):
        print(workflow.data["refusal"], file=sys.stderr)
    return 0 if "features" in workflow.data else 1


if __name__ == "__main__":
    sys.exit(main())
