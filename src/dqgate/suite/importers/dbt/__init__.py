"""Translates a dbt properties file, such as schema.yml: tests, constraints and freshness."""

from dqgate.suite.importers.dbt.properties import translate

__all__ = ["translate"]
