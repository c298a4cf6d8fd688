"""Keeps sensitive values out of what a run says about itself: labels, errors and queries."""

from dqgate.evaluation.masking.errors import masked_errors
from dqgate.evaluation.masking.reports import masked_report

__all__ = ["masked_errors", "masked_report"]
