"""The conformance kit: cases with known answers, which any engine can be run against.

    for result in run_kit(load):  # `load` puts a table into the engine
        print(result.agreement.value, result.case)

No answer was recorded from an engine. Each was worked out from the case's data and the meaning of
its SQL or check. This interface is internal and not yet stable.
"""

from dqgate.conformance.model import Agreement, CaseResult, CaseTable, Loader
from dqgate.conformance.runner import TOPICS, run_kit

__all__ = ["TOPICS", "Agreement", "CaseResult", "CaseTable", "Loader", "run_kit"]
