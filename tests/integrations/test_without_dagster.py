from importlib import import_module

import pytest

from dqgate import UsageError


def test_the_missing_extra_is_named():
    with pytest.raises(UsageError, match=r"dqgate\[dagster\]"):
        import_module("dqgate.integrations.dagster")
