"""dqgate on a frame in memory, for in_memory.py. Reading the suite is part of the call."""

from pathlib import Path

import dqgate
import workload as w

SUITE = Path(__file__).resolve().parents[1] / "suite.yaml"


def count(frame, _variant=None):
    report = dqgate.check(frame, SUITE, as_of=w.LAST_DATE)
    return {check: report[check].details["violations"] for check in w.CHECKS}
