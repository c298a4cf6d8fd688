"""Reads the parameters that several pages share, and refuses wrong ones."""

from datetime import date

from dqgate.errors import UsageError
from dqgate.evaluation.parsing import parse_date
from dqgate.gate.partition import part_id
from dqgate.web.lookups import Refused


def valid_part(text: str) -> str:
    try:
        return part_id(text.strip() or None)
    except UsageError as error:
        raise Refused(400, str(error)) from None


def valid_date(text: str, label: str, default: date) -> date:
    """Returns the date in a text, or `default` for an empty one. A refusal names `label`."""
    try:
        return parse_date(text or default, label)
    except UsageError as error:
        raise Refused(400, str(error)) from None
