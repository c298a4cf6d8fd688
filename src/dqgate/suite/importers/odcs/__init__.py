"""Translates a contract in the Open Data Contract Standard (ODCS), version 3.

The standard calls a table an object, and a column a property.
"""

from dqgate.suite.importers.odcs.contract import translate

__all__ = ["translate"]
