import pytest

from dqgate import UsageError
from dqgate.cli import run
from dqgate.integrations import airflow


def test_the_missing_extra_is_named(capfd):
    assert run(["lint-dag", "dags"]) == 2
    assert "dqgate[airflow]" in capfd.readouterr().err
    with pytest.raises(UsageError, match=r"dqgate\[airflow\]"):
        _ = airflow.QualityGateOperator
