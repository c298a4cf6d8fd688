"""Translates the arguments of Airflow's SQLColumnCheckOperator and SQLTableCheckOperator."""

from dqgate.suite.importers.airflow.arguments import suite_content, translate

__all__ = ["suite_content", "translate"]
