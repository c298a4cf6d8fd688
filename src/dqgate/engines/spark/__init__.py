"""The Spark engine."""

from typing import Any

from dqgate.engines.spec import EngineSpec


def _session_of_frame(candidate: Any) -> Any:
    return candidate.sparkSession if hasattr(candidate, "toDF") else None


ENGINE = EngineSpec(
    name="spark",
    title="Spark",
    database="dqgate.engines.spark.database:Spark",
    requirement="dqgate[spark]",
    sqlglot_dialect="spark",
    schemes=("sc",),
    example_url="sc://HOST",
    secret_options=("token",),
    libraries=("pyspark",),
    connection_of_frame=_session_of_frame,
)
