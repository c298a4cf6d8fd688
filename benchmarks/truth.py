"""The file of true counts that lies beside generated data."""

import json
from pathlib import Path


def read_truth(data):
    return json.loads(Path(f"{data}.truth.json").read_text())


def write_truth(data, rows, violations):
    """Call it last: the file marks the data as whole."""
    truth = {"rows": rows, "violations": violations}
    Path(f"{data}.truth.json").write_text(json.dumps(truth, indent=2) + "\n")
