"""What the lint reports."""

from dataclasses import dataclass
from typing import Literal

from dqgate.wording import printable


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One way in which a gate fails to stop bad data. `path` lists the tasks that show how."""

    rule: str
    severity: Literal["error", "warning"]
    dag_id: str
    file: str
    gate: str
    task: str
    path: list[str]
    message: str
    fix: str

    def __str__(self) -> str:
        lines = (
            f"{self.severity}  {self.dag_id}.{self.task}  {self.rule}",
            f"  {self.message}",
            f"  path  {' > '.join(self.path)}",
            f"  fix   {self.fix}",
        )
        return "\n".join(map(printable, lines))
