"""The base of all that a suite or a project file states."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Deferred, so that a run pays only for the types that its suite uses.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
