"""`History`: delivers made-up batches to the gate, and remembers the notable runs."""

import csv
import io
import json
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from dqgate.gate.gate import Gate, Run

Row = dict[str, Any]


class History:
    """The runs of the sample project in the working directory."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.notable: dict[str, str] = {}  # gate ids, by what happened in the run

    def deliver(
        self, dataset: str, as_of: date | datetime, text: str, part: str | None = None
    ) -> Run:
        """Writes a batch where dqgate.yaml expects it, and gates it. An hour is given in UTC."""
        if isinstance(as_of, datetime):
            path = Path("incoming", dataset, f"{as_of:%Y-%m-%d/%H}", f"{part}.jsonl")
        else:
            path = Path("incoming", dataset, f"{as_of}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        run: Run = self.gate.run(dataset=dataset, as_of=as_of.isoformat(), part=part)
        return run


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_json_lines(rows: Sequence[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)
